// Pieces of sound arrive at uneven times. This plays them evenly, as soon after they were spoken as is safe.

const MARGIN_SECONDS = 0.015;
const CALM_SECONDS = 3; // without a late piece, after which the lag shrinks again
const SLACK_SECONDS = 0.04; // less than this is not worth a jump
const SPLICE_SECONDS = 0.004;

export class JitterBuffer {
  /** The samples by which the output lags behind the audio clock. */
  lag = 0;
  /** @type {{at: number, samples: Float32Array}[]} */
  #pieces = [];
  #slowest = 0;
  #since = 0;
  #following = null;
  #last = 0;
  #offset = 0;

  /** @param {number} rate */
  constructor(rate) {
    this.rate = rate;
    this.decay = Math.exp(-1 / (SPLICE_SECONDS * rate));
  }

  /** Take the samples that were spoken `at` that place on the clock, which now stands at `now`. */
  add(piece, now) {
    const [age, margin] = [now - piece.at, Math.round(MARGIN_SECONDS * this.rate)];
    this.#slowest = Math.max(this.#slowest, age);
    if (age > this.lag) this.lag = age + margin;
    if (now - this.#since > CALM_SECONDS * this.rate) {
      if (this.lag - this.#slowest > margin + SLACK_SECONDS * this.rate) this.lag = this.#slowest + margin;
      [this.#since, this.#slowest] = [now, 0];
    }
    this.#pieces.push(piece);
  }

  /** Fill the block that begins at `now`. Across a gap or a jump the wave glides, so that it does not click. */
  read(block, now) {
    for (let index = 0; index < block.length; index++) {
      const place = now + index - this.lag;
      while (this.#pieces.length && this.#pieces[0].at + this.#pieces[0].samples.length <= place)
        this.#pieces.shift();
      const piece = this.#pieces[0];
      const sounds = piece && piece.at <= place;
      const value = sounds ? piece.samples[place - piece.at] : 0;
      const isJump = (sounds ? place : null) !== this.#following;
      this.#offset = isJump ? this.#last - value : this.#offset * this.decay;
      this.#following = sounds ? place + 1 : null;
      this.#last = block[index] = value + this.#offset;
    }
  }
}
