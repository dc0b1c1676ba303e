// Gradio draws the tabs and the text. These modules draw the rest, as custom elements.
import "./panels/code.js";
import "./panels/codebook.js";
import "./panels/compare.js";
import "./panels/controls.js";
import "./panels/conversation.js";
import "./panels/export.js";
import "./panels/header.js";
import "./panels/inputs.js";
import "./panels/inside.js";
import "./panels/lesson.js";
import "./panels/live.js";
import "./panels/paint.js";
import "./panels/preparation.js";
import "./panels/remix.js";
import "./panels/scores.js";
import "./panels/sweeps.js";
import "./panels/voices.js";
import "./player/dock.js";
import "./player/follow.js";
import "./player/player.js";
import { lab } from "./core/lab.js";
import { live } from "./live/live.js";
import { linkToOpen } from "./panels/address.js";
import { playback } from "./player/playback.js";
import { shown } from "./player/shown.js";

window.sepcore = { lab, live, playback, shown }; // for the console, tests and benchmarks
lab.start(linkToOpen());
