// The samples that the server has not had yet. When it cannot keep up, the oldest are dropped.

const MOST_SECONDS = 0.4;

export class Backlog {
  /** The place on the audio clock up to which there are samples. */
  end = 0;
  /** Whether some were dropped since the last `take`. */
  #skipped = false;
  /** @type {Float32Array[][]} */
  #blocks = [];
  #length = 0;

  /** @param {number} rate */
  constructor(rate) {
    this.rate = rate;
  }

  /** @param {{at: number, channels: Float32Array[]}} block */
  add({ at, channels }) {
    this.#blocks.push(channels);
    this.#length += channels[0].length;
    this.end = at + channels[0].length;
    while (this.#length > MOST_SECONDS * this.rate) {
      this.#length -= this.#blocks.shift()[0].length;
      this.#skipped = true;
    }
  }

  get isEmpty() {
    return !this.#length;
  }

  /** All of them as interleaved 16-bit numbers, and where they begin. */
  take() {
    const samples = new Int16Array(this.#length * this.#blocks[0].length);
    let place = 0;
    for (const channels of this.#blocks.splice(0))
      for (let index = 0; index < channels[0].length; index++)
        for (const channel of channels)
          samples[place++] = Math.max(-32768, Math.min(32767, Math.round(32768 * channel[index])));
    const taken = { at: this.end - this.#length, samples, skipped: this.#skipped };
    [this.#length, this.#skipped] = [0, false];
    return taken;
  }
}
