// The arithmetic of a remix.

/** @typedef {{level: number, muted: boolean, solo: boolean}} Fader `level` is in dB. */

/** @type {Fader} */
export const UNTOUCHED = { level: 0, muted: false, solo: false };

/**
 * Each stem's level in dB, or null if it is not heard. While any is soloed, just those are heard.
 * @param {Fader[]} faders
 */
export function heardLevels(faders) {
  const soloing = faders.some(({ solo }) => solo);
  return faders.map(({ level, muted, solo }) => ((soloing ? solo : !muted) ? level : null));
}

/**
 * Playback gains. A boost that could clip lowers all stems alike, which keeps their balance.
 * @param {(number | null)[]} levels
 * @param {number} peak Of the mixture, where 1 is full scale.
 */
export function gainsOf(levels, peak) {
  const gains = levels.map((level) => (level === null ? 0 : 10 ** (level / 20)));
  const excess = Math.max(1, peak * Math.max(...gains));
  return gains.map((gain) => gain / excess);
}
