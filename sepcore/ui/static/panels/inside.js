// One frame of the model's working, and one bin on the complex plane.

import { chart, key } from "../core/chart.js";
import { button, colourOf, fill, h, Panel, refill, row, table } from "../core/dom.js";
import { emit, on } from "../core/events.js";
import { whyNoStems } from "../core/lab.js";
import { decimal } from "../core/numbers.js";
import { latestOnly, post } from "../core/server.js";
import { shown } from "../player/shown.js";
import { plane } from "./plane.js";

const DASHES = [null, "6 3", "2 3", "8 3 2 3"];
const SIDE_BY_SIDE = 640;

class Inside extends Panel {
  follows = ["shown"];
  explanation = null;
  candidate = 0;

  build() {
    this.ask = latestOnly(() => this.fetch());
    on("point", () => this.shown && this.ask());
  }

  draw() {
    emit("brush"); // the mark on the spectrograms shows only while this panel does
    if (!this.shown) return;
    this.show();
    this.ask();
  }

  async fetch() {
    const { result, point } = shown;
    if (whyNoStems(result)) {
      this.explanation = null;
      return fill(this, h("p.hint", null, whyNoStems(result)));
    }
    if (this.explanation?.result.key === result.key && this.explanation.asked === point) return;
    try {
      const body = { ...result.request, point: point && [point.x, point.y] };
      this.explanation = { ...(await (await post("inside", body)).json()), result, asked: point };
    } catch (error) {
      return fill(this, h("p.notice", { role: "alert", "data-kind": "error" }, error.message));
    }
    this.candidate = 0;
    if (!point && !shown.point && shown.result.key === result.key) {
      this.explanation.asked = this.explanation.point;
      shown.pointAt(this.explanation.point);
    }
    this.show();
  }

  show() {
    const { explanation } = this;
    if (!explanation || !this.shown) return;
    const wide = this.clientWidth >= SIDE_BY_SIDE;
    const side = Math.min(340, wide ? this.clientWidth * 0.38 : this.clientWidth);
    const width = wide ? this.clientWidth - side - 24 : this.clientWidth;
    const frame = h(
      "div",
      null,
      h("h2", null, `The frame at ${decimal(explanation.seconds, 2)} s`),
      this.spectra(width),
    );
    const bin = h(
      "div",
      null,
      h("h2", null, `Its bin at ${Math.round(explanation.hz)} Hz`),
      plane(explanation, side),
    );
    const columns = { style: `grid-template-columns: ${wide ? `${width}px ${side}px` : "100%"}` };
    const hint = h("p.hint", null, "Click a spectrogram to look at another moment and frequency.");
    refill(this, hint, h("div.split", columns, frame, bin), explanation.candidates && this.candidates());
  }

  spectra(width) {
    const { spectrum, sources, masks, confidences, candidates, rule, binHz, hz, result } = this.explanation;
    const chosen = candidates?.[this.candidate];
    const khz = spectrum.map((_, bin) => (bin * binHz) / 1000);
    const xAxis = { title: "Frequency (kHz)", range: [0, khz.at(-1)] };
    const top = Math.max(...spectrum) + 8;
    const styleOf = (name, source) => ({ name, colour: colourOf(source), dash: DASHES[source % 4] });
    const label = (name, source) =>
      chosen
        ? `${name}: ${chosen.indices[source] === null ? "silent" : `codeword ${chosen.indices[source] + 1}`}`
        : name;
    /** @type {any[][]} */
    const lines = [
      [spectrum, { name: "Mixture", colour: "var(--faint)", thickness: 5 }],
      ...(chosen?.sources ?? sources).map((values, source) => [
        values,
        styleOf(label(result.names[source], source), source),
      ]),
      ...(chosen
        ? [[chosen.combination, { name: `Their ${rule}`, colour: "var(--ink)", thickness: 1.2 }]]
        : []),
    ];
    const yAxis = { title: "Level (dB)", range: [top - 65, top] };
    const levels = chart({
      label: "The frame's spectrum, and each source's part in it",
      width,
      height: 230,
      xAxis,
      yAxis,
    });
    for (const [values, style] of lines) levels.line(khz, values, style);
    const shareAxis = { title: "Share", range: [-0.05, Math.max(1, ...masks.flat()) + 0.05] };
    const shares = chart({
      label: "Each source's share in this frame",
      width,
      height: 130,
      xAxis,
      yAxis: shareAxis,
    });
    for (const [source, values] of masks.entries()) shares.line(khz, values, styleOf("", source));
    const charts = [levels, shares];
    if (confidences) {
      const label = "The model's confidence in each source's phase, in this frame";
      const sure = chart({
        label,
        width,
        height: 130,
        xAxis,
        yAxis: { title: "Confidence", range: [-0.05, 1.05] },
      });
      for (const [source, values] of confidences.entries()) sure.line(khz, values, styleOf("", source));
      charts.push(sure);
    }
    for (const { line } of charts)
      line([hz / 1000, hz / 1000], [-200, 200], { colour: "var(--muted)", thickness: 1 });
    return [key(lines.map(([, style]) => style)), charts.map(({ element }) => element)];
  }

  candidates() {
    const { candidates, result } = this.explanation;
    const line = ({ indices, cost, weight }, place) => {
      const choose = () => {
        this.candidate = place;
        this.show();
      };
      const label = button(place ? `Runner-up ${place}` : "Chosen", choose, {
        "aria-pressed": `${place === this.candidate}`,
      });
      const codeword = (index, source) => {
        if (index === null) return "silent";
        const attributes = {
          "aria-label": `Hear codeword ${index + 1} of ${result.names[source]}`,
          "data-key": `${place} ${source}`,
        };
        return button(
          `♪ ${index + 1}`,
          () => /** @type {any} */ (document.querySelector("sep-codebook")).hear(source, index),
          attributes,
        );
      };
      return row(label, [...indices.map(codeword), decimal(cost), `${Math.round(100 * weight)} %`]);
    };
    const header = ["Codewords", ...result.names, "Extra cost", "Weight"];
    const note =
      "Extra cost: how much less likely than this frame's best fit, as a logarithm. Weight: its share in the estimate.";
    return [table("The likeliest codewords", header, candidates.map(line)), h("p.hint", null, note)];
  }
}

customElements.define("sep-inside", Inside);
