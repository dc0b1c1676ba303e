// What the visitor has chosen to hear and to point at. It outlasts each result.
import { emit, on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { faders } from "./faders.js";
import { playback } from "./playback.js";

export const MIXTURE = -1;
export const REMIX = -2;

export function trackOf(result, source, truth = false) {
  const find = (role) => result.tracks.find((track) => track.role === role && track.source === source);
  return (truth && find("truth")) || find("estimate") || result.tracks[0];
}

const inPin = (source) => lab.pinPermutation[source] ?? MIXTURE;

export const listening = {
  /** A place among the stems of `result`, or MIXTURE, or REMIX. */
  source: MIXTURE,
  truth: false,
  usePinned: false,
  /** @type {"pinned" | "current" | null} During a blind round: what is heard, while the current result shows. */
  blind: null,
  /** The point under inspection: x across the excerpt and y up the frequency axis, each from 0 to 1. */
  point: null,

  get result() {
    return (this.usePinned && lab.pinned) || lab.result;
  },

  /** With `afresh`, the sound fades over even to the same track, so that a change gives no sign. */
  choose(choice, { afresh = false } = {}) {
    Object.assign(this, choice);
    const { result } = this;
    if (!result) return;
    if (this.source >= result.names.length || !result.names.length) this.source = MIXTURE;
    if (!result.hasTruth) this.truth = false;
    const single =
      this.blind === "pinned" && lab.pinned
        ? trackOf(lab.pinned, inPin(this.source), this.truth)
        : trackOf(result, this.source, this.truth);
    playback.cue(this.source === REMIX ? faders.track(result) : single, result.seconds, afresh);
    emit("listening");
  },

  /** Switch between the pinned and the current result, staying with the same source. */
  showPinned(usePinned) {
    if (!lab.pinned || this.blind || usePinned === this.usePinned) return;
    const source = usePinned ? inPin(this.source) : lab.pinPermutation.indexOf(this.source);
    this.choose({ usePinned, source: this.source === REMIX ? REMIX : source });
  },

  pointAt(point) {
    this.point = point;
    emit("point");
  },
};

lab.prepareSound = (result) => {
  if (!playback.playing) return;
  const { source, truth } = listening;
  return playback.prepare([source === REMIX ? faders.track(result) : trackOf(result, source, truth)]);
};

/** The result on screen before the latest. */
let previous = null;

on("listening", () => {
  previous = listening.result;
});

let latestKey = null;

on("result", () => {
  const { result } = lab;
  if (result.mixture !== previous?.mixture) listening.point = null;
  if (result.key !== latestKey || !lab.pinned) {
    // A new result is what the visitor wants to hear next: the same source, wherever it now lies.
    const named = result.names.indexOf(previous?.names[listening.source]);
    Object.assign(listening, { usePinned: false, blind: null }, named >= 0 && { source: named });
  }
  latestKey = result.key;
  listening.choose({});
});
