// One channel as it is being recorded.

const WAV_HEADER = 44;
const BLOCKS_A_BLOB = 1024; // the browser keeps a blob outside the page's memory

export class Tape {
  samples = 0;
  #blobs = [];
  #blocks = [];

  /** @param {number} rate */
  constructor(rate) {
    this.rate = rate;
  }

  get seconds() {
    return this.samples / this.rate;
  }

  /** Add samples. False if they would take it past the server's limits. @param {Float32Array} block */
  add(block) {
    const { seconds, bytes } = window.sepcorePage.limits;
    if (this.samples + block.length > Math.min(seconds * this.rate, (bytes - WAV_HEADER) / 4)) return false;
    this.samples += block.length;
    if (this.#blocks.push(block) === BLOCKS_A_BLOB) this.#blobs.push(new Blob(this.#blocks.splice(0)));
    return true;
  }

  wav() {
    const [bytes, format, floatMono, frameAndBits] = [4 * this.samples, 16, 3 | (1 << 16), 4 | (32 << 16)];
    const numbers = (...values) => new Uint32Array(values);
    /** @type {BlobPart[]} */
    const header = ["RIFF", numbers(WAV_HEADER - 8 + bytes), "WAVEfmt "];
    header.push(numbers(format, floatMono, this.rate, 4 * this.rate, frameAndBits), "data", numbers(bytes));
    return new Blob([...header, ...this.#blobs, ...this.#blocks]);
  }
}
