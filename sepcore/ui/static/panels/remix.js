// The stems added up again at levels of the visitor's choosing, to hear at once and to download.
import { button, fill, h, Panel, say, swatch } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { heardLevels } from "../player/levels.js";
import { playback } from "../player/playback.js";
import { fadersOf, REMIX, shown } from "../player/shown.js";
import { Downloads } from "./downloads.js";
import { formatMenu } from "./formats.js";

const RANGE = { min: -30, max: 12, step: 1 };

const decibels = (level) => `${level > 0 ? "+" : ""}${level} dB`.replace("-", "−");

const levelsOf = (result) => heardLevels(fadersOf(result));

/** One stem's controls. They are updated in place, so that an answer never takes one from under a finger. */
function strip(name, source, move) {
  const level = h("input", { type: "range", ...RANGE, "aria-label": `Level of ${name}` });
  level.oninput = () => move({ level: level.valueAsNumber });
  const toggle = (label, field) =>
    button(label, ({ currentTarget }) => move({ [field]: currentTarget.ariaPressed !== "true" }), {
      "aria-label": `${label} ${name}`,
    });
  const [mute, solo] = [toggle("Mute", "muted"), toggle("Solo", "solo")];
  const reading = h("span.time", { "aria-hidden": "true" });
  const title = h("strong", { title: name }, swatch(source), name);
  const element = h("div.fader", null, title, level, reading, mute, solo);
  const show = (fader, heard) => {
    level.value = fader.level;
    level.setAttribute("aria-valuetext", decibels(fader.level) + (heard ? "" : ", not heard"));
    say(reading, heard ? decibels(fader.level) : "off");
    mute.setAttribute("aria-pressed", fader.muted);
    solo.setAttribute("aria-pressed", fader.solo);
    element.classList.toggle("off", !heard);
  };
  return { element, show };
}

class Remix extends Panel {
  follows = ["shown", "answer", "format"];
  strips = [];

  build() {
    this.downloads = new Downloads("remix", levelsOf);
    this.about = h("p.hint");
    this.desk = h("div.faders", {
      role: "group",
      "aria-label": "Levels",
      // A key starts no sound, which would talk over a screen reader.
      onpointerdown: ({ target }) => target.matches("input, button") && this.hear(),
    });
    this.listen = button("Hear the remix", () => this.hear());
    const reset = button("Reset the levels", () => this.set({}));
    const save = button("Download the remix", () => this.downloads.save(), { class: "action primary" });
    this.tools = h(
      "div.stack",
      null,
      this.desk,
      h("div.toolbar", null, this.listen, reset, save, formatMenu()),
    );
    fill(this, this.about, this.tools, this.downloads.element);
  }

  choose() {
    shown.viewStems();
    shown.choose({ wanted: REMIX, blind: null });
  }

  hear() {
    this.choose();
    playback.play();
  }

  set(remix) {
    lab.hold(shown.result.recording, "remix", remix);
    this.choose();
  }

  move(id, change) {
    const { result } = shown;
    const fader = { ...fadersOf(result)[result.ids.indexOf(id)], ...change };
    this.set({ ...lab.held(result.recording, "remix"), [id]: fader });
  }

  draw() {
    const { result } = shown;
    if (!this.shown) return;
    this.tools.hidden = !result?.names.length;
    this.downloads.draw();
    if (this.tools.hidden) return say(this.about, "Nothing is separated yet.");
    say(this.about, "Mute the singer, drop the drums, or turn the noise down. Each change is heard at once.");
    this.listen.setAttribute("aria-pressed", shown.track === REMIX);
    const { names, ids } = result;
    if (this.stems !== JSON.stringify([names, ids])) {
      this.stems = JSON.stringify([names, ids]);
      this.strips = names.map((name, source) =>
        strip(name, source, (change) => this.move(ids[source], change)),
      );
      fill(
        this.desk,
        this.strips.map(({ element }) => element),
      );
    }
    const levels = levelsOf(result);
    for (const [source, fader] of fadersOf(result).entries())
      this.strips[source].show(fader, levels[source] !== null);
  }
}

customElements.define("sep-remix", Remix);
