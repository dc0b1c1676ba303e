// What the player and its small form share.
import { h, say, svg } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { live } from "../live/live.js";
import { scrollsOf } from "../live/scroll.js";
import { playback } from "./playback.js";
import { MIXTURE, shown } from "./shown.js";

const PLAY = "M8 5v14l11-7z";
const PAUSE = "M6 5h4v14H6zM14 5h4v14h-4z";
const STOP = "M6 6h12v12H6z";

/** What the Play button starts and stops. */
export const transport = () => (shown.result?.live ? live : playback);

export const percent = (share) => `${100 * share}%`;

/** Where the playhead is across the excerpt. It is outside 0 to 1 until the excerpt has followed a seek. */
export const playheadShare = () => (playback.position - shown.result.start) / shown.result.seconds;

/**
 * What is heard, and the method behind the stems unless true sources are in their place.
 * @param {Result} result
 */
export const captionOf = ({ title, ceiling, view, ids }) => [
  h("strong", null, shown.name),
  view !== "truth" &&
    !shown.blind &&
    h("span", null, shown.track === MIXTURE && ids.length ? ` Its stems: ${title}` : ` ${title}`),
  live.session?.microphone && h("span.badge", null, "Microphone on"),
  ceiling && h("span.badge", null, "Ceiling: reads the true sources"),
];

export function playButton() {
  const [icon, label] = [svg("path"), h("span")];
  const face = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, icon);
  const element = h("button.play", { type: "button", onclick: () => transport().toggle() }, face, label);
  const draw = () => {
    const [isLive, { playing }] = [transport() === live, transport()];
    const [start, end, ending] = isLive ? ["Start", "Stop", STOP] : ["Play", "Pause", PAUSE];
    icon.setAttribute("d", playing ? ending : PLAY);
    say(label, playing ? end : start);
    element.classList.toggle("live", isLive);
    element.disabled = isLive && !playing && lab.stale;
    element.setAttribute("aria-label", label.textContent);
  };
  for (const name of ["playback", "shown", "status"]) on(name, draw);
  draw();
  return element;
}

const drawn = new WeakMap();

/** Draw the mixture, which is track 0, or a stem. */
export function drawTrack(canvas, result, track) {
  const bitmap = result.live ? scrollsOf(result, live.playing)[track] : result.tracks[track].bitmap;
  if (result.live || drawn.get(canvas) !== bitmap) drawPicture(canvas, bitmap, result.span);
}

/** `span` is where the picture's edges lie: its outer frames reach beyond the sound. */
export function drawPicture(canvas, bitmap, [first, last]) {
  const { width, height } = bitmap;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { left: percent(first), width: percent(last - first) });
  Object.assign(canvas.getContext("2d"), { globalCompositeOperation: "copy" }).drawImage(bitmap, 0, 0);
  drawn.set(canvas, bitmap);
}

export function noticeText() {
  if (!lab.notice) return lab.result ? "" : "Separating the first mixture…";
  return (
    lab.notice.text + (lab.result && lab.stale ? ` Still shown: the result for ${lab.result.subject}.` : "")
  );
}
