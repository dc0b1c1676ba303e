// Estimated scores, for results with no true sources. They are asked for once the sound is there and the
// controls are at rest, so that they never hold up either.
import { emit, on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { decimal } from "../core/numbers.js";
import { isPassing } from "../core/outbox.js";
import { latestOnly, post } from "../core/server.js";

const REST_MS = 400;
const RETRY_MS = 5000;

/** @typedef {{sdr: number | null, error?: number, margin?: number, reason?: string}} Estimate */

/** The latest answer: a row for each stem of the result with this `key`, and the key of the pin in it. */
let found = null;
let timer;

const wanted = (result) => Boolean(result?.names.length && !result.scores);
const pin = () => (wanted(lab.pinned) ? lab.pinned : null);

export const estimates = {
  /** @returns {Estimate[] | null} One for each stem of the current or pinned result, once they are known. */
  of(result) {
    if (!wanted(result) || !found) return null;
    if (result.key === found.key) return found.stems;
    if (result.key !== found.pinKey) return null;
    return result.names.map((_, place) => found.stems[found.permutation.indexOf(place)].pinned);
  },

  /** The current result's, each with its `pinned` counterpart, and which is `better` if that is clear. */
  get compared() {
    return found?.key === lab.result?.key && found?.pinKey === lab.pinned?.key ? found.stems : null;
  },
};

/** Whole dB only, and never without the error. @param {Estimate} estimate */
export const roughly = ({ sdr, error }) => `≈ ${decimal(sdr, 0)} ± ${decimal(error)} dB`;

const ask = latestOnly(async () => {
  const [{ result, pinPermutation: permutation }, pinned] = [lab, pin()];
  if (lab.working || lab.stale || !(wanted(result) || pinned)) return;
  const about = { key: result.key, pinKey: pinned?.key, permutation };
  if (found?.key === about.key && found.pinKey === about.pinKey) return;
  try {
    const { stems } = await (await post("estimate", { state: result.state, pinned: pinned?.state })).json();
    found = { ...about, stems };
  } catch (error) {
    if (isPassing(error)) return askIn(RETRY_MS);
    const none = { sdr: null, reason: error.message };
    found = { ...about, stems: result.names.map(() => ({ ...none, pinned: none })) };
  }
  emit("estimates");
});

function askIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(ask, delay);
}

for (const name of ["result", "status"]) on(name, () => askIn(REST_MS));
