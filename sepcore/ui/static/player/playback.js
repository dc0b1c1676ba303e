// Playback, on one clock over the whole recording. Any change of what is heard is a short cross-fade in place.
import { emit, on } from "../core/events.js";
import { clamp } from "../core/numbers.js";
import { chainFrom } from "./clips.js";

const FADE = 0.012;
const SEAM = 0.1; // the cross-fade from one excerpt to the next
const LEAD = 0.02; // time for the audio thread to receive what is scheduled
const EDGE = 0.003;

let context = null;
/** By WAV: its AudioBuffer, or until then the promise of it. */
const decoded = new WeakMap();

function decode(wav) {
  const keep = (buffer) => decoded.set(wav, softenEdges(buffer)).get(wav);
  if (!decoded.has(wav)) decoded.set(wav, context.decodeAudioData(wav.slice(0)).then(keep));
  return decoded.get(wav);
}

/** An excerpt is cut mid-wave, which would click on each loop. */
function softenEdges(buffer) {
  const length = Math.min(Math.round(EDGE * buffer.sampleRate), buffer.length >> 1);
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    const samples = buffer.getChannelData(channel);
    for (let index = 0; index < length; index++) {
      samples[index] *= index / length;
      samples[samples.length - 1 - index] *= index / length;
    }
  }
  return buffer;
}

function wake() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // or an iPhone's silent switch mutes it
  context ??= new AudioContext();
  context.resume();
  return context;
}

const onSample = (seconds) => Math.round(seconds * context.sampleRate) / context.sampleRate;

const alike = (a, b) =>
  a.length === b.length &&
  a.every(
    ({ wavs, gains }, place) =>
      wavs.length === b[place].wavs.length &&
      wavs.every((wav, part) => wav === b[place].wavs[part] && gains[part] === b[place].gains[part]),
  );

function fade(node, from, to, time, seconds) {
  node.gain.setValueAtTime(from, time).linearRampToValueAtTime(to, time + seconds);
}

class Playback {
  /** @type {import("./clips.js").Clip[]} The excerpt on screen, and then any other that is at hand. */
  clips = [];
  total = 0;
  playing = false;
  /** Whether it keeps to the first clip. */
  looping = true;
  /** The nodes that sound now. Its `origin` is the time on the audio clock at which the recording began. */
  voice = null;
  parked = 0;
  turn = 0;

  get position() {
    return this.voice ? this.positionAt(Math.max(context.currentTime, this.voice.movesFrom)) : this.parked;
  }

  positionAt(time) {
    const { origin, start, end, loops } = this.voice;
    const position = Math.max(start, time - origin);
    return loops ? start + ((position - start) % (end - start)) : Math.min(position, end);
  }

  /** With `afresh`, the sound fades over even if it is the same. */
  cue(clips, total, afresh = false) {
    if (!afresh && alike(clips, this.clips)) return;
    Object.assign(this, { clips, total });
    if (this.playing) this.sound();
    else if (this.parked > total) this.seek(0);
  }

  play() {
    if (this.playing || !this.clips.length) return;
    wake();
    this.playing = true;
    this.sound();
    emit("playback");
  }

  pause() {
    this.parked = this.position;
    this.playing = false;
    this.turn++;
    this.release();
    emit("playback");
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  seek(seconds) {
    this.parked = clamp(seconds, 0, this.total);
    if (this.playing) {
      this.release();
      this.sound();
    }
    emit("playback");
  }

  setLoop(looping) {
    if (looping === this.looping) return;
    this.looping = looping;
    if (this.playing) this.sound();
    emit("playback");
  }

  /** Fade the clips in where the earlier ones are, and those out. With none for that place, it waits there. */
  async sound() {
    const turn = ++this.turn;
    const decoding = this.clips.flatMap(({ wavs }) => wavs.map(decode));
    // What is decoded starts at once, not after the page has been redrawn.
    if (decoding.some((each) => each instanceof Promise)) await Promise.all(decoding);
    if (turn !== this.turn) return;
    const began = this.nextMoment();
    const wanted = this.voice ? this.positionAt(began) : this.parked;
    const from = wanted < this.total - EDGE ? wanted : 0;
    const [shown] = this.clips;
    const loops = this.looping && shown.start <= from && from < shown.end;
    const chain = loops ? [shown] : chainFrom(this.clips, from);
    // The playhead waits for a start, but runs on through a cross-fade.
    const movesFrom = this.voice?.movesFrom ?? began;
    this.release(began);
    this.parked = from;
    if (chain.length) this.voice = { ...this.schedule(chain, from, began, loops), began, movesFrom };
    emit("playback");
  }

  schedule(chain, from, began, loops) {
    const [level, origin] = [new GainNode(context, { gain: 0 }), began - onSample(from)];
    level.connect(context.destination);
    fade(level, 0, 1, began, FADE);
    const seam = origin + onSample(chain[0].handover);
    const sources = chain.flatMap(({ wavs, gains, start }, place) => {
      const edges = new GainNode(context, { gain: 1 - place });
      if (chain.length > 1) fade(edges, 1 - place, place, seam, SEAM);
      edges.connect(level);
      const when = place ? seam : began;
      return wavs.map((wav, part) => {
        const source = new AudioBufferSourceNode(context, { buffer: decode(wav), loop: loops });
        source.connect(new GainNode(context, { gain: gains[part] })).connect(edges);
        source.start(when, Math.max(0, onSample(when - origin - start)));
        return source;
      });
    });
    const { start } = chain[0];
    const end = loops ? start + sources[0].buffer.duration : chain.at(-1).end;
    const ends = sources.map((source) => new Promise((resolve) => source.addEventListener("ended", resolve)));
    Promise.all(ends).then(() => {
      level.disconnect();
      if (this.voice?.level === level) this.runOut(end);
    });
    return { clips: this.clips, sources, level, origin, start, end, loops };
  }

  runOut(end) {
    const finished = end > this.total - EDGE;
    Object.assign(this, { voice: null, parked: finished ? 0 : end });
    if (finished) this.pause();
    else this.sound();
  }

  /** Soon, but not before the last fade has ended. */
  nextMoment() {
    const soon = context.currentTime + Math.max(LEAD, 2 * context.baseLatency);
    return onSample(Math.max(soon, this.voice ? this.voice.began + FADE : 0));
  }

  release(time = this.voice && this.nextMoment()) {
    if (!this.voice) return;
    const { sources, level } = this.voice;
    fade(level, 1, 0, time, FADE);
    for (const source of sources) source.stop(time + FADE);
    this.voice = null;
  }

  /** Decode sounds ahead, so that none is slower to start than another. */
  prepare(wavs) {
    wake();
    return Promise.allSettled(wavs.map(decode));
  }

  /** Play a short sound by itself. */
  async audition(wav, gain) {
    wake();
    this.pause();
    const source = new AudioBufferSourceNode(context, { buffer: await decode(wav) });
    source.connect(new GainNode(context, { gain })).connect(context.destination);
    source.start();
  }
}

export const playback = new Playback();

on("recording", () => playback.pause());
