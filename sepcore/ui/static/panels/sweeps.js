// Sweeps on the current mixture. Every point is a button that loads its settings.

import { chart, colourAt, extent, key } from "../core/chart.js";
import { button, colourOf, fill, h, Panel, refill, svg } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { decimal, sideBySide } from "../core/numbers.js";
import { showTab } from "../core/tabs.js";
import { Task } from "../core/task.js";
import { shown } from "../player/shown.js";

const DASHES = [null, "7 4", "2 4", "10 3 2 3"];

const POINT_GAP = 14;

class Sweep extends Panel {
  follows = ["answer"];
  /** {plan, scores}: the plan comes first, then a score for each of its points. */
  run = null;

  build() {
    this.kind = this.getAttribute("kind");
    this.task = new Task();
    this.figure = h("div.figure");
    this.about = h("div.stack");
    this.slider = this.kind === "slider" && h("select", { "aria-label": "The slider to sweep" });
    const attributes = {
      class: "action primary",
      "aria-label": `Run the sweep: ${this.getAttribute("label")}`,
    };
    const start = button("Run the sweep", () => this.start(), attributes);
    fill(this, this.figure, this.about, h("div.toolbar", null, start, this.slider), this.task.element);
  }

  start() {
    this.task.run(async () => {
      const { request } = await shown.settled();
      await this.task.job(
        `sweep/${this.kind}`,
        "Measuring…",
        { ...request, slider: this.slider.value },
        (report) => {
          if (report.plan) this.run = { plan: report.plan, scores: [] };
          if ("sdr" in report) this.run.scores.push(report.sdr);
          if (!report.waiting) this.draw();
        },
      );
    });
  }

  get complete() {
    return this.run.scores.length === this.run.plan.points.length;
  }

  draw() {
    if (!this.shown) return;
    if (this.slider) this.offerSliders();
    if (!this.run) return fill(this.figure, h("p.empty", null, "Not measured yet."));
    const { plan, scores } = this.run;
    const points = scores
      .map((sdr, index) => ({ ...plan.points[index], sdr }))
      .filter(({ sdr }) => sdr !== null);
    refill(this.figure, plan.map ? this.map(plan, points) : this.curves(plan, points));
    const leftOn = plan.conditions.length ? `On every point: ${plan.conditions.join("; ")}.` : "";
    const elsewhere = lab.stale || plan.basis !== lab.result?.basis;
    fill(
      this.about,
      !this.complete && h("p.notice", null, `Partial: ${scores.length} of ${plan.points.length} points.`),
      h(
        "p.hint",
        null,
        `Measured on ${plan.subject}. ${plan.note} ${leftOn} Choose a point to load its settings.`,
      ),
      elsewhere &&
        h(
          "p.notice",
          null,
          "The mixture, its stems or your painting or marks have changed since, so a point will score otherwise.",
        ),
    );
  }

  offerSliders() {
    const chosen = this.slider.value;
    const option = ([label, value]) => h("option", { value, selected: value === chosen }, label);
    fill(this.slider, shown.result?.sliders.map(option));
  }

  /** What makes a mark act as a button. */
  loader(plan, { column, series, sdr, settings }) {
    const label = `${plan.series[series]}, ${plan.axis} ${plan.columns[column]}: SDR ${decimal(sdr)} dB`;
    const load = () => {
      lab.act({ settings });
      showTab("separate");
    };
    const onkeydown = (event) => {
      if (![" ", "Enter"].includes(event.key)) return;
      event.preventDefault();
      load();
    };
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
      const column = points.filter((other) => other.column === point.column);
      const shift = sideBySide(
        column.map(({ sdr }) => y(sdr)),
        POINT_GAP,
      )[column.indexOf(point)];
      const place = { cx: x(point.column) + shift, cy: y(point.sdr), r: 6, fill: colourOf(point.series) };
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
    const best = this.complete ? Math.max(...points.map(({ sdr }) => sdr)) : null;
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
    return [element, h("div.key", null, `Mean SDR in dB${this.complete ? "; the star is the best" : ""}.`)];
  }
}

class Subject extends Panel {
  follows = ["answer"];

  draw() {
    if (lab.stale) fill(this, h("p", null, "These need a mixture: finish setting one up under Separate."));
    else if (lab.result)
      fill(
        this,
        h("p", null, "These run on the current mixture: ", h("strong", null, lab.result.subject), "."),
      );
  }
}

customElements.define("sep-sweep", Sweep);
customElements.define("sep-subject", Subject);
