// What the Scores and Compare panels show where there are no true sources.
import { h, row, swatch, table } from "../core/dom.js";
import { decimal } from "../core/numbers.js";
import { estimates, roughly } from "../player/estimates.js";

const hint = (...text) => h("p.hint", null, text);
const waiting = () => h("p.hint", { role: "status" }, "Estimating each stem's SDR…");
const known = ({ sdr }) => sdr !== null;
const cell = (estimate) => (known(estimate) ? roughly(estimate) : "no estimate");
const reasons = (stems) => [...new Set(stems.map(({ reason }) => reason))].filter(Boolean).join(" ");
const margin = (stems) => decimal(Math.max(...stems.filter(known).map((each) => each.margin)));

export function estimatedScores(result) {
  const stems = estimates.of(result);
  if (!stems) return [waiting(), hint(result.noScores)];
  if (!stems.some(known))
    return [h("p", null, `No estimate of the SDR. ${reasons(stems)}`), hint(result.noScores)];
  const rows = stems.map((each, source) => row([swatch(source), result.names[source]], [cell(each)]));
  return [
    table("Estimated scores", ["Higher is better", "Estimated SDR"], rows),
    hint(reasons(stems)),
    hint(
      "A small model guesses this from the mixture and the stems. ± is its mean error on test audio of this ",
      `kind. It cannot rank results that are within ${margin(stems)} dB of each other: for those, listen.`,
    ),
    hint(result.noScores),
  ];
}

export function estimatedDifferences(pinned, result) {
  const [before, after] = [pinned, result].map(estimates.of);
  if (!before || !after) return waiting();
  const both = [...before, ...after];
  if (!both.some(known)) return hint(`No estimate of the SDR. ${reasons(both)}`);
  const line = (id, source) => {
    const pair = [before[pinned.ids.indexOf(id)] ?? { sdr: null }, after[source]];
    const verdict = { pinned: "A", current: "B" }[estimates.better(id)];
    const unclear = pair.every(known) ? "Too close to tell" : "Unknown";
    return row([swatch(source), result.names[source]], [...pair.map(cell), verdict ?? unclear]);
  };
  return [
    table("Estimated differences", ["Estimated SDR", "A", "B", "Better"], result.ids.map(line)),
    hint(`± is the mean error. One is called better only by more than ${margin(both)} dB. ${reasons(both)}`),
  ];
}
