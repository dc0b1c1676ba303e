// Numbers as the page writes them.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @param {number} value */
export const decimal = (value, digits = 1) => Number(value.toFixed(digits)).toFixed(digits).replace("-", "−");

/** @param {number} value */
export const signed = (value) => (value >= 0.05 ? "+" : "") + decimal(value);

/** @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/**
 * Moves apart marks that would cover one another. Marks that lie within `gap` of the next form a row, centred
 * on their place; the result is each one's sideways shift.
 * @param {number[]} heights
 * @param {number} gap
 */
export function sideBySide(heights, gap) {
  const rows = [];
  for (const index of [...heights.keys()].sort((a, b) => heights[a] - heights[b])) {
    const last = rows.at(-1);
    if (last && heights[index] - heights[last.at(-1)] < gap) last.push(index);
    else rows.push([index]);
  }
  const shifts = heights.map(() => 0);
  for (const row of rows) {
    for (const [place, index] of row.sort((a, b) => a - b).entries())
      shifts[index] = (place - (row.length - 1) / 2) * gap;
  }
  return shifts;
}
