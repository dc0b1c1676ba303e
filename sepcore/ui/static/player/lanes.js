// One row for the mixture and one for each source, on one time axis.

import { ticks } from "../core/chart.js";
import { amend, colourOf, fill, h } from "../core/dom.js";
import { on } from "../core/events.js";
import { clamp, clock, decimal } from "../core/numbers.js";
import { brush } from "./brush.js";
import { estimates, roughly } from "./estimates.js";
import { heardLevels } from "./levels.js";
import { drawTrack, percent, playheadShare } from "./parts.js";
import { playback } from "./playback.js";
import { fadersOf, MIXTURE, REMIX, shown } from "./shown.js";

const inspecting = () => /** @type {any} */ (document.querySelector("sep-inside"))?.shown;

export class Lanes {
  constructor() {
    this.element = h("div.lanes");
    this.rows = [];
    this.width = this.axisWidth = 0;
    on("point", () => this.drawMarks());
    on("brush", () => this.drawMarks());
    on("live", () => this.drawPictures());
  }

  /** `width` is the player's. */
  draw(result, width) {
    this.result = result;
    const regrouped = this.rows.length !== result.names.length + 1;
    if (regrouped) this.layOut(result.names.length);
    if (regrouped || width !== this.width) Object.assign(this, { width, axisWidth: this.times.clientWidth });
    const remixed = shown.track === REMIX ? heardLevels(fadersOf(result)) : [];
    for (const row of this.rows) {
      const [id, name] = [result.ids[row.source] ?? MIXTURE, result.names[row.source] ?? MIXTURE];
      row.element.classList.toggle("heard", id === shown.track || Number.isFinite(remixed[row.source]));
      amend(row.head, this.choice(row.source, id, name));
      const marks = result.frequencies.map(([label, y]) =>
        h("span", { style: `bottom: ${percent(y)}` }, label),
      );
      amend(row.axis, marks, h("b", null, "kHz"));
      const view = id === MIXTURE ? null : result.views.find(([, each]) => each === result.view)[0];
      amend(row.tag, result.view !== "estimate" && view);
      row.picture.setAttribute("aria-label", `Spectrogram of ${name}${view ? `: ${view}` : ""}`);
    }
    this.drawPictures();
    const { start, seconds } = result;
    const times = ticks(start, start + seconds, this.axisWidth / 80);
    const label = (time) =>
      result.total > 60 ? clock(time).replace(/\.0$/, "") : `${decimal(time, 2).replace(/\.?0+$/, "")} s`;
    const mark = (time) => h("span", { style: `left: ${percent((time - start) / seconds)}` }, label(time));
    amend(this.times, times.map(mark));
    this.drawMarks();
  }

  drawPictures() {
    for (const { picture, source } of this.rows) drawTrack(picture, this.result, 1 + source);
  }

  layOut(sources) {
    this.rows = Array.from({ length: sources + 1 }, (_, index) => {
      /** @type {Record<string, any>} */
      const row = {
        source: index - 1,
        head: h("div.head"),
        tag: h("span.tag"),
        playhead: h("div.playhead"),
      };
      row.axis = h("div.frequencies", { "aria-hidden": "true" });
      row.picture = h("canvas.picture", { role: "img" });
      row.marks = h("canvas.overlay");
      row.surface = h("div.surface", null, row.picture, row.marks, row.tag, row.playhead);
      const colour = row.source < 0 ? "var(--ink)" : colourOf(row.source);
      row.element = h("div.lane", { style: `--colour: ${colour}` }, row.head, row.axis, row.surface);
      this.listen(row.surface);
      return row;
    });
    this.times = h("div.times", {
      role: "slider",
      tabindex: 0,
      "aria-label": "Position. Left and right move in time, up and down in frequency; Enter paints.",
      "aria-valuenow": 0,
      "aria-valuemin": 0,
      "aria-valuemax": 100,
      onkeydown: (event) => this.moveByKey(event),
      onclick: (event) => this.seek(this.pointOf(event, this.times).x),
    });
    this.element.dataset.rows = this.rows.length;
    fill(
      this.element,
      this.rows.map((row) => row.element),
      this.times,
    );
  }

