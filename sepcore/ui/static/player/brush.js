// Giving a region of the spectrogram to a source.
import { emit } from "../core/events.js";
import { lab } from "../core/lab.js";
import { Dabs } from "./dabs.js";

export const brush = {
  active: false,
  source: 0,
  pixels: 12,
  /** @type {Dabs | null} */
  dabs: null,

  get strokes() {
    return lab.outbox.latest(`${lab.state.origin}.strokes`, lab.strokes);
  },

  get full() {
    return this.strokes.length >= window.sepcorePage.maxStrokes;
  },

  /** The stroke under way, as a list. */
  get wet() {
    const { source, dabs } = this;
    return dabs ? [{ source, model: lab.result.model, radius: dabs.radius, points: dabs.points }] : [];
  },

  /** The strokes on a result, each with the place that its source has there. */
  strokesOf(result) {
    const strokes = result === lab.result && !lab.stale ? [...this.strokes, ...this.wet] : result.strokes;
    return strokes.flatMap((stroke) => {
      const permutation = result.paintPermutations?.[stroke.model];
      return permutation === null
        ? []
        : [{ ...stroke, source: permutation?.[stroke.source] ?? stroke.source }];
    });
  },

  send(strokes) {
    lab.act({ [`${lab.state.origin}.strokes`]: strokes });
    emit("brush");
  },

  begin(point, { clientWidth, clientHeight }) {
    if (!this.full) this.dabs = new Dabs([this.pixels / clientWidth, this.pixels / clientHeight], point);
    emit("brush");
  },

  extend(point) {
    if (!this.dabs) return;
    this.dabs.extend(point);
    emit("brush");
  },

  end() {
    const { wet } = this;
    this.dabs = null;
    if (wet.length) this.send([...this.strokes, ...wet]);
  },

  undo() {
    this.send(this.strokes.slice(0, -1));
  },
};
