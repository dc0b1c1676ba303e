// Pieces of sound arrive at uneven times. This plays them evenly, as soon after they were spoken as is safe.
import { clamp } from "../core/numbers.js";

const MARGIN_SECONDS = 0.015;
const CALM_SECONDS = 3; // without a late piece, after which the lag shrinks again
const SLACK_SECONDS = 0.04; // less than this is not worth a jump
const FADE_SECONDS = 0.004;

export class JitterBuffer {
  /** The samples by which the output lags behind the audio clock. */
  lag = 0;
  /** @type {{at: number, samples: Float32Array}[]} */
  #pieces = [];
  #slowest = 0;
  #since = 0;
  /** @type {{lag: number, gain: number}[]} The places that sound, of which all but the last are fading out. */
  #heads = [];

  /** @param {number} rate */
  constructor(rate) {
    this.rate = rate;
    this.fade = Math.round(FADE_SECONDS * rate);
  }

  /** Take the samples that were spoken `at` that place on the clock, which now stands at `now`. */
  add(piece, now) {
    const [age, margin] = [now + this.fade - piece.at, Math.round(MARGIN_SECONDS * this.rate)];
    this.#slowest = Math.max(this.#slowest, age);
    if (age > this.lag) this.lag = age + margin;
    if (now - this.#since > CALM_SECONDS * this.rate) {
      if (this.lag - this.#slowest > margin + SLACK_SECONDS * this.rate) this.lag = this.#slowest + margin;
      [this.#since, this.#slowest] = [now, 0];
    }
    this.#pieces.push(piece);
  }

  /** Fill the block that begins at `now`. The sound fades out before a gap, and fades over at a jump. */
  read(block, now) {
    if (this.#heads.at(-1)?.lag !== this.lag) this.#heads.push({ lag: this.lag, gain: 0 });
    block.fill(0);
    for (const head of this.#heads) {
      for (let index = 0; index < block.length; index++) {
        const place = now + index - head.lag;
        const value = this.#sampleAt(place);
        const goesOn = head === this.#heads.at(-1) && this.#sampleAt(place + this.fade) !== undefined;
        head.gain = value === undefined ? 0 : clamp(head.gain + (goesOn ? 1 : -1) / this.fade, 0, 1);
        block[index] += head.gain * (value ?? 0);
      }
    }
    this.#heads = this.#heads.filter((head) => head.gain > 0);
    const oldest = now - Math.max(this.lag, ...this.#heads.map(({ lag }) => lag));
    this.#pieces = this.#pieces.filter(({ at, samples }) => at + samples.length > oldest);
  }

  #sampleAt(place) {
    for (const { at, samples } of this.#pieces)
      if (at <= place && place < at + samples.length) return samples[place - at];
  }
}
