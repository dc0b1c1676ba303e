// The transport, the rows of spectrograms, and their keys.
import { deck } from "./deck.js";
import { Panel, button, clock, fill, h, on, pills, refill, say, svg } from "./dom.js";
import { lab } from "./lab.js";
import { Lanes } from "./lanes.js";
import { MIXTURE, listening } from "./listening.js";

const PLAY = "M8 5v14l11-7z";
const PAUSE = "M6 5h4v14H6zM14 5h4v14h-4z";

function legend({ colours, labels, title }) {
  const ramp = h("span.ramp", { style: `background: linear-gradient(to right, ${colours})` });
  const scale = h(
    "span.scale",
    null,
    ramp,
    h(
      "span.marks",
      null,
      labels.map((label) => h("span", null, label)),
    ),
  );
  return h(
    "div.legend",
    { role: "img", "aria-label": `${title}: ${labels[0]} to ${labels.at(-1)}` },
    title,
    scale,
  );
}

class Player extends Panel {
  follows = ["listening"];

  build() {
    this.icon = svg("path", { d: PLAY });
    const face = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, this.icon);
    this.play = h("button.play", { type: "button", onclick: () => deck.toggle() }, face);
    this.loop = button("Loop", () => deck.setLoop(!deck.looping));
    this.time = h("span.time");
    this.caption = h("div.caption", { "aria-live": "polite" });
    this.versions = h("div.versions");
    this.notice = h("p.notice", { role: "alert" });
    this.lanes = new Lanes();
    this.views = h("div.views");
    this.notes = h("div.notes");
    const transport = h("div.transport", null, this.play, this.loop, this.time, this.versions, this.caption);
    fill(this, h("div.activity"), transport, this.notice, this.lanes.element, this.views, this.notes);
    this.setAttribute("role", "region");
    this.setAttribute("aria-label", "Player");
    on("status", () => this.drawStatus());
    on("deck", () => this.drawTransport());
    document.addEventListener("keydown", (event) => this.shortcut(event));
    this.drawStatus();
  }

  draw() {
    const { result } = listening;
    if (!result) return;
    const ceiling = result.ceiling && h("span.badge", null, "Ceiling: reads the true sources");
    if (this.caption.title !== result.title) fill(this.caption, h("strong", null, result.title), ceiling);
    this.caption.title = result.title;
    const versions = [
      ["Current", false],
      ["Pinned", true],
    ];
    const version = (usePinned) => listening.choose({ usePinned, hidden: null });
    refill(this.versions, lab.pinned && pills("Result to hear", versions, listening.usePinned, version));
    this.lanes.draw(result);
    const show = (view) => lab.change({ show: view });
    refill(
      this.views,
      result.views.length > 0 && pills("Show", result.views, lab.pending("show") ?? result.view, show),
      h("div.legends", null, result.legends.map(legend)),
    );
    fill(
      this.notes,
      result.notes.map((note) => h("p.hint", null, note)),
    );
    this.dataset.result = `${result.key} ${result.view}`;
    this.drawTransport();
  }

  drawStatus() {
    this.setAttribute("aria-busy", lab.working);
    this.classList.toggle("stale", lab.stale);
    const kept =
      lab.result && (lab.stale || lab.notice?.kind === "error") ? " The previous result is still shown." : "";
    say(this.notice, lab.notice ? lab.notice.text + kept : "");
    this.notice.dataset.kind = lab.notice?.kind ?? "";
  }

  drawTransport() {
    this.icon.setAttribute("d", deck.playing ? PAUSE : PLAY);
    this.play.setAttribute("aria-label", deck.playing ? "Pause" : "Play");
    this.loop.setAttribute("aria-pressed", deck.looping);
    this.follow();
  }

  follow() {
    cancelAnimationFrame(this.frame);
    const { result } = listening;
    if (!result) return;
    say(this.time, `${clock(result.start + deck.position)} / ${clock(result.start + result.seconds)}`);
    this.lanes.movePlayhead(deck.position / result.seconds);
    if (deck.playing) this.frame = requestAnimationFrame(() => this.follow());
  }

  shortcut(event) {
    const { target, key } = event;
    const typing = target.matches("textarea, input:not([type=radio], [type=range], [type=checkbox])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !this.shown || !lab.result) return;
    const takesSpace = target.matches("button, summary, [type=checkbox], [type=radio]:not(:checked)");
    if (key === " " && !takesSpace) deck.toggle();
    else if (/^\d$/.test(key)) listening.choose({ source: MIXTURE + Number(key) });
    else if (key === "t") listening.choose({ truth: !listening.truth });
    else if (key === "p") listening.choose({ usePinned: !listening.usePinned, hidden: null });
    else if (key === "l") deck.setLoop(!deck.looping);
    else return;
    event.preventDefault();
  }
}

customElements.define("sep-player", Player);
