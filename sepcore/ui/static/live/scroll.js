// The live spectrograms, which move left as new columns arrive.

const COLUMN_SECONDS = 0.016;
const ROWS = 256;

let [canvases, subject] = [[], ""];

/** A canvas for the mixture and one for each stem. They go on through any change that keeps the stems. */
export function scrollsOf({ mixture, ids, seconds }) {
  if (subject !== `${mixture} ${ids}`) {
    subject = `${mixture} ${ids}`;
    const size = { width: seconds / COLUMN_SECONDS, height: ROWS };
    canvases = [mixture, ...ids].map(() => Object.assign(document.createElement("canvas"), size));
  }
  return canvases;
}

/** @type {(result: Result, bitmaps: ImageBitmap[]) => void} */
export function scroll(result, bitmaps) {
  for (const [track, bitmap] of bitmaps.entries()) {
    const canvas = scrollsOf(result)[track];
    const pen = canvas.getContext("2d");
    pen.drawImage(canvas, -bitmap.width, 0);
    pen.drawImage(bitmap, canvas.width - bitmap.width, 0);
    bitmap.close();
  }
}

export function clearScrolls() {
  subject = "";
}
