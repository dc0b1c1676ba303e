// A whole conversation at a glance: a row of turns for each person, with the excerpt, a span and the playhead.
import { colourOf, fill, h, refill, svg } from "../core/dom.js";
import { clamp, clock } from "../core/numbers.js";
import { listening, MIXTURE } from "./listening.js";
import { percent } from "./parts.js";

const DRAG_PIXELS = 5;
const TICK_PIXELS = 56;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];

const bars = (spans, top, height) =>
  spans.map(([start, end]) => `M${start} ${top}H${end}v${height}H${start}z`).join("");

export class Timeline {
  /** The seconds at the left and the right edge. */
  view = [0, 1];

  /**
   * @param {(seconds: number, who: number | null) => void} onClick `who` is the row's person, if it has one.
   * @param {(span: [number, number]) => void} onDrag
   */
  constructor(onClick, onDrag) {
    this.rows = h("div.people", { role: "radiogroup", "aria-label": "Who to hear" });
    this.axis = h("div.times", { "aria-hidden": "true" });
    this.excerpt = h("div.excerpt");
    this.span = h("div.span");
    this.playhead = h("div.playhead");
    this.overlay = h("div.overlay", null, this.excerpt, this.span, this.playhead);
    this.element = h("div.timeline", null, this.rows, this.axis, this.overlay);
    this.#follow(onClick, onDrag);
  }

  #follow(onClick, onDrag) {
    let press = null;
    this.element.onpointerdown = ({ target, clientX, pointerId, button }) => {
      const track = target.closest(".turns, .times");
      if (!track || button) return;
      press = { x: clientX, who: track.dataset.who ? Number(track.dataset.who) : null, dragged: false };
      this.element.setPointerCapture(pointerId);
    };
    this.element.onpointermove = ({ clientX }) => {
      if (!press || (!press.dragged && Math.abs(clientX - press.x) < DRAG_PIXELS)) return;
      press.dragged = true;
      onDrag([this.#timeAt(Math.min(press.x, clientX)), this.#timeAt(Math.max(press.x, clientX))]);
    };
    this.element.onpointerup = () => {
      if (press && !press.dragged) onClick(this.#timeAt(press.x), press.who);
      press = null;
    };
    this.element.onpointercancel = () => {
      press = null;
    };
  }

  #timeAt(x) {
    const { left, width } = this.overlay.getBoundingClientRect();
    return this.view[0] + clamp((x - left) / width, 0, 1) * (this.view[1] - this.view[0]);
  }

  #share(seconds) {
    return (seconds - this.view[0]) / (this.view[1] - this.view[0]);
  }

  draw(result, view) {
    this.view = view;
    const { people } = result.diarisation;
    const everyone = { turns: people.flatMap(({ turns }) => turns), marks: [] };
    const rows = result.names.map((name, who) => this.#row(name, who, people[who]));
    refill(this.rows, this.#row("Mixture", MIXTURE, everyone), rows);
    this.#place(this.excerpt, [result.start, result.start + result.seconds]);
    const seconds = view[1] - view[0];
    const step =
      TICK_SECONDS.find((each) => (each / seconds) * this.overlay.clientWidth > TICK_PIXELS) ?? seconds;
    const ticks = [];
    for (let time = Math.ceil(view[0] / step) * step; time < view[1] - step / 2; time += step)
      ticks.push(h("span", { style: `left: ${percent(this.#share(time))}` }, clock(time).slice(0, -2)));
    fill(this.axis, ticks);
  }

  /** A background has no `person`, and no turns. */
  #row(name, who, person) {
    const radio = h("input", {
      type: "radio",
      name: "Who to hear",
      checked: who === listening.source,
      "data-key": `hear ${who}`,
      onchange: () => listening.choose({ source: who }),
    });
    const turns = person?.turns ?? [];
    const seconds = turns.reduce((sum, [start, end]) => sum + end - start, 0);
    const isPerson = person && who !== MIXTURE;
    const about = isPerson
      ? {
          role: "img",
          "aria-label": `${name}: ${turns.length} turns, ${Math.round(seconds)} s`,
          "data-who": who,
        }
      : { "aria-hidden": "true" };
    const viewBox = `${this.view[0]} 0 ${this.view[1] - this.view[0]} 10`;
    const picture = svg(
      "svg.turns",
      { viewBox, preserveAspectRatio: "none", ...about },
      svg("path", { d: isPerson ? bars(turns, 1.5, 7) : bars(person ? turns : [this.view], 3.5, 3) }),
      svg("path.marked", { d: bars(person?.marks ?? [], 7.5, 2.5) }),
    );
    const colour = who === MIXTURE ? "var(--muted)" : colourOf(who);
    const head = h("div.head", null, h("label.name", { title: name }, radio, h("span", null, name)));
    return h(
      `div.person${who === listening.source ? ".heard" : ""}`,
      { style: `--colour: ${colour}` },
      head,
      picture,
    );
  }

  #place(element, [start, end]) {
    const [left, right] = [this.#share(start), this.#share(end)];
    Object.assign(element.style, { left: percent(left), width: percent(right - left) });
  }

  showSpan(span) {
    this.span.hidden = !span;
    if (span) this.#place(this.span, span);
  }

  movePlayhead(seconds) {
    this.playhead.style.transform = `translateX(${100 * this.#share(seconds)}cqw)`;
  }
}
