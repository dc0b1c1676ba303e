// Giving a region of the spectrogram to a stem. A stroke is in seconds of its recording, and names its stem's id.
import { emit } from "../core/events.js";
import { lab } from "../core/lab.js";
import { Dabs } from "./dabs.js";

const paintingOf = ({ recording }) => lab.held(recording, "painting") ?? [];
const inSeconds = (seconds) => Number(seconds.toFixed(3));

export const brush = {
  active: false,
  /** The id of the stem that gets the paint. */
  stem: "",
  pixels: 12,
  /** @type {{dabs: Dabs, stem: string, result: Result} | null} The stroke under way. */
  wet: null,

  get full() {
    return paintingOf(lab.result).length >= window.sepcorePage.maxStrokes;
  },

  get wetStrokes() {
    if (!this.wet) return [];
    const { dabs, stem, result } = this.wet;
    const { start, seconds, canvas } = result;
    const radius = [inSeconds(dabs.radius[0] * seconds), dabs.radius[1]];
    return [
      { stem, canvas, radius, points: dabs.points.map(([x, y]) => [inSeconds(start + x * seconds), y]) },
    ];
  },

  strokesOf(result) {
    const { state, pinned } = result.request;
    const strokes = pinned ? state.pin.holding.painting : [...paintingOf(result), ...this.wetStrokes];
    return strokes.filter(({ canvas }) => canvas === result.canvas);
  },

  begin(point, { clientWidth, clientHeight }) {
    if (this.full) return;
    const dabs = new Dabs([this.pixels / clientWidth, this.pixels / clientHeight], point);
    this.wet = { dabs, stem: this.stem, result: lab.result };
    emit("brush");
  },

  extend(point) {
    if (!this.wet) return;
    const { start, mixture } = this.wet.result;
    if (start !== lab.result.start || mixture !== lab.result.mixture) return this.end();
    this.wet.dabs.extend(point);
    emit("brush");
  },

  end() {
    const { wet, wetStrokes } = this;
    this.wet = null;
    if (wet) this.send(wet.result, [...paintingOf(wet.result), ...wetStrokes]);
  },

  /** Take away the last strokes of the picture on screen. */
  erase(count) {
    const erased = this.strokesOf(lab.result).slice(-count);
    this.send(
      lab.result,
      paintingOf(lab.result).filter((stroke) => !erased.includes(stroke)),
    );
  },

  send({ recording }, strokes) {
    lab.hold(recording, "painting", strokes);
    emit("brush");
  },
};
