// How the parts of the page tell each other that something has changed.
const bus = new EventTarget();

/** @param {string} name */
export const emit = (name) => bus.dispatchEvent(new Event(name));

/** @type {(name: string, listener: () => void) => void} */
export const on = (name, listener) => bus.addEventListener(name, listener);
