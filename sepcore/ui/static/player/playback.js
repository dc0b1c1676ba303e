// Playback. Every track is placed on one clock, so a change of track or result is a short cross-fade in place.
import { emit, on } from "../core/events.js";

const FADE = 0.012;
const LEAD = 0.03; // time for the audio thread to receive what is scheduled
const EDGE = 0.003;

let context = null;
const decoded = new WeakMap();

function decode(wav) {
  if (!decoded.has(wav)) decoded.set(wav, context.decodeAudioData(wav.slice(0)).then(softenEdges));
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

class Playback {
  /** {wav, gain}: what is heard while playing. */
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
    const changed = track.wav !== this.track?.wav || track.gain !== this.track.gain;
    Object.assign(this, { track, seconds });
    if (this.parked >= seconds) this.parked = 0;
    if ((changed || afresh) && this.playing) this.sound();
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
    const { wav, gain } = this.track;
    const buffer = await decode(wav);
    if (turn !== this.turn) return;
    const source = new AudioBufferSourceNode(context, { buffer, loop: this.looping });
    const level = new GainNode(context, { gain: 0 });
    source.connect(level).connect(context.destination);
    const began = this.nextMoment();
    const wanted = onSample(this.voice ? this.positionAt(began) : this.parked);
    const offset = wanted < buffer.duration ? wanted : 0;
    // The playhead waits for a start, but runs on through a cross-fade.
    const movesFrom = this.voice?.movesFrom ?? began;
    this.release(began);
    level.gain.setValueAtTime(0, began).linearRampToValueAtTime(gain, began + FADE);
    source.start(began, offset);
    source.addEventListener("ended", () => {
      level.disconnect();
      if (this.voice?.source === source) this.finish();
    });
    this.voice = { wav, source, level, gain, began, movesFrom, origin: began - offset };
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
    const { source, level, gain } = this.voice;
    level.gain.setValueAtTime(gain, time).linearRampToValueAtTime(0, time + FADE);
    source.stop(time + FADE);
    this.voice = null;
  }

  /** Decode tracks ahead, so that none is slower to start than another. */
  prepare(tracks) {
    wake();
    for (const { wav } of tracks) decode(wav);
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
