// The whole recording at a glance: its level, any people's turns, the excerpt and the playhead.
import { amend, colourOf, fill, h, pills, svg } from "../core/dom.js";
import { emit, on } from "../core/events.js";
import { clamp, clock } from "../core/numbers.js";
import { percent } from "./parts.js";
import { playback } from "./playback.js";
import { shown } from "./shown.js";

const DRAG_PIXELS = 5;
const TICK_PIXELS = 56;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const NEAR_SECONDS = 60;
const KEY_SECONDS = {
  ArrowLeft: -5,
  ArrowRight: 5,
  PageDown: -60,
  PageUp: 60,
  Home: -Infinity,
  End: Infinity,
};

const bars = (spans, top, height) =>
  spans.map(([start, end]) => `M${start} ${top}H${end}v${height}H${start}z`).join("");

function waveform({ envelope, total }) {
  const step = total / envelope.length;
  return envelope
    .map((peak, at) => bars([[at * step, (at + 1) * step]], 4.8 - peak / 21, 0.4 + peak / 10.5))
    .join("");
}

export class Overview {
  /** The seconds at the left and the right edge. */
  view = [0, 1];
  zoomed = false;

  constructor() {
    this.rows = h("div", { "aria-hidden": "true" });
    this.axis = h("div.times", {
      role: "slider",
      tabindex: 0,
      "aria-label": "Place in the whole recording",
      "aria-valuemin": 0,
      onkeydown: (event) => this.#moveByKey(event),
    });
    this.excerpt = h("div.excerpt");
    this.span = h("div.span", { hidden: true });
    this.playhead = h("div.playhead");
    this.overlay = h("div.overlay", null, this.excerpt, this.span, this.playhead);
    this.zoom = h("div.versions");
    this.element = h("div.overview", { hidden: true }, this.rows, this.axis, this.overlay, this.zoom);
    this.#listen();
    on("span", () => this.#showSpan());
  }

  /** A click seeks, and selects any turn under it. In a conversation, a drag selects a span. */
  #listen() {
    let press = null;
    this.element.onpointerdown = ({ target, clientX, pointerId, button }) => {
      const row = target.closest(".turns, .times");
      if (!row || button) return;
      press = { x: clientX, who: row.dataset.who, dragged: false };
      this.element.setPointerCapture(pointerId);
    };
    this.element.onpointermove = ({ clientX }) => {
      if (!press || !this.result.diarisation) return;
      press.dragged ||= Math.abs(clientX - press.x) >= DRAG_PIXELS;
      if (press.dragged) shown.select([Math.min, Math.max].map((end) => this.#timeAt(end(press.x, clientX))));
    };
    this.element.onpointerup = ({ clientX }) => {
      if (!press) return;
      const [{ who, dragged }, seconds] = [press, this.#timeAt(clientX)];
      press = null;
      if (dragged) return emit("dragged");
      const turns = this.result.diarisation?.people[who]?.turns ?? [];
      const turn = turns.find(([start, end]) => start <= seconds && seconds <= end);
      if (turn) shown.select(turn);
      playback.seek(seconds);
    };
    this.element.onpointercancel = () => {
      press = null;
    };
  }

  #moveByKey(event) {
    if (!(event.key in KEY_SECONDS)) return;
    event.preventDefault();
    playback.seek(Math.min(playback.position + KEY_SECONDS[event.key], this.result.total - 1));
  }

  #timeAt(x) {
    const { left, width } = this.overlay.getBoundingClientRect();
    return this.view[0] + clamp((x - left) / width, 0, 1) * (this.view[1] - this.view[0]);
  }

  #share(seconds) {
    return (seconds - this.view[0]) / (this.view[1] - this.view[0]);
  }

  get #holdsPlayhead() {
    const share = this.#share(playback.position);
    return share >= 0 && share <= (this.view[1] < this.result.total - 0.01 ? 0.9 : 1.01);
  }

  draw(result) {
    this.result = result;
    const { total, diarisation, names } = result;
    this.element.hidden = total <= result.seconds && !diarisation;
    if (this.element.hidden) return;
    const zoomable = Boolean(diarisation) && total > 1.5 * NEAR_SECONDS;
    const seconds = zoomable && this.zoomed ? NEAR_SECONDS : total;
    // A minute's view stays put until the playhead nears its end.
    const stays = Math.abs(this.view[1] - this.view[0] - seconds) < 0.01 && this.#holdsPlayhead;
    const start = clamp(stays ? this.view[0] : playback.position - seconds / 4, 0, total - seconds);
    this.view = [start, start + seconds];
    const people = (diarisation?.people ?? []).map(({ turns, marks }, who) =>
      this.#row(names[who], who, bars(turns, 1, 8), marks),
    );
    amend(this.rows, this.#row("All of it", null, waveform(result), diarisation?.silences ?? []), people);
    const views = [
      ["All", false],
      ["A minute", true],
    ];
    const zoom = (zoomed) => Object.assign(this, { zoomed }).draw(this.result);
    amend(this.zoom, zoomable && pills("Turns to show", views, this.zoomed, zoom));
    this.#place(this.excerpt, [result.start, result.start + result.seconds]);
    this.#showSpan();
    this.#drawAxis(seconds);
  }

  #drawAxis(seconds) {
    const step =
      TICK_SECONDS.find((each) => (each / seconds) * this.overlay.clientWidth > TICK_PIXELS) ?? seconds;
    const ticks = [];
    for (let time = Math.ceil(this.view[0] / step) * step; time < this.view[1] - step / 2; time += step)
      ticks.push(h("span", { style: `left: ${percent(this.#share(time))}` }, clock(time).slice(0, -2)));
    fill(this.axis, ticks);
    this.axis.setAttribute("aria-valuemax", Math.ceil(this.result.total));
    if (!this.axis.hasAttribute("aria-valuenow")) this.axis.setAttribute("aria-valuenow", 0);
  }

  #row(name, who, path, marks) {
    const viewBox = `${this.view[0]} 0 ${this.view[1] - this.view[0]} 10`;
    const picture = svg(
      "svg.turns",
      { viewBox, preserveAspectRatio: "none", "data-who": who },
      svg("path", { d: path }),
      svg("path.marked", { d: bars(marks, 7.5, 2.5) }),
    );
    const style = `--colour: ${who === null ? "var(--muted)" : colourOf(who)}`;
    return h("div.person", { style }, h("span", { title: name }, name), picture);
  }

  #place(element, [start, end]) {
    const [left, right] = [this.#share(start), this.#share(end)];
    Object.assign(element.style, { left: percent(left), width: percent(right - left) });
  }

  #showSpan() {
    this.span.hidden = !shown.span;
    if (shown.span) this.#place(this.span, shown.span);
  }

  movePlayhead() {
    if (this.element.hidden) return;
    if (!this.#holdsPlayhead) this.draw(this.result);
    const { position, playing } = playback;
    this.playhead.style.transform = `translateX(${100 * this.#share(position)}cqw)`;
    // A value that changed all the time would keep a screen reader talking.
    if (playing) return;
    this.axis.setAttribute("aria-valuenow", Math.round(position));
    this.axis.setAttribute("aria-valuetext", clock(position));
  }
}