  choice(source, id, name) {
    const { result } = this;
    const input = h("input", {
      type: "radio",
      name: "track",
      value: id,
      checked: id === shown.track,
      "aria-label": name,
      "data-key": "track",
      // A pointer starts the sound. An arrow key does not, as that would talk over a screen reader.
      onclick: ({ detail }) => (detail ? shown.hear(id) : shown.choose({ wanted: id })),
    });
    const sdr = result.view !== "truth" && result.scores?.rows[source]?.values.sdr;
    const estimate = estimates.of(result)?.[source];
    return [
      h("label.name", { title: name }, input, h("span", null, name)),
      typeof sdr === "number" && h("span.sdr", null, h("b", null, decimal(sdr)), " dB SDR"),
      typeof estimate?.sdr === "number" &&
        h("span.sdr.estimated", null, h("b", null, roughly(estimate)), " estimated SDR"),
    ];
  }

  drawMarks() {
    if (!this.result) return;
    const point = (inspecting() || brush.active) && shown.point;
    const { start, seconds, ids } = this.result;
    const strokes = brush.strokesOf(this.result).filter(({ stem }) => ids.includes(stem));
    this.element.classList.toggle("painting", brush.active);
    this.element.classList.toggle("compact", Boolean(inspecting()));
    for (const { marks, surface } of this.rows) {
      marks.hidden = !point && !strokes.length;
      if (marks.hidden) continue;
      const [width, height] = [surface.clientWidth, surface.clientHeight].map(
        (side) => side * devicePixelRatio,
      );
      Object.assign(marks, { width, height });
      const pen = marks.getContext("2d");
      pen.globalAlpha = brush.active ? 0.45 : 0.2;
      const scale = width / seconds;
      for (const { stem, points, radius } of strokes) {
        pen.fillStyle = getComputedStyle(marks).getPropertyValue(`--source-${ids.indexOf(stem) % 6}`);
        pen.beginPath();
        for (const [time, share] of points) {
          const [x, y] = [(time - start) * scale, (1 - share) * height];
          pen.moveTo(x, y);
          pen.ellipse(x, y, radius[0] * scale, radius[1] * height, 0, 0, 2 * Math.PI);
        }
        pen.fill();
      }
      if (!point) continue;
      const [x, y, unit] = [point.x * width, (1 - point.y) * height, devicePixelRatio];
      Object.assign(pen, { globalAlpha: 1, strokeStyle: "#6ff", lineWidth: 1.5 * unit });
      pen.stroke(new Path2D(`M${x} 0V${y - 6 * unit}M${x} ${y + 6 * unit}V${height}`));
      pen.strokeRect(x - 6 * unit, y - 6 * unit, 12 * unit, 12 * unit);
    }
  }

  seek(share) {
    playback.seek(this.result.start + share * this.result.seconds);
  }

  movePlayhead() {
    const share = playheadShare();
    this.element.classList.toggle("left", share < -0.01 || share > 1.01);
    for (const { playhead } of this.rows) playhead.style.transform = `translateX(${100 * share}cqw)`;
    // A value that changed all the time would keep a screen reader talking.
    if (playback.playing || !this.times) return;
    this.times.setAttribute("aria-valuenow", Math.round(100 * clamp(share, 0, 1)));
    this.times.setAttribute(
      "aria-valuetext",
      `${decimal(this.result.start + share * this.result.seconds, 2)} seconds`,
    );
  }

  pointOf(event, element) {
    const box = element.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
    return { x: clamp(x, 0, 1), y: clamp(y, 0, 1) };
  }

  listen(surface) {
    surface.onpointerdown = (event) => {
      if (!brush.active || event.button) return;
      surface.setPointerCapture(event.pointerId);
      brush.begin(this.pointOf(event, surface), surface);
    };
    surface.onpointermove = (event) => brush.extend(this.pointOf(event, surface));
    surface.onpointerup = surface.onpointercancel = () => brush.end();
    surface.onclick = (event) => {
      if (brush.active) return;
      const point = this.pointOf(event, surface);
      this.seek(point.x);
      shown.pointAt(point);
    };
  }

  moveByKey(event) {
    const step = event.shiftKey ? 0.1 : 0.01;
    const moves = { ArrowLeft: [-step, 0], ArrowRight: [step, 0], ArrowDown: [0, -step], ArrowUp: [0, step] };
    const move = { ...moves, Home: [-1, 0], End: [1, 0], Enter: [0, 0] }[event.key];
    if (!move) return;
    event.preventDefault();
    const x = clamp(playheadShare() + move[0], 0, 1);
    const point = { x, y: clamp((shown.point?.y ?? 0.3) + move[1], 0, 1) };
    if (move[0]) this.seek(x);
    shown.pointAt(point);
    if (event.key !== "Enter" || !brush.active) return;
    brush.begin(point, this.rows[0].surface);
    brush.end();
  }
}
