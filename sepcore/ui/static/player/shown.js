// The one result and track that are on screen. All that is heard, drawn, captioned, saved or linked derives from it.
import { emit, on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { spanOf } from "./clips.js";
import { gainsOf, heardLevels, UNTOUCHED } from "./levels.js";
import { playback } from "./playback.js";

// No stem's id has a capital.
export const MIXTURE = "Mixture";
export const REMIX = "Remix";

const LIVE_PEAK = 0.4; // a guess, as the loudest moment is yet to come
const HEARD_IN_VIEW = { truth: "True source of ", error: "Error of " };

/** @returns {import("./levels.js").Fader[]} */
export const fadersOf = ({ recording, ids }) => {
  const remix = new Map(Object.entries(lab.held(recording, "remix") ?? {}));
  return ids.map((id) => remix.get(id) ?? UNTOUCHED);
};

/** Equal for answers that differ only in their excerpt. */
export const stampOf = ({ result, pinned }) =>
  [result, pinned].map((each) => [each?.wholeKey, each?.basis, each?.view, each?.ids]).join();

export const shown = {
  /** A stem's id, MIXTURE or REMIX. It outlasts each result; one that lacks it plays its first stem. */
  wanted: MIXTURE,
  /** Whether a track has been chosen since the page opened. */
  chosen: false,
  usePinned: false,
  /** @type {"pinned" | "current" | null} During a blind round: what is heard, while the current result shows. */
  blind: null,
  /** The point under inspection: x across the excerpt and y up the frequency axis, each from 0 to 1. */
  point: null,
  /** @type {[number, number] | null} The span of the recording that is selected for marking. */
  span: null,

  get result() {
    return (this.usePinned && lab.pinned) || lab.result;
  },

  /** The id of the track that is heard. */
  get track() {
    return this.trackIn(this.result);
  },

  /** What is heard, in words. */
  get name() {
    const { result, track } = this;
    const stem = result.names[result.ids.indexOf(track)] ?? track;
    if (this.blind) return `${stem}, in a blind round`;
    return track === MIXTURE ? track : (HEARD_IN_VIEW[result.view] ?? "") + stem;
  },

  /** The query string that restores it. */
  get link() {
    return this.result?.request.pinned && !lab.stale ? this.result.link : lab.link;
  },

  /** The result, once every gesture has been answered. Start each download and job with this. */
  async settled() {
    await lab.separated();
    return this.result;
  },

  trackIn({ ids }) {
    if (!ids.length) return MIXTURE;
    return [MIXTURE, REMIX, ...ids].includes(this.wanted) ? this.wanted : ids[0];
  },

  /**
   * @param {import("../core/lab.js").Answer} answer
   * @returns {import("./clips.js").Clip}
   */
  clipOf({ result: current, pinned }) {
    const result = ((this.blind ? this.blind === "pinned" : this.usePinned) && pinned) || current;
    const [mixture, ...stems] = result.tracks;
    const track = this.trackIn(result);
    const parts = track === REMIX ? stems : [stems[result.ids.indexOf(track)] ?? mixture];
    const levels = track === REMIX ? gainsOf(heardLevels(fadersOf(result)), mixture.loudest) : [1];
    const gains = parts.map(({ gain }, part) => gain * levels[part]);
    return { ...spanOf(result), wavs: parts.map(({ wav }) => wav), gains };
  },

  /** The gain of each stem in what is heard of a live result. */
  gainsIn(result) {
    const track = this.trackIn(result);
    if (track === REMIX) return gainsOf(heardLevels(fadersOf(result)), LIVE_PEAK);
    return result.ids.map((id) => Number([id, MIXTURE].includes(track)));
  },

  /** With `afresh`, the sound fades over even to the same track, so that a change gives no sign. */
  choose(choice, { afresh = false } = {}) {
    Object.assign(this, choice, "wanted" in choice && { chosen: true });
    if (!lab.result) return;
    this.cue(afresh);
    emit("shown");
  },

  cue(afresh = false) {
    if (lab.spare && stampOf(lab.spare) !== stampOf(lab)) lab.spare = null;
    const answers = lab.result.live ? [] : [lab, lab.spare].filter(Boolean);
    if (!answers.length && playback.playing) playback.pause();
    const clips = answers.map((answer) => this.clipOf(answer));
    playback.cue(clips, lab.result.total, afresh);
  },

  /** Hear a track, and start the sound. */
  hear(wanted) {
    this.choose({ wanted });
    playback.play();
  },

  /** Show the stems themselves, which a remix or a blind round is about. */
  viewStems() {
    if (lab.outbox.latest("show", this.result.view) in HEARD_IN_VIEW) lab.act({ show: "estimate" });
  },

  /** Switch between the pinned and the current result. */
  showPinned(usePinned) {
    if (lab.pinned && !this.blind) this.choose({ usePinned });
  },

  pointAt(point) {
    this.point = point;
    emit("point");
  },

  select(span) {
    this.span = span;
    emit("span");
  },
};

lab.prepareSound = (answer) =>
  playback.playing && !answer.result.live && playback.prepare(shown.clipOf(answer).wavs);

let previous = null;

on("result", () => {
  const { result } = lab;
  const sameMixture = result.mixture === previous?.mixture;
  if (!sameMixture || result.start !== previous.start) shown.point = null;
  if (!sameMixture) shown.select(null);
  // A new result is what the visitor wants to hear next, and no method changes the mixture.
  if (result.wholeKey !== previous?.wholeKey || !lab.pinned)
    Object.assign(shown, { usePinned: false, blind: null });
  const newMethod = sameMixture && previous.ids.length && result.wholeTitle !== previous.wholeTitle;
  if ((newMethod || (result.live && !sameMixture)) && result.ids.length && shown.wanted === MIXTURE)
    shown.wanted = result.ids[0];
  previous = result;
  shown.choose({});
});
