// Sweeps on the current mixture. Every point is a button that loads its settings.
import { chart, colourAt, extent, key } from "./chart.js";
import { Panel, button, colourOf, decimal, fill, h, refill, say, svg } from "./dom.js";
import { showTab } from "./form.js";
import { lab } from "./lab.js";
import { Task } from "./task.js";

const DASHES = [null, "7 4", "2 4", "10 3 2 3"];

class Sweep extends Panel {
  /** {setup, plan, scores}: the plan comes first, then a score for each of its points. */
  run = null;

  build() {
    this.kind = this.getAttribute("kind");
    this.task = new Task();
    this.figure = h("div.figure");
    this.subject = h("p.hint");
    const attributes = {
      class: "action primary",
      "aria-label": `Run the sweep: ${this.getAttribute("label")}`,
    };
    const start = button("Run the sweep", () => this.start(), attributes);
    fill(this, this.figure, this.subject, h("div.toolbar", null, start), this.task.element);
  }

  start() {
    this.task.run(() =>
      this.task.job(`sweep/${this.kind}`, "Measuring…", { setup: lab.full() }, (report) => {
        if (report.plan) this.run = { setup: report.setup, plan: report.plan, scores: [] };
        if ("sdr" in report) this.run.scores.push(report.sdr);
        if (!report.waiting) this.draw();
      }),
    );
  }

  draw() {
    if (!this.shown) return;
    if (!this.run) return fill(this.figure, h("p.empty", null, "Not measured yet."));
    const { plan, scores } = this.run;
    const points = scores
      .map((sdr, index) => ({ ...plan.points[index], sdr }))
      .filter(({ sdr }) => sdr !== null);
    say(this.subject, `${plan.subject} Choose a point to load its settings.`);
    refill(this.figure, plan.map ? this.map(plan, points) : this.curves(plan, points));
  }

  /** What makes a mark act as a button. */
  loader(plan, { column, series, sdr, changes }) {
    const label = `${plan.series[series]}, ${plan.axis} ${plan.columns[column]}: SDR ${decimal(sdr)} dB`;
    const load = () => {
      lab.load({ ...this.run.setup, ...changes });
      showTab("separate");
    };
    const onkeydown = (event) => [" ", "Enter"].includes(event.key) && (event.preventDefault(), load());
    return { role: "button", tabindex: 0, "aria-label": label, "data-key": label, onclick: load, onkeydown };
  }

  frame(plan, yAxis) {
    const ticks = plan.columns.map((label, index) => [label, index]);
    const xAxis = { title: plan.axis, range: [-0.5, ticks.length - 0.5], ticks };
    return chart({
      label: this.getAttribute("label"),
      role: "group",
      width: this.clientWidth,
      height: 280,
      xAxis,
      yAxis,
    });
  }

  curves(plan, points) {
    const range = extent(points.length ? points.map(({ sdr }) => sdr) : [0]);
    const { element, plot, x, y, line } = this.frame(plan, { title: "Mean SDR (dB)", range });
    const styles = plan.series.map((name, index) => ({
      name,
      colour: colourOf(index),
      dash: DASHES[index],
      thickness: 2.5,
    }));
    styles.forEach((style, index) => {
      const own = points.filter(({ series }) => series === index);
      line(
        own.map(({ column }) => column),
        own.map(({ sdr }) => sdr),
        style,
      );
    });
    for (const point of points) {
      const attributes = this.loader(plan, point);
      const place = { cx: x(point.column), cy: y(point.sdr), r: 6, fill: colourOf(point.series) };
      plot.append(
        svg("circle.point", { ...place, ...attributes }, svg("title", null, attributes["aria-label"])),
      );
    }
    return [element, key(styles)];
  }

  map(plan, points) {
    const ticks = plan.series.map((label, index) => [label.split(" ").at(-1), index]);
    const { element, plot, x, y } = this.frame(plan, {
      title: plan.map,
      range: [-0.5, ticks.length - 0.5],
      ticks,
    });
    const [low, high] = extent(
      points.map(({ sdr }) => sdr),
      0.001,
    );
    const best = Math.max(...points.map(({ sdr }) => sdr));
    for (const point of points) {
      const { column, series, sdr } = point;
      const share = (sdr - low) / (high - low);
      const box = { x: x(column - 0.5), y: y(series + 0.5), width: x(1) - x(0), height: y(0) - y(1) };
      const style = `fill: ${share > 0.6 ? "#000" : "#fff"}; font-weight: ${sdr === best ? 700 : 400}`;
      const label = svg(
        "text.middle",
        { x: x(column), y: y(series) + 4, style },
        sdr === best && "★",
        decimal(sdr),
      );
      plot.append(
        svg("g.point", this.loader(plan, point), svg("rect", { ...box, fill: colourAt(share) }), label),
      );
    }
    return [element, h("div.key", null, "Mean SDR in dB; the star is the best.")];
  }
}

class Subject extends Panel {
  follows = ["result"];

  draw() {
    if (lab.result)
      fill(
        this,
        h("p", null, "These run on the current mixture: ", h("strong", null, lab.result.subject), "."),
      );
  }
}

customElements.define("sep-sweep", Sweep);
customElements.define("sep-subject", Subject);
