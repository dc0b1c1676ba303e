// Playback. Every track is placed on one clock, so a change of track or result is a short cross-fade in place.
import { emit, on } from "../core/events.js";

const FADE = 0.012;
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

export function wake() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // or an iPhone's silent switch mutes it
  context ??= new AudioContext();
  context.resume();
  return context;
}

const onSample = (seconds) => Math.round(seconds * context.sampleRate) / context.sampleRate;

const listOf = (one) => [one ?? []].flat();
const same = (a, b) => listOf(a).length === listOf(b).length && listOf(a).every((x, i) => x === listOf(b)[i]);

class Playback {
  /** {wav, gain}: what is heard while playing. A remix has a list of each, which sound together. */
  track = null;
  seconds = 0;
  playing = false;
  looping = true;
  /** The nodes that sound now, and the clock time at which their track began. */
  voice = null;
  parked = 0;
  turn = 0;

  get position() {
    return this.voice ? this.positionAt(Math.max(context.currentTime, this.voice.movesFrom)) : this.parked;
  }

  positionAt(time) {
    const { origin, source } = this.voice;
    const elapsed = Math.max(0, time - origin);
    return source.loop ? elapsed % source.buffer.duration : Math.min(elapsed, source.buffer.duration);
  }

  cue(track, seconds, afresh = false) {
    const changed = afresh || !same(track.wav, this.track?.wav);
    Object.assign(this, { track, seconds });
    if (this.parked >= seconds) this.parked = 0;
    if (changed && this.playing) this.sound();
    else if (same(track.wav, this.voice?.wav)) this.glide();
  }

  /** Bring the sound that plays to the track's gains. */
  glide() {
    this.voice.wav = this.track.wav;
    for (const [part, gain] of listOf(this.track.gain).entries())
      this.voice.gains[part].gain.setTargetAtTime(gain, context.currentTime, FADE / 2);
  }

  play() {
    if (this.playing || !this.track) return;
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
    this.parked = Math.max(0, Math.min(seconds, this.seconds));
    if (this.playing) {
      this.release();
      this.sound();
    }
    emit("playback");
  }

  setLoop(looping) {
    this.looping = looping;
    if (this.playing) this.sound();
    emit("playback");
  }

  /** Fade `track` in where the last one is, and that one out. */
  async sound() {
    const turn = ++this.turn;
    let buffers = listOf(this.track.wav).map(decode);
    // What is decoded starts at once, not after the page has been redrawn.
    if (buffers.some((each) => each instanceof Promise)) buffers = await Promise.all(buffers);
    if (turn !== this.turn) return;
    const { wav, gain } = this.track; // a level may have moved meanwhile
    const sources = buffers.map(
      (buffer) => new AudioBufferSourceNode(context, { buffer, loop: this.looping }),
    );
    const gains = listOf(gain).map((each) => new GainNode(context, { gain: each }));
    const level = new GainNode(context, { gain: 0 });
    for (const [part, each] of sources.entries()) each.connect(gains[part]).connect(level);
    level.connect(context.destination);
    const [source] = sources;
    const began = this.nextMoment();
    const wanted = onSample(this.voice ? this.positionAt(began) : this.parked);
    const offset = wanted < source.buffer.duration ? wanted : 0;
    // The playhead waits for a start, but runs on through a cross-fade.
    const movesFrom = this.voice?.movesFrom ?? began;
    this.release(began);
    level.gain.setValueAtTime(0, began).linearRampToValueAtTime(1, began + FADE);
    for (const each of sources) each.start(began, offset);
    source.addEventListener("ended", () => {
      level.disconnect();
      if (this.voice?.source === source) this.finish();
    });
    this.voice = { wav, source, sources, gains, level, began, movesFrom, origin: began - offset };
    emit("playback");
  }

  finish() {
    Object.assign(this, { voice: null, parked: 0 });
    this.pause();
  }

  /** Soon, but not before the last fade has ended. */
  nextMoment() {
    const soon = context.currentTime + Math.max(LEAD, 2 * context.baseLatency);
    return onSample(Math.max(soon, this.voice ? this.voice.began + FADE : 0));
  }

  release(time = this.voice && this.nextMoment()) {
    if (!this.voice) return;
    const { sources, level } = this.voice;
    level.gain.setValueAtTime(1, time).linearRampToValueAtTime(0, time + FADE);
    for (const source of sources) source.stop(time + FADE);
    this.voice = null;
  }

  /** Decode tracks ahead, so that none is slower to start than another. */
  prepare(tracks) {
    wake();
    return Promise.allSettled(tracks.flatMap(({ wav }) => listOf(wav)).map(decode));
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
