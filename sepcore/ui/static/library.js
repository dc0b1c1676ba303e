// The visitor's trained voices. They live in this browser; the server only borrows them.
import { emit } from "./dom.js";

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

let database = null;
const shelf = (mode) => database.transaction("voices", mode).objectStore("voices");

export const library = {
  /** Each has id, name, seconds, sizes, added and file; one trained here also has kept and keptFile. */
  voices: [],

  /** False where the browser allows no storage, so that voices last only until a reload. */
  get lasting() {
    return database !== null;
  },

  async open() {
    try {
      const request = indexedDB.open("sepcore", 1);
      request.onupgradeneeded = () => request.result.createObjectStore("voices", { keyPath: "id" });
      database = await settled(request);
      this.voices = (await settled(shelf().getAll())).sort((a, b) => a.added - b.added);
    } catch {
      database = null;
    }
    emit("voices");
  },

  async add(voice) {
    const entry = { ...voice, added: Date.now() };
    if (database) await settled(shelf("readwrite").put(entry));
    this.voices = [...this.voices.filter(({ id }) => id !== voice.id), entry];
    emit("voices");
  },

  async remove(voice) {
    if (database) await settled(shelf("readwrite").delete(voice.id));
    this.voices = this.voices.filter(({ id }) => id !== voice.id);
    emit("voices");
  },

  copyOf(id) {
    for (const voice of this.voices) {
      if (voice.id === id) return { kind: "voice", file: voice.file };
      if (voice.kept === id) return { kind: "audio", file: voice.keptFile };
    }
    return null;
  },
};
