// Which of the excerpts at hand sounds when.

/**
 * @typedef {object} Clip What is to be heard of one excerpt. Times are seconds into the recording.
 * @property {number} start
 * @property {number} end
 * @property {number} handover Where the next excerpt should take over, a little before the end.
 * @property {ArrayBuffer[]} wavs They sound together.
 * @property {number[]} gains
 */

/** Where a result lies in its recording. Near its edges the model lacks context, so its neighbours overlap it. */
export function spanOf({ start, seconds, total, margin }) {
  const end = start + seconds;
  return { start, end, handover: end > total - 0.001 ? end : end - margin };
}

/**
 * The clips to play from a moment on, each until the `handover` of the one before. Earlier ones are preferred.
 * @template {{start: number, end: number, handover: number}} Span
 * @param {Span[]} clips
 * @param {number} time
 */
export function chainFrom(clips, time) {
  const inside = (at) => clips.find(({ start, handover }) => start <= at && at < handover);
  const first = inside(time);
  if (first) return [first, inside(first.handover)].filter(Boolean);
  return clips.filter(({ start, end }) => start <= time && time < end).slice(0, 1);
}
