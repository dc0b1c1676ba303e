// Playing all of a conversation. It is separated piece by piece just ahead of the playhead, and only the piece that
// sounds and the next are held, so an hour takes no more memory than a minute.
import { emit, on } from "../core/events.js";
import { post, unpack } from "../core/server.js";
import { faders } from "./faders.js";
import { gainsOf } from "./levels.js";
import { listening, REMIX } from "./listening.js";
import { playback, wake } from "./playback.js";

const SWITCH = 0.004; // the time constant of a change of stem
const LEAD = 0.05;
const BUSY_WAIT_MS = 1000;

/** A busy server is asked again: after a few quick seeks, it may still be making pieces that nobody wants. */
async function fetchPiece(state, index, signal) {
  for (;;) {
    try {
      return await unpack(await post("piece", { state, index }, signal));
    } catch (error) {
      if (error.status !== 503) throw error;
      await new Promise((resolve) => setTimeout(resolve, BUSY_WAIT_MS));
    }
  }
}

class Whole {
  playing = false;
  error = "";
  /** The result whose settings are heard. */
  result = null;
  /** Those that sound or are about to: their `origin` on the audio clock, their span, and their nodes. */
  pieces = [];
  parked = 0;

  get position() {
    const now = this.context?.currentTime;
    const piece = this.pieces.findLast(({ origin, from }) => origin + from <= now);
    return piece ? Math.min(now - piece.origin, piece.to) : this.parked;
  }

  /** Whether it is waiting for the server. */
  get starved() {
    return this.playing && !this.pieces.some(({ origin, to }) => origin + to > this.context.currentTime);
  }

  play(result, from = this.position) {
    this.pause();
    playback.pause();
    this.context = wake();
    this.stop = new AbortController();
    Object.assign(this, { result, playing: true, error: "", parked: from < result.total ? from : 0 });
    const { signal } = this.stop;
    this.#feed(signal).catch((error) => {
      if (signal.aborted) return;
      this.error = error.message;
      this.pause();
    });
    emit("whole");
  }

  pause() {
    if (!this.playing) return;
    Object.assign(this, { parked: this.position, playing: false });
    this.stop.abort();
    for (const { voices } of this.pieces.splice(0)) {
      for (const { source, level } of voices) {
        level.gain.setTargetAtTime(0, this.context.currentTime, SWITCH);
        source.stop(this.context.currentTime + LEAD);
      }
    }
    emit("whole");
  }

  seek(seconds) {
    if (this.playing) return this.play(this.result, seconds);
    this.parked = seconds;
    emit("whole");
  }

  /** Follow the choice of stem. */
  hear() {
    for (const { voices } of this.pieces) {
      const shares = sharesOf(this.result, voices[0].gain);
      for (const [track, { level, gain }] of voices.entries())
        level.gain.setTargetAtTime(shares[track] * gain, this.context.currentTime, SWITCH);
    }
  }

  async #feed(signal) {
    const { state, total, diarisation } = this.result;
    let from = this.parked;
    for (let index = Math.floor(from / diarisation.pieceSeconds); from < total - LEAD; index++) {
      const { message, files } = await fetchPiece(state, index, signal);
      const buffers = await Promise.all([...files.values()].map((wav) => this.context.decodeAudioData(wav)));
      signal.throwIfAborted();
      const start = index * diarisation.pieceSeconds;
      const to = Math.min(total, start + diarisation.pieceSeconds);
      this.#queue(buffers, message, { start, from, to });
      from = to;
      if (this.pieces.length > 1) await this.#outlast(signal);
    }
    await this.#outlast(signal);
    this.pause();
    this.seek(0);
  }

  async #outlast(signal) {
    await this.pieces[0]?.ended;
    signal.throwIfAborted();
    this.parked = this.position;
    this.pieces.shift();
  }

  /** A piece runs on for `fade` seconds after `to`, over which the next one takes its place. */
  #queue(buffers, { gains, fade }, { start, from, to }) {
    const { context } = this;
    // Every piece starts on a whole sample, and a late one moves the clock.
    const soonest = Math.ceil((context.currentTime + LEAD - from) * context.sampleRate) / context.sampleRate;
    const origin = Math.max(soonest, this.pieces.at(-1)?.origin ?? soonest);
    const edges = new GainNode(context, { gain: 0 });
    const risen = origin + Math.min(from + fade, to);
    edges.gain.setValueAtTime(0, origin + from).linearRampToValueAtTime(1, risen);
    edges.gain.setValueAtTime(1, origin + to).linearRampToValueAtTime(0, origin + to + fade);
    edges.connect(context.destination);
    const shares = sharesOf(this.result, gains[0]);
    const voices = buffers.map((buffer, track) => {
      const source = new AudioBufferSourceNode(context, { buffer });
      const level = new GainNode(context, { gain: shares[track] * gains[track] });
      source.connect(level).connect(edges);
      source.start(origin + from, from - start);
      return { source, level, gain: gains[track] };
    });
    const ended = new Promise((resolve) => voices[0].source.addEventListener("ended", resolve));
    ended.then(() => edges.disconnect());
    this.pieces.push({ origin, from, to, voices, ended });
  }
}

/** How much of each track is heard. Track 0 is the mixture, which has this `peak`. */
function sharesOf(result, peak) {
  if (listening.source === REMIX) return [0, ...gainsOf(faders.levels(result), peak)];
  return Array.from({ length: result.names.length + 1 }, (_, track) =>
    Number(track === listening.source + 1),
  );
}

export const whole = new Whole();

on("listening", () => whole.hear());
on("playback", () => playback.playing && whole.pause());
on("recording", () => whole.pause());
