// The visitor's trained voices. They live in this browser; the server only borrows them.
import { emit } from "./events.js";
import { Shelf } from "./storage.js";

/**
 * @typedef {object} Voice
 * @property {string} id
 * @property {string} name
 * @property {number} seconds
 * @property {number[]} sizes
 * @property {number} [added]
 * @property {Blob | ArrayBuffer} file
 * @property {string} [kept] The id of the audio that training left aside.
 * @property {Blob | ArrayBuffer} [keptFile]
 */

/** @type {Shelf | null} */
let shelf = null;

export const library = {
  /** @type {Voice[]} */
  voices: [],
  /** False once the browser has refused storage, so that voices last only until a reload. */
  lasting: true,

  async open() {
    shelf = await Shelf.open("sepcore", "voices");
    const stored = await shelf?.all().catch(() => null);
    this.lasting = Boolean(stored);
    this.voices = (stored ?? []).sort((a, b) => a.added - b.added);
    emit("voices");
  },

  /** @param {Voice} voice */
  async add(voice) {
    const entry = { ...voice, added: Date.now() };
    await shelf?.put(entry).catch(() => {
      this.lasting = false;
    });
    // Or Safari would delete them after a week without a visit.
    navigator.storage?.persist?.().catch(() => {});
    this.voices = [...this.voices.filter(({ id }) => id !== voice.id), entry];
    emit("voices");
  },

  /** @param {Voice} voice */
  async remove(voice) {
    await shelf?.delete(voice.id);
    this.voices = this.voices.filter(({ id }) => id !== voice.id);
    emit("voices");
  },

  /** @param {string} id */
  copyOf(id) {
    for (const { id: own, kept, file, keptFile } of this.voices) {
      if (own === id) return { kind: "voice", file: new File([file], "voice.npz") };
      if (kept === id) return { kind: "audio", file: new File([keptFile], "kept.wav") };
    }
    return null;
  },
};
