// From Start to Stop: a scene's sounds go to the server, and its stems come back. features/live.py is the other end.
import { emit } from "../core/events.js";
import { lab } from "../core/lab.js";
import { AT_LIMIT, closeMicrophone } from "../core/microphone.js";
import { post, unpack } from "../core/server.js";
import { randomHex } from "../core/storage.js";
import { Tape } from "../core/tape.js";
import { shown } from "../player/shown.js";
import { Backlog } from "./backlog.js";
import { duplex } from "./duplex.js";
import { scroll, subjectOf } from "./scroll.js";

const RECORDED_RATE = 16_000; // of the bundled sounds
const BESIDE_A_MICROPHONE_DB = -6; // since one is quieter than the bundled sounds
const PATIENCE_MS = 5000;
const RETRY_MS = 500;
const NOTICE_MS = 3000;
const SKIPS = "The connection or the server is too slow, so this skips ahead.";

/** The part of a state that its live result depends on, which keeps each request small. */
const stateOf = ({ request: { state }, recording }) => ({
  ...state,
  has: state.has[recording] ? { [recording]: state.has[recording] } : {},
  pin: null,
});

export class Session {
  name = randomHex(12);
  /** The seconds by which the stems lag, once there are any. */
  lag = null;
  /** What the visitor should know of a fault that it is working around. */
  trouble = "";
  /** With a microphone: the mixture, and then its true sources if there are several. @type {Tape[]} */
  tapes = [];
  over = false;
  #next = 0;
  #answered = false;
  #sending = false;
  #troubleUntil = 0;

  /**
   * @param {Result} result
   * @param {MediaStream | null} microphone
   * @param {{audible: boolean, stop: (why: string) => void}} owner
   */
  constructor(result, microphone, owner) {
    this.result = result;
    this.microphone = microphone;
    this.owner = owner;
    this.context = new AudioContext(microphone ? {} : { sampleRate: RECORDED_RATE });
    this.backlog = new Backlog(this.context.sampleRate);
  }

  async open() {
    const { context, microphone } = this;
    const played = await Promise.all(this.result.live.played.map((name) => this.#loop(name)));
    if (played.length) {
      this.lastLevel = new GainNode(context, { gain: 0 });
      played.push(played.pop().connect(this.lastLevel));
    }
    this.follow(this.result);
    const parts = [...(microphone ? [context.createMediaStreamSource(microphone)] : []), ...played];
    const tapes = microphone ? 1 + (parts.length > 1 ? parts.length : 0) : 0;
    this.tapes = Array.from({ length: tapes }, () => new Tape(context.sampleRate));
    const onLag = (lag) => Object.assign(this, { lag });
    this.play = await duplex(context, parts, (block) => this.over || this.#take(block), onLag);
  }

  async #loop(name) {
    const { message, files } = await unpack(await post("live/sound", { name }));
    const buffer = await this.context.decodeAudioData(files.get("sound"));
    const source = new AudioBufferSourceNode(this.context, { buffer, loop: true });
    source.start();
    return source.connect(new GainNode(this.context, { gain: message.gain }));
  }

  /** Go on with another result of the same scene. */
  follow(result) {
    this.result = result;
    const decibels = (this.microphone ? BESIDE_A_MICROPHONE_DB : 0) - lab.controls.ratio_db?.value;
    this.lastLevel?.gain.setTargetAtTime(10 ** (decibels / 20), this.context.currentTime, 0.01);
  }

  #take(block) {
    const { channels } = block;
    const mixture = channels.reduce((sum, channel) => sum.map((value, index) => value + channel[index]));
    if (!this.tapes.every((tape, place) => tape.add(place ? channels[place - 1] : mixture)))
      return this.owner.stop(AT_LIMIT);
    this.backlog.add(block);
    this.#send();
  }

  /** One request at a time, as soon as the server has enough for its next step. */
  async #send() {
    if (this.#sending || this.over || this.backlog.isEmpty || this.backlog.end < this.#next) return;
    this.#sending = true;
    try {
      await this.#exchange();
      this.#answered = true;
    } catch (error) {
      if (this.over) return;
      if (!this.#answered) return this.owner.stop(error.message);
      this.#report(error.name === "TimeoutError" ? SKIPS : error.message);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#sending = false;
    this.#send();
  }

  async #exchange() {
    const [{ result, name }, rate] = [this, this.context.sampleRate];
    const { at, samples, skipped } = this.backlog.take();
    if (skipped && this.#answered) this.#report(SKIPS);
    const gains = this.owner.audible ? shown.gainsIn(result) : [];
    const body = { name, rate, at, gains, state: stateOf(result) };
    this.request = post("live", body, AbortSignal.timeout(PATIENCE_MS), samples);
    const { message, files } = await unpack(await this.request);
    if (this.over) return;
    this.#next = message.next;
    // The sound first, as it cannot wait.
    const sound = this.owner.audible && files.get("sound");
    files.delete("sound");
    if (sound) {
      const piece = Float32Array.from(new Int16Array(sound), (value) => value / 32768);
      this.play({ at: message.at, samples: piece });
    } else if (files.size) this.lag = this.context.currentTime - message.at / rate;
    const bitmaps = await Promise.all([...files.values()].map((bmp) => createImageBitmap(new Blob([bmp]))));
    if (subjectOf(result) === subjectOf(this.result)) scroll(result, bitmaps);
    if (performance.now() > this.#troubleUntil) this.trouble = "";
    emit("live");
    if (!message.scores) return;
    result.scores = message.scores;
    emit("scores");
  }

  #report(trouble) {
    this.trouble = trouble + (this.tapes.length ? " Your recording misses nothing." : "");
    this.lag = null;
    this.#troubleUntil = performance.now() + NOTICE_MS;
    emit("live");
  }

  async close() {
    this.over = true;
    closeMicrophone(this.microphone);
    this.context.close();
    // After the last request, which would take the seat again. Failing this, the seat expires.
    await Promise.allSettled([this.request]);
    await post("live/stop", { name: this.name }).catch(() => {});
  }
}
