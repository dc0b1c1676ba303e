// What was recorded in this tab. A take cannot be made again, so it is stored before anything else is tried.
// It is too large for the tab's own storage. So it lies in the browser's, encrypted with a key that only the
// tab holds: it survives a reload, and is unreadable once the tab is closed.
import { emit } from "./events.js";
import { inTab, randomHex, Shelf } from "./storage.js";

/**
 * @typedef {object} Take
 * @property {string} id The tab's id, the time, and a random part.
 * @property {"mixture" | "voice" | "source"} purpose
 * @property {number} seconds
 * @property {string} [parent] The id of the take whose true source it is.
 * @property {object} [holding] What is known of it, as the fields of a recording's holding.
 * @property {File} file
 * @property {boolean} stored Whether it would survive a reload.
 */

const ABANDONED_MS = 7 * 24 * 3600 * 1000;

const secret = inTab.get("takes") ?? randomHex(48);
const remembered = inTab.set("takes", secret);
const tab = secret.slice(64);

/** @type {Shelf | null} */
let shelf = null;
/** @type {CryptoKey} */
let key;
let storing = 0;

/** As the server names a file. */
async function fileId(bytes) {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 16);
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function unsealed({ iv, sealed, name, ...take }) {
  const bytes = await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, sealed);
  return { ...take, file: new File([bytes], name, { type: "audio/wav" }), stored: true };
}

export const takes = {
  /** @type {(Take & {fileId: string})[]} */
  all: [],

  async open() {
    if (!isSecureContext) return; // where there is no microphone either
    const bytes = Uint8Array.from(secret.slice(0, 64).match(/../g), (pair) => Number.parseInt(pair, 16));
    key = await crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
    shelf = remembered ? await Shelf.open("sepcore-takes", "takes") : null;
    if (!shelf) return;
    for (const id of await shelf.ids()) {
      const [owner, time] = id.split(" ");
      if (owner !== tab && Date.now() - Number(time) > ABANDONED_MS) await shelf.delete(id);
    }
    this.all = await Promise.all((await shelf.all(IDBKeyRange.bound(`${tab} `, `${tab}!`))).map(unsealed));
    emit("takes");
  },

  /** @type {(purpose: Take["purpose"], wav: Blob, seconds: number, holding?: object) => Promise<Take>} */
  add(purpose, wav, seconds, holding) {
    const number = 1 + Math.max(0, ...takes.all.map(({ file }) => Number(file.name.match(/\d+/))));
    return takes.store(`recording-${number}`, wav, { purpose, seconds, holding });
  },

  /** Keep one of a take's true sources, for as long as the take. */
  attach: ({ id, seconds }, name, wav) => takes.store(name, wav, { purpose: "source", seconds, parent: id }),

  /** The fields that a take's recording starts with. The server asks for the true sources when it needs them. */
  holdingOf(id) {
    const take = this.all.find((each) => each.fileId === id && each.holding);
    if (!take) return {};
    const sources = this.all.filter(({ parent }) => parent === take.id);
    return {
      ...take.holding,
      references: sources.map(({ fileId, file }) => ({ id: fileId, name: file.name })),
    };
  },

  async store(name, wav, about) {
    storing++;
    const file = new File([wav], `${name}.wav`, { type: "audio/wav" });
    const bytes = await file.arrayBuffer();
    const facts = { ...about, id: `${tab} ${Date.now()} ${randomHex(4)}`, fileId: await fileId(bytes) };
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, bytes);
    const stored = await shelf?.put({ ...facts, name: file.name, iv, sealed }).catch(() => null);
    const take = { ...facts, file, stored: Boolean(stored) };
    takes.all = [...takes.all, take];
    storing--;
    emit("takes");
    return take;
  },

  /** @param {Take} take */
  async remove(take) {
    const gone = this.all.filter(({ id, parent }) => [id, parent].includes(take.id));
    for (const { id } of gone) await shelf?.delete(id);
    this.all = this.all.filter((each) => !gone.includes(each));
    emit("takes");
  },

  /** @param {string} id */
  copyOf(id) {
    const take = this.all.find((each) => each.fileId === id);
    return take ? { kind: "audio", file: take.file } : null;
  },
};

addEventListener("beforeunload", (event) => {
  if (storing || takes.all.some(({ stored }) => !stored)) event.preventDefault();
});
