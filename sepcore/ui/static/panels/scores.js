// The score table, and the curve of the objective that EM climbs.

import { chart, extent } from "../core/chart.js";
import { amend, fill, h, Panel, row, swatch, table } from "../core/dom.js";
import { decimal, signed } from "../core/numbers.js";
import { shown } from "../player/shown.js";
import { estimatedScores } from "./estimated-scores.js";

const measures = () => window.sepcorePage.measures;

class Scores extends Panel {
  follows = ["shown", "estimates", "scores"];

  draw() {
    const { result } = shown;
    if (!result) return;
    if (!result.names.length || (result.live && !result.scores))
      return amend(this, h("p.hint", null, result.noScores));
    if (!result.scores) return amend(this, estimatedScores(result));
    const { columns, rows, summary } = result.scores;
    const reasons = new Set();
    const cell = (name, value) => {
      if (typeof value === "number")
        return name === "gain" ? signed(value) : decimal(value, name === "stoi" ? 2 : 1);
      reasons.add(value);
      return h("span", { title: value, role: "img", "aria-label": `Undefined. ${value}` }, "–");
    };
    const cells = ({ values }) => columns.map((name) => cell(name, values[name]));
    const titles = columns.map((name) => measures()[name].title);
    const lines = [
      rows.map((each, source) =>
        row(
          [swatch(source), each.name, each.against && h("span.hint", null, ` against “${each.against}”`)],
          cells(each),
        ),
      ),
      summary.map((each) => row(each.name, cells(each), { class: each.kind })),
    ];
    const left = rows.filter(({ inMean }) => !inMean).map(({ name }) => name);
    const explain = (name) => [
      h("dt", null, measures()[name].title),
      h("dd", null, measures()[name].explanation),
    ];
    const dashes = reasons.size > 0 && [
      h("dt", null, "–"),
      h("dd", null, `Undefined. ${[...reasons].join(" ")}`),
    ];
    amend(
      this,
      table("Scores", ["Higher is better", ...titles], lines),
      left.length > 0 &&
        h("p.hint", null, `Left out of the means, as nothing overlaps here: ${left.join(", ")}.`),
      h("dl", null, columns.map(explain), dashes),
    );
  }
}

class Objective extends Panel {
  follows = ["shown"];

  draw() {
    const values = shown.result?.objective ?? [];
    this.hidden = values.length < 2;
    if (this.hidden || !this.shown) return;
    const { element, line } = chart({
      label: `The objective rises by ${decimal(values.at(-1), 2)} for each bin over ${values.length - 1} iterations`,
      width: this.clientWidth,
      height: 170,
      xAxis: { title: "Iteration", range: [0, values.length - 1] },
      yAxis: { title: "Rise per bin", range: extent(values) },
    });
    line([...values.keys()], values, { colour: "var(--accent)", thickness: 2.5 });
    fill(this, h("h2", null, "The objective that EM climbs"), element);
  }
}

customElements.define("sep-scores", Scores);
customElements.define("sep-objective", Objective);
