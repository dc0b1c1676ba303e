// Estimated scores, for results with no true sources. They are asked for once the sound is there and the
// controls are at rest, so that they never hold up either.
import { emit, on } from "../core/events.js";
import { lab, whyNoStems } from "../core/lab.js";
import { decimal } from "../core/numbers.js";
import { isPassing } from "../core/outbox.js";
import { latestOnly, post } from "../core/server.js";

const REST_MS = 400;
const RETRY_MS = 5000;

/** @typedef {{sdr: number | null, error?: number, margin?: number, reason?: string}} Estimate */

/** The latest answer: the results' `keys`, the estimates of each by its key, and which stems are `better`. */
let found = null;
let timer;

const wanted = (result) => !whyNoStems(result) && !result.scores;

export const estimates = {
  /** @returns {Estimate[] | null} One for each stem of the current or pinned result, once they are known. */
  of: (result) => (wanted(result) && found?.stems[result.key]) || null,

  /** @returns {"pinned" | "current" | undefined} In which result this stem is clearly better. */
  better: (id) => new Map(Object.entries(found.better)).get(id),
};

/** Whole dB only, and never without the error. @param {Estimate} estimate */
export const roughly = ({ sdr, error }) => `≈ ${decimal(sdr, 0)} ± ${decimal(error)} dB`;

const ask = latestOnly(async () => {
  const results = [lab.result, lab.pinned].filter(wanted);
  const keys = results.map(({ key }) => key).join();
  if (lab.working || lab.stale || !keys || found?.keys === keys) return;
  try {
    const response = await post("estimate", { ...results[0].request, compare: results.length > 1 });
    found = { ...(await response.json()), keys };
  } catch (error) {
    if (isPassing(error)) return askIn(RETRY_MS);
    const none = ({ key, names }) => [key, names.map(() => ({ sdr: null, reason: error.message }))];
    found = { keys, stems: Object.fromEntries(results.map(none)), better: {} };
  }
  emit("estimates");
});

function askIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(ask, delay);
}

for (const name of ["result", "status"]) on(name, () => askIn(REST_MS));
