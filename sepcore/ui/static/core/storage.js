// The browser's stores. Any of them may be switched off or full, and the page must work all the same.

/** @param {"localStorage" | "sessionStorage"} name */
const textStore = (name) => ({
  /** @param {string} key */
  get(key) {
    try {
      return window[name].getItem(`sepcore-${key}`);
    } catch {
      return null;
    }
  },

  /** @type {(key: string, text: string) => boolean} */
  set(key, text) {
    try {
      window[name].setItem(`sepcore-${key}`, text);
      return true;
    } catch {
      return false;
    }
  },
});

export const inBrowser = textStore("localStorage");
/** It lasts through a reload, and ends with the tab. */
export const inTab = textStore("sessionStorage");

/** @param {number} bytes */
export const randomHex = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

/** Records by their `id`, in IndexedDB. Give it an ArrayBuffer for a file: a private Safari refuses a Blob. */
export class Shelf {
  /** Null where the browser allows no storage. */
  static async open(databaseName, name) {
    try {
      const request = indexedDB.open(databaseName, 1);
      request.onupgradeneeded = () => request.result.createObjectStore(name, { keyPath: "id" });
      await new Promise((resolve, reject) => Object.assign(request, { onsuccess: resolve, onerror: reject }));
      return new Shelf(request.result, name);
    } catch {
      return null;
    }
  }

  /** @param {IDBDatabase} database */
  constructor(database, name) {
    this.database = database;
    this.name = name;
  }

  /** @param {IDBKeyRange} [range] */
  all(range) {
    return this.#use("readonly", (store) => store.getAll(range));
  }

  put(record) {
    return this.#use("readwrite", (store) => store.put(record));
  }

  delete(id) {
    return this.#use("readwrite", (store) => store.delete(id));
  }

  ids() {
    return this.#use("readonly", (store) => store.getAllKeys());
  }

  /** It waits for the transaction, as a full disk shows only there. */
  #use(mode, act) {
    return new Promise((resolve, reject) => {
      const transaction = this.database.transaction(this.name, mode);
      const request = act(transaction.objectStore(this.name));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  }
}
