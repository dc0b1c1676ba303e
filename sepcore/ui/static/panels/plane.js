// One bin on the complex plane: the mixture, each source's prior, the estimates, and the truth.
import { colourOf, h, row, svg, swatch, table } from "../core/dom.js";
import { decimal } from "../core/numbers.js";

const MARKS = {
  wiener: ["Wiener", "M-4.5 -4.5h9v9h-9z", "none"],
  expected: ["The model's value", "M0 -7.5L7.5 0L0 7.5L-7.5 0z", "none"],
  estimate: ["This filter", "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0 -11 0", "currentColor"],
  truth: ["Truth", "M-6 -6L6 6M-6 6L6 -6", "none"],
};

const mark = (kind, x, y) =>
  svg(`path.mark.${kind}`, { d: MARKS[kind][1], fill: MARKS[kind][2], transform: `translate(${x} ${y})` });
const sample = (content) =>
  svg("svg", { width: 18, height: 16, viewBox: "-9 -8 18 16", "aria-hidden": "true" }, content);
const distance = ([a, b], [c, d]) => Math.hypot(a - c, b - d);

export function plane({ plane: { mixture, sources, kappa, followsPrior }, result }, side) {
  const kinds = Object.keys(MARKS).filter((kind) => kind in sources[0]);
  // The scale leaves out the estimates, so that it holds still while κ moves.
  const lengths = sources.flatMap(({ magnitude, truth }) => [
    1.15 * magnitude,
    Math.hypot(...(truth ?? [0])),
  ]);
  const unit = (0.42 * side) / (Math.max(Math.hypot(...mixture), ...lengths) || 1);
  const at = ([real, imaginary]) => [real * unit, -imaginary * unit];
  const half = side / 2;
  const [tipX, tipY] = at(mixture);
  const heading = (Math.atan2(tipY, tipX) * 180) / Math.PI;

  const drawn = sources.map((source, index) => {
    const turn = `translate(${at(source.mean)}) rotate(${(-source.angle * 180) / Math.PI})`;
    return svg(
      "g",
      { style: `color: ${colourOf(index)}` },
      svg("ellipse", { rx: source.along * unit, ry: source.across * unit, transform: turn }),
      svg("path.spoke", { d: `M0 0L${at(source.estimate)}` }),
      kinds.map((kind) => mark(kind, ...at(source[kind]))),
    );
  });
  const figure = svg(
    "svg.chart.plane",
    {
      width: side,
      height: side,
      viewBox: `${-half} ${-half} ${side} ${side}`,
      role: "img",
      "aria-label": "The complex plane",
    },
    svg("path.grid", { d: `M${-half} 0H${half}M0 ${-half}V${half}` }),
    svg("text.end", { x: half - 4, y: -6 }, "real"),
    svg("text", { x: 6, y: 14 - half }, "imaginary"),
    svg("text", { x: 6 - half, y: half - 8 }, `κ = ${decimal(kappa)}`),
    svg("path.arrow", { d: `M0 0L${tipX} ${tipY}` }),
    svg("path.arrow", { d: "M-9 -5L0 0L-9 5", transform: `translate(${tipX} ${tipY}) rotate(${heading})` }),
    drawn,
  );
  const legend = h(
    "div.key.plane",
    null,
    h("span", null, sample(svg("path.arrow", { d: "M-8 0H8M2 -4L8 0L2 4" })), "Mixture"),
    h("span", null, sample(svg("ellipse", { rx: 8, ry: 5 })), "Prior"),
    kinds.map((kind) => h("span", null, sample(mark(kind, 0, 0)), MARKS[kind][0])),
    result.names.map((name, index) => h("span", null, swatch(index), name)),
  );
  const offered = "expected" in sources[0];
  return [
    figure,
    legend,
    offered && priors(sources, result),
    h("p.hint", null, verdict(sources, kappa, followsPrior)),
  ];
}

/** What the model itself says of each source's phase. */
function priors(sources, { names }) {
  const line = ({ turn, confidence }, index) =>
    row(
      [swatch(index), names[index]],
      [`${turn >= 0.5 ? "+" : ""}${decimal(turn, 0)}°`, decimal(confidence, 2)],
    );
  return [
    table("The model's phases", ["The model's prior", "Phase", "Confidence"], sources.map(line)),
    h(
      "p.hint",
      null,
      "The favoured phase counts from the mixture's. Confidence runs from 0, any phase, to 1, just that one.",
    ),
  ];
}

function verdict(sources, kappa, followsPrior) {
  if ("expected" in sources[0] && !followsPrior)
    return "This filter does not use the model's phases. Choose Anisotropic.";
  if (followsPrior && !kappa) return "At κ = 0 the model's phases are ignored, and the result is Wiener's.";
  if (followsPrior && !sources[0].truth)
    return "Move κ to carry each estimate between Wiener's and the model's value.";
  if (!kappa)
    return "No phase is favoured, so each prior is a circle. With Anisotropic and κ above 0, they narrow.";
  if (!sources[0].truth) return "Move κ to see the priors narrow.";
  const missed = (kind) => Math.hypot(...sources.map((source) => distance(source[kind], source.truth)));
  return `In this bin the filter misses the truth by ${Math.round((100 * missed("estimate")) / (missed("wiener") || 1))} % of Wiener's distance.`;
}
