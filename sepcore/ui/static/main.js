// Gradio draws the tabs and controls. These modules draw what it has no component for, as custom elements.
import "./form.js";
import "./header.js";
import "./inputs.js";
import "./player.js";
import "./scores.js";
import "./inside.js";
import "./codebook.js";
import "./paint.js";
import "./compare.js";
import "./export.js";
import "./voices.js";
import "./experiments.js";
import "./lesson.js";
import { lab } from "./lab.js";

lab.start();
