// The visitor's state, and the result that follows from it. The browser holds the state; the server applies
// gestures to it (state/gestures.py), and answers with the new state, the controls and the result.
import { emit, on } from "./events.js";
import { library } from "./library.js";
import { isPassing, Outbox } from "./outbox.js";
import { forget, post, unpack } from "./server.js";
import { inTab } from "./storage.js";
import { takes } from "./takes.js";

/** @typedef {{result: Result | null, pinned: Result | null}} Answer */

/** A state as the server needs it, with this browser's voices. */
const withVoices = (state) => ({
  ...state,
  voices: library.voices.map(({ id, name, kept }) => ({ id, name, kept })),
});

/** Why a result has no finished stems to work on, or undefined if it has. @param {Result | null} result */
export const whyNoStems = (result) =>
  result?.names.length ? result.live?.refusal : "Nothing is separated yet.";

/** The ids of the visitor's files in a state. */
export const filesIn = (state) =>
  Object.values(state.has ?? {})
    .flatMap(({ file, references, estimates }) => [file, ...references, ...estimates])
    .flatMap((file) => (file ? [file.id] : []));

/** @param {Answer | null} answer */
const resultsOf = (answer) => [answer?.result, answer?.pinned].filter(Boolean);

class Lab {
  /** @type {Record<string, any>} What the visitor has and asked for. Only the server's answers change it. */
  state = JSON.parse(inTab.get("work") ?? "{}");
  /** @type {Record<string, any>} Those with an effect, by name and in order. */
  controls = {};
  /** The id of the recording that the controls show. */
  recording = "";
  /** The query string that restores the controls. */
  link = "";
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
  /** @type {Result | null} The pin's result on the same excerpt, if it is of this mixture. */
  pinned = null;
  /** @type {Answer | null} Another excerpt, which the player has fetched to go on with. */
  spare = null;
  /** @type {(answer: Answer) => any} The player decodes what will be heard, so that the sound comes first. */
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

  /** Resolves once every gesture has been answered with stems. */
  async separated() {
    await this.outbox.settled();
    const reason = whyNoStems(this.stale ? null : this.result);
    if (reason) throw new Error(`${reason} ${this.notice?.text ?? ""}`.trim());
  }

  /** A field of a recording's holding, with any gesture on it that is under way. Undefined for its default. */
  held(recording, field) {
    return this.outbox.latest(`${recording}/${field}`, this.state.has?.[recording]?.[field]);
  }

  /** Set a field of a recording's holding. */
  hold(recording, field, value) {
    this.outbox.add(`${recording}/${field}`, value);
  }

  /** Choose a file under "upload" or "record". A live take brings what is known of it, unless it is open already. */
  openFile(origin, file) {
    this.hold(origin, "file", file);
    if (this.state.has?.[file.id]) return;
    for (const [field, value] of Object.entries(takes.holdingOf(file.id))) this.hold(file.id, field, value);
  }

  /**
   * The answer for another excerpt of the recording on screen. The state stays as it is.
   * @param {number} start
   * @param {number} [seconds] For a short one.
   */
  peek(start, seconds) {
    return this.#fetch([[`${this.recording}/start`, start]], seconds);
  }

  /** Only the sounds and pictures that are in use are held, so memory does not grow with a recording's length. */
  async #fetch(gestures, seconds) {
    const held = new Map();
    for (const { tracks } of [this, this.spare].flatMap(resultsOf))
      for (const track of tracks) held.set(track.sound, track.wav).set(track.picture, track.bitmap);
    const state = withVoices(this.state);
    const response = await post("show", { state, gestures, seconds, have: [...held.keys()] });
    const { message, files } = await unpack(response);
    for (const [key, bytes] of files)
      held.set(key, key.endsWith(".bmp") ? createImageBitmap(new Blob([bytes])) : bytes);
    const open = async (track) => {
      track.wav = held.get(track.sound);
      track.bitmap = await held.get(track.picture);
    };
    const opening = resultsOf(message).flatMap((result) => {
      result.request = {
        state: { ...message.state, voices: state.voices },
        pinned: result === message.pinned,
      };
      return result.tracks.map(open);
    });
    await Promise.all([...opening, message.result && this.prepareSound(message)]);
    return message;
  }

  async #exchange(gestures) {
    await this.#opened;
    const { result, pinned, ...answer } = await this.#fetch(gestures);
    const earlier = filesIn(this.state);
    Object.assign(this, answer, { stale: !result }, result && { result, pinned });
    inTab.set("work", JSON.stringify(this.state));
    // Whatever leaves the state leaves the server too. Failing that, it expires.
    const deleted = earlier.filter((id) => !filesIn(this.state).includes(id));
    if (deleted.length) forget(deleted).catch(() => {});
    if (result) emit("result");
    emit("answer");
  }

  #fail(error) {
    const again = isPassing(error) ? " Trying again…" : "";
    this.notice = { kind: error.status === 503 ? "busy" : "error", text: error.message + again };
    if (again) this.stale = true;
  }
}

export const lab = new Lab();
