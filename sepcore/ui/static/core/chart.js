// Small SVG charts, drawn at their size on screen so that the text stays legible.
import { h, svg } from "./dom.js";

const MARGIN = { left: 46, right: 14, top: 10, bottom: 40 };

/** About `count` round values from `low` to `high`. */
export function ticks(low, high, count) {
  const rough = (high - low) / Math.max(2, count);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const values = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) values.push(Number((n * step).toPrecision(10)));
  return values;
}

export function extent(values, margin = 0.08) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = margin * (high - low) || 1;
  return [low - room, high + room];
}

/**
 * Axes, each {title, range, ticks?}; ticks are [label, value] pairs. Returns the element and `plot`, into which
 * marks go at the pixels that `x` and `y` give.
 */
export function chart({ label, width, height, xAxis, yAxis, role = "img" }) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const scale =
    ([low, high], from, to) =>
    (value) =>
      from + ((value - low) / (high - low)) * (to - from);
  const x = scale(xAxis.range, left, right);
  const y = scale(yAxis.range, bottom, top);
  const marksOf = (axis, count) =>
    axis.ticks ?? ticks(...axis.range, count).map((value) => [String(value).replace("-", "−"), value]);
  const text = (kind, attributes, content) =>
    svg(`text.${kind}`, { "aria-hidden": "true", ...attributes }, content);
  // A nested svg clips its contents.
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  const plot = svg("svg", { ...box, viewBox: Object.values(box).join(" ") });
  const element = svg(
    "svg.chart",
    { width, height, role, "aria-label": label },
    marksOf(xAxis, width / 80).map(([mark, value]) => [
      svg("path.grid", { d: `M${x(value)} ${top}V${bottom}` }),
      text("middle", { x: x(value), y: bottom + 16 }, mark),
    ]),
    marksOf(yAxis, height / 50).map(([mark, value]) => [
      svg("path.grid", { d: `M${left} ${y(value)}H${right}` }),
      text("end", { x: left - 6, y: y(value) + 4 }, mark),
    ]),
    text("middle", { x: (left + right) / 2, y: height - 5 }, xAxis.title),
    text("middle", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, yAxis.title),
    plot,
  );
  const line = (xs, ys, { colour, dash = null, thickness = 1.8 }) => {
    const points = ys.map((value, index) => `${x(xs[index]).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
    const style = `stroke: ${colour}; stroke-width: ${thickness}; stroke-dasharray: ${dash ?? "none"}`;
    plot.append(svg("polyline", { points, style }));
  };
  return { element, plot, x, y, line };
}

/** A key to lines, each {name, colour, dash?, thickness?}. */
export function key(lines) {
  const sample = ({ colour, dash, thickness = 2.5 }) => {
    const style = `stroke: ${colour}; stroke-width: ${thickness}; stroke-dasharray: ${dash ?? "none"}`;
    return svg("svg", { width: 24, height: 10, "aria-hidden": "true" }, svg("path", { d: "M0 5H24", style }));
  };
  return h(
    "div.key",
    null,
    lines.map((line) => h("span", null, sample(line), line.name)),
  );
}

/** The colour at `share`, from 0 to 1, of the scale that masks use. */
export function colourAt(share) {
  const colours = window.sepcorePage.mapColours;
  const place = Math.min(share * (colours.length - 1), colours.length - 1.001);
  const index = Math.floor(place);
  return `color-mix(in srgb, ${colours[index + 1]} ${100 * (place - index)}%, ${colours[index]})`;
}
