// An A/B/X test: X is secretly A or B, and the listener says which.

export const TRIALS = 8;

/**
 * The chance of at least `right` correct answers by guessing.
 * @param {number} right
 */
export function luck(right) {
  let [ways, total] = [1, 0];
  for (let count = 0; count <= TRIALS; count++) {
    if (count >= right) total += ways;
    ways = (ways * (TRIALS - count)) / (count + 1);
  }
  return total / 2 ** TRIALS;
}

export class BlindRound {
  trial = 0;
  right = 0;
  /** @type {"A" | "B" | "X"} */
  heard = "A";
  /** An answer counts only once X has been heard, so a double click cannot answer two trials. */
  canAnswer = false;
  #x = "A";

  constructor(random = Math.random) {
    this.random = random;
    this.#next();
  }

  get over() {
    return this.trial > TRIALS;
  }

  /** Which of A and B is to sound. */
  get sounding() {
    return this.heard === "X" ? this.#x : this.heard;
  }

  /** @param {"A" | "B" | "X"} letter */
  hear(letter) {
    this.heard = letter;
    if (letter === "X") this.canAnswer = !this.over;
  }

  /** @param {string} letter */
  answer(letter) {
    if (!this.canAnswer) return;
    if (letter === this.#x) this.right++;
    this.#next();
  }

  /** Each trial starts on A, so that the moment of switching gives nothing away. */
  #next() {
    this.#x = this.random() < 0.5 ? "A" : "B";
    Object.assign(this, { trial: this.trial + 1, heard: "A", canAnswer: false });
  }
}
