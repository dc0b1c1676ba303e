// The visitor's state, and the result that follows from it. The browser holds the state; the server applies
// gestures to it (state/gestures.py), and answers with the new state, the controls and the result.
import { emit, on } from "./events.js";
import { library } from "./library.js";
import { isPassing, Outbox } from "./outbox.js";
import { forget, post, unpack } from "./server.js";
import { inTab } from "./storage.js";
import { takes } from "./takes.js";

/** @typedef {Record<string, any>} Result As lab/results.py makes it, with the `state` that it came from. */

/** Sounds (WAV bytes) and pictures (bitmaps) by key. Only those of the current and pinned results are kept. */
const files = new Map();

/** A state as the server needs it, with this browser's voices. */
const withVoices = (state) => ({
  ...state,
  voices: library.voices.map(({ id, name, kept }) => ({ id, name, kept })),
});

/** The ids of the visitor's files in a state. */
export const filesIn = (state) =>
  Object.values(state.has ?? {})
    .flatMap(({ file, references, estimates }) => [file, ...references, ...estimates])
    .flatMap((file) => (file ? [file.id] : []));

/** `alongside` gets the result while its pictures are being opened. */
async function fetchAnswer(state, gestures, alongside = (_result) => {}) {
  const held = new Map(files);
  const { message, files: fresh } = await unpack(
    await post("show", { state, gestures, have: [...held.keys()] }),
  );
  const { result } = message;
  if (!result) return message;
  for (const [key, bytes] of fresh)
    held.set(key, key.endsWith(".bmp") ? createImageBitmap(new Blob([bytes])) : bytes);
  Object.assign(result, { state: { ...message.state, voices: state.voices }, strokes: message.strokes });
  const open = async (track) => {
    track.wav = held.get(track.sound);
    track.bitmap = await held.get(track.picture);
  };
  await Promise.all([...result.tracks.map(open), alongside(result)]);
  return message;
}

class Lab {
  /** @type {Record<string, any>} What the visitor has and asked for. Only the server's answers change it. */
  state = JSON.parse(inTab.get("state") ?? "{}");
  /** @type {Record<string, any>} Those with an effect, by name and in order. */
  controls = {};
  /** The painting of the mixture on screen. */
  strokes = [];
  /** The query string that restores the settings and, if `linkHasMixture`, the mixture. */
  link = "";
  linkHasMixture = true;
  /** Whether the screen still shows the step of the lesson in `state`. */
  onStep = false;
  /** @type {string[]} How the result differs from what was asked for. */
  differences = [];
  /** @type {string | null} A long recording that a job has to read before there can be stems. */
  unprepared = null;
  /** @type {{kind: "error" | "busy" | "prompt", text: string} | null} */
  notice = null;
  /** @type {Result | null} */
  result = null;
  /** Whether `result` is of an earlier state than the controls show. */
  stale = false;
  /** @type {Result | null} It stays until it is unpinned, whatever mixture is on screen. */
  pin = null;
  /** @type {number[] | null} For each stem of `result`, the same source's place in `pin`, if they can be compared. */
  pinPermutation = null;
  /** @type {(result: Result) => any} The player decodes what will be heard, so that the sound comes first. */
  prepareSound = () => {};

  outbox = new Outbox(
    (gestures) => this.#exchange(gestures),
    (error) => this.#fail(error),
    () => emit("status"),
  );
  #opened = Promise.allSettled([library.open(), takes.open()]);

  /** @param {string | null} link */
  start(link) {
    if (link === null) this.outbox.refresh();
    else this.act({ link });
    this.#opened.then(() => on("voices", () => this.outbox.refresh()));
  }

  /** @param {Record<string, any>} gestures In order, by the names that state/gestures.py knows. */
  act(gestures) {
    for (const [name, value] of Object.entries(gestures)) this.outbox.add(name, value);
  }

  get working() {
    return this.outbox.working;
  }

  /** The pinned result, if it can be compared with the current one. */
  get pinned() {
    return this.pinPermutation && this.pin;
  }

  /** The result that the controls show, once they have all been answered. Start every download and job with this. */
  async current() {
    await this.outbox.settled();
    if (this.stale || !this.result?.names.length)
      throw new Error(`Nothing is separated yet. ${this.notice?.text ?? ""}`);
    return this.result;
  }

  /** A field of a mixture that the visitor has, with any gesture on it that is under way. */
  held(origin, field) {
    return this.outbox.latest(`${origin}.${field}`, this.state.has?.[origin][field]);
  }

  /** @param {Result | null} result */
  setPin(result) {
    const earlier = filesIn(this.pin?.state ?? {});
    this.pin = result;
    this.pinPermutation = result?.names.map((_, place) => place) ?? null;
    this.#forgetUnused(earlier);
    emit("result");
  }

  async #exchange(gestures) {
    await this.#opened;
    const { result, ...answer } = await fetchAnswer(withVoices(this.state), gestures, this.prepareSound);
    const earlier = filesIn(this.state);
    const pin = this.pin;
    const paired = result && (await this.#pair(pin, result).catch(() => [pin, null]));
    Object.assign(this, answer, { stale: !result });
    inTab.set("state", JSON.stringify(this.state));
    if (result) {
      this.result = result;
      if (this.pin === pin) [this.pin, this.pinPermutation] = paired;
      else this.outbox.refresh(); // it was pinned meanwhile
    }
    if (this.pin?.file && !filesIn(this.state).includes(this.pin.file)) this.setPin(null);
    this.#forgetUnused(earlier);
    files.clear();
    for (const track of [...(this.result?.tracks ?? []), ...(this.pin?.tracks ?? [])])
      files.set(track.sound, track.wav).set(track.picture, track.bitmap);
    emit("answer");
    if (result) emit("result");
  }

  /** The pin in the result's view, and its permutation. */
  async #pair(pin, result) {
    if (pin?.mixture !== result.mixture || pin.names.length !== result.names.length) return [pin, null];
    const inView =
      pin.view === result.view ? pin : (await fetchAnswer(pin.state, [["show", result.view]])).result;
    if (pin.key === result.key) return [inView ?? pin, pin.names.map((_, place) => place)];
    const { permutation } = await (await post("pair", { state: result.state, pinned: pin.state })).json();
    return [inView ?? pin, permutation];
  }

  /** Whatever leaves the state leaves the server too. */
  #forgetUnused(ids) {
    const used = [...filesIn(this.state), ...filesIn(this.pin?.state ?? {})];
    const unused = ids.filter((id) => !used.includes(id));
    if (unused.length) forget(unused).catch(() => {}); // failing that, they expire
  }

  #fail(error) {
    const again = isPassing(error) ? " Trying again…" : "";
    this.notice = { kind: error.status === 503 ? "busy" : "error", text: error.message + again };
    if (again) this.stale = true;
  }
}

export const lab = new Lab();
