// The stems added up again at levels of the visitor's choosing, to hear at once and to download.
import { button, fill, h, Panel, refill, saveAs, say, swatch } from "../core/dom.js";
import { filesIn, lab } from "../core/lab.js";
import { clock } from "../core/numbers.js";
import { address, post, Refusal } from "../core/server.js";
import { Task } from "../core/task.js";
import { faders } from "../player/faders.js";
import { listening, REMIX } from "../player/listening.js";
import { playback } from "../player/playback.js";
import { whole as conversation } from "../player/whole.js";
import { format, formatMenu } from "./formats.js";

const RANGE = { min: -30, max: 12, step: 1 };

const decibels = (level) => `${level > 0 ? "+" : ""}${level} dB`.replace("-", "−");

/** Equal for two remixes that sound the same. */
const identity = (result, whole) =>
  JSON.stringify([whole ? result.wholeKey : result.key, faders.levels(result)]);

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
  follows = ["listening", "answer"];
  strips = [];
  /** The latest download: the server's offer, and what it was made from. */
  made = null;

  build() {
    this.task = new Task();
    this.about = h("p.hint");
    this.desk = h("div.faders", {
      role: "group",
      "aria-label": "Levels",
      // A key starts no sound, which would talk over a screen reader.
      onpointerdown: ({ target }) => target.matches("input, button") && this.hear(),
    });
    this.listen = button("Hear the remix", () => this.hear());
    const reset = button("Reset the levels", () => this.change((result) => faders.reset(result)));
    this.excerpt = button("", () => this.download(false), { class: "action primary" });
    this.whole = button("", () => this.download(true), { class: "action primary" });
    this.saved = h("div.toolbar", { role: "status" });
    this.tools = h(
      "div.stack",
      null,
      this.desk,
      h("div.toolbar", null, this.listen, reset),
      h("div.toolbar", null, this.excerpt, this.whole, formatMenu()),
    );
    fill(this, this.about, this.tools, this.task.element, this.saved);
  }

  hear() {
    listening.choose({ source: REMIX, blind: null });
    if (!conversation.playing) playback.play();
  }

  change(apply) {
    apply(listening.result);
    listening.choose({ source: REMIX, blind: null });
  }

  draw() {
    const { result } = listening;
    if (this.made?.file && !filesIn(lab.state).includes(this.made.file)) this.made = null;
    this.tools.hidden = !result?.names.length;
    refill(this.saved, this.made && this.offer(result));
    if (this.tools.hidden) return say(this.about, "Nothing is separated yet.");
    const long = result.total > result.seconds;
    const extras = [result.painted && "painting", result.noisy && "added noise"].filter(Boolean);
    const left = long && extras.length ? ` The whole file gets no ${extras.join(" and ")}.` : "";
    say(
      this.about,
      `Mute the singer, drop the drums, or turn the noise down. Each change is heard at once.${left}`,
    );
    this.drawStrips(result);
    this.listen.setAttribute("aria-pressed", listening.source === REMIX);
    say(this.excerpt, long ? `Download these ${Math.round(result.seconds)} s` : "Download the remix");
    say(this.whole, `Download all ${clock(result.total).slice(0, -2)}`);
    this.whole.hidden = !long;
    this.excerpt.disabled = this.whole.disabled = lab.stale;
  }

  drawStrips(result) {
    if (this.names !== JSON.stringify(result.names)) {
      this.names = JSON.stringify(result.names);
      this.strips = result.names.map((name, source) =>
        strip(name, source, (change) => this.change((heard) => faders.move(heard, source, change))),
      );
      fill(
        this.desk,
        this.strips.map(({ element }) => element),
      );
    }
    const levels = faders.levels(result);
    for (const [source, fader] of faders.of(result).entries())
      this.strips[source].show(fader, levels[source] !== null);
  }

  offer(result) {
    const { name, origin, note, whole } = this.made;
    const earlier = lab.stale || this.made.identity !== identity(result, whole);
    return [
      button(name, () => this.task.enqueue(() => this.save())),
      earlier && h("span.badge", null, "Made earlier, not as on screen"),
      h("p.hint", null, `${origin} ${note}`),
    ];
  }

  download(whole) {
    this.task.run(async () => {
      await lab.current();
      const { result } = listening; // the pinned one, if that is heard
      const from = { identity: identity(result, whole), file: result.file, whole };
      const body = { state: result.state, levels: faders.levels(result), format: format.name };
      const offer = whole
        ? await this.task.job("remix", `Remixing ${result.subject}…`, body)
        : await (await post("remix", body, this.task.stop.signal)).json();
      this.made = { ...offer, ...from };
      this.draw();
      await this.save();
    });
  }

  async save() {
    const { name, ticket } = this.made;
    const href = address(`files/${ticket}`);
    if ((await fetch(href, { method: "HEAD" })).ok) return saveAs(name, href);
    this.made = null;
    this.draw();
    throw new Refusal("The server no longer has that remix. Download it again.", 400);
  }
}

customElements.define("sep-remix", Remix);
