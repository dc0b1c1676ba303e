// What the visitor has chosen to hear and to point at. It outlasts each result.
import { deck } from "./deck.js";
import { emit, on } from "./dom.js";
import { lab } from "./lab.js";

export const MIXTURE = -1;

export function trackOf(result, source, truth = false) {
  const find = (role) => result.tracks.find((track) => track.role === role && track.source === source);
  return (truth && find("truth")) || find("estimate") || result.tracks[0];
}

export const listening = {
  source: MIXTURE,
  truth: false,
  usePinned: false,
  /** A result that is heard but not shown, during a blind test. */
  hidden: null,
  /** The point under inspection: x across the excerpt and y up the frequency axis, each from 0 to 1. */
  point: null,

  get result() {
    return (this.usePinned && lab.pinned) || lab.result;
  },

  choose(choice) {
    Object.assign(this, choice);
    const { result } = this;
    if (!result) return;
    if (this.source >= result.names.length) this.source = MIXTURE;
    if (!lab.pinned) this.usePinned = false;
    if (!result.hasTruth) this.truth = false;
    deck.cue(trackOf(this.hidden ?? result, this.source, this.truth), result.seconds);
    emit("listening");
  },

  pointAt(point) {
    this.point = point;
    emit("point");
  },
};

let previous = null;
on("result", () => {
  if (lab.result.mixture !== previous?.mixture) listening.point = null;
  // A new result is what the visitor wants to hear next.
  if (lab.result.key !== previous?.key) Object.assign(listening, { usePinned: false, hidden: null });
  previous = lab.result;
  listening.choose({});
});
