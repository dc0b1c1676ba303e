// Gestures on their way to the server: one request at a time, in order, and none lost to a bad connection.

/** @typedef {[name: string, value: any]} Gesture */

const MOST_AT_ONCE = 64; // as routes.py allows
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 8000;

/** Whether trying again may help: the server was out of reach, busy, or failing. */
export const isPassing = (error) => error.status === 0 || error.status === 429 || error.status >= 500;

export class Outbox {
  /** @type {Gesture[]} */
  waiting = [];
  /** @type {Gesture[]} */
  sent = [];
  working = false;
  #due = false;
  #done = Promise.resolve();
  #wake = () => {};

  /**
   * @param {(gestures: Gesture[]) => Promise<void>} send
   * @param {(error: any) => void} onError
   * @param {() => void} onProgress Runs after each attempt, and when work starts or ends.
   */
  constructor(send, onError, onProgress) {
    this.send = send;
    this.onError = onError;
    this.onProgress = onProgress;
  }

  /** A run of gestures on one control counts as its last, so that a dragged slider builds no backlog. */
  add(name, value) {
    if (this.waiting.at(-1)?.[0] === name) this.waiting.pop();
    this.waiting.push([name, value]);
    this.refresh();
  }

  /** Ask for an answer even without a gesture. */
  refresh() {
    this.#due = true;
    this.#wake();
    if (!this.working) this.#done = this.#run();
  }

  /** The value that a control was last given if no answer has shown it yet, and otherwise `shown`. */
  latest(name, shown) {
    const gesture = [...this.sent, ...this.waiting].findLast(([other]) => other === name);
    return gesture ? gesture[1] : shown;
  }

  /** Resolves when every gesture has been answered. */
  async settled() {
    while (this.working) await this.#done;
  }

  async #run() {
    this.working = true;
    await null; // gestures that are made together go together
    this.onProgress();
    let wait = FIRST_WAIT_MS;
    while (this.#due || this.waiting.length) {
      this.#due = false;
      if (await this.#attempt()) wait = FIRST_WAIT_MS;
      else {
        await this.#pause(wait);
        wait = Math.min(2 * wait, LONGEST_WAIT_MS);
      }
    }
    this.working = false;
    this.onProgress();
  }

  /** False if it has to be made again. */
  async #attempt() {
    this.sent = this.waiting.splice(0, MOST_AT_ONCE);
    try {
      await this.send(this.sent);
      return true;
    } catch (error) {
      this.onError(error);
      if (!isPassing(error)) return true;
      this.waiting.unshift(...this.sent);
      this.#due = true;
      return false;
    } finally {
      this.sent = [];
      this.onProgress();
    }
  }

  #pause(milliseconds) {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, milliseconds);
      this.#wake = () => resolve(clearTimeout(timer));
    });
  }
}
