// The live spectrograms, which move left as new columns arrive.

const COLUMN_SECONDS = 0.016;
const ROWS = 256;

let [canvases, subject, method] = [[], "", ""];

/** Equal for results whose columns can follow one another. @param {Result} result */
export const subjectOf = ({ mixture, ids, view }) => `${mixture} ${ids} ${view}`;

/**
 * A canvas for the mixture and one for each stem. While it is `running`, they go on through a change of method.
 * @param {Result} result
 */
export function scrollsOf(result, running) {
  if (subject !== subjectOf(result) || (!running && method !== result.wholeKey)) {
    [subject, method] = [subjectOf(result), result.wholeKey];
    const size = { width: result.seconds / COLUMN_SECONDS, height: ROWS };
    canvases = [null, ...result.ids].map(() => Object.assign(document.createElement("canvas"), size));
  }
  return canvases;
}

/** A white line marks where another method begins. @type {(result: Result, bitmaps: ImageBitmap[]) => void} */
export function scroll(result, bitmaps) {
  for (const [track, bitmap] of bitmaps.entries()) {
    const canvas = scrollsOf(result, true)[track];
    const [pen, left] = [canvas.getContext("2d"), canvas.width - bitmap.width];
    pen.drawImage(canvas, -bitmap.width, 0);
    pen.drawImage(bitmap, left, 0);
    if (track && method !== result.wholeKey)
      Object.assign(pen, { fillStyle: "#fff" }).fillRect(left, 0, 1, ROWS);
    bitmap.close();
  }
  if (bitmaps.length) method = result.wholeKey;
}

export function clearScrolls() {
  subject = "";
}
