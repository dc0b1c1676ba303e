// The state of the lab. The browser holds the set-up; the server applies changes to it and answers with a result.
import { emit } from "./dom.js";
import { library } from "./library.js";
import { post, unpack } from "./server.js";

const BUSY = 503;
const RETRY_MS = 1000;

/** Sounds (WAV bytes) and pictures (bitmaps) by key. Only those of the current and pinned results are kept. */
const files = new Map();

async function fetchResult(setup, changes) {
  const held = new Map(files);
  const body = { setup, changes: [...changes], have: [...held.keys()] };
  const { message, files: fresh } = await unpack(await post("show", body));
  const open = async ([key, bytes]) =>
    held.set(key, key.endsWith(".png") ? await createImageBitmap(new Blob([bytes])) : bytes);
  await Promise.all([...fresh].map(open));
  if (message.result) {
    message.result.setup = message.setup;
    for (const track of message.result.tracks) {
      track.wav = held.get(track.sound);
      track.bitmap = held.get(track.picture);
    }
  }
  return message;
}

export const lab = {
  setup: {},
  /** The query string that restores `setup`. */
  link: "",
  /** Each control's value, choices and visibility. */
  form: {},
  result: null,
  pinned: null,
  /** {kind: "error" | "busy" | "prompt", text}, or null. */
  notice: null,
  working: false,
  /** Whether `result` is of an earlier set-up than the controls show. */
  stale: false,
  /** Changes not yet sent. Only a control's last value waits here, so a dragged slider builds no backlog. */
  changes: new Map(),
  /** Changes that the server has yet to answer. */
  sent: new Map(),
  restart: null,
  started: false,

  async start() {
    await library.open();
    this.started = true;
    this.load(Object.fromEntries(new URLSearchParams(location.search)));
  },

  /** The set-up as the server needs it, with this browser's voices. */
  full(setup = this.setup) {
    return { ...setup, voices: library.voices.map(({ id, name, kept }) => ({ id, name, kept })) };
  },

  change(changes) {
    for (const [name, value] of Object.entries(changes)) {
      this.changes.delete(name); // so that the order of the changes is the order of the gestures
      this.changes.set(name, value);
    }
    this.run();
  },

  /** The value that a control was last given, if no answer has shown it yet. */
  pending(name) {
    return this.changes.get(name) ?? this.sent.get(name);
  },

  /** Start again from a whole set-up: a link's, a lesson's or an experiment's. */
  load(setup) {
    this.changes.clear();
    // A recording cannot be made again, so it stays within reach.
    const { upload, recording } = this.setup;
    this.restart = { ...setup, upload: setup.upload ?? upload, recording: setup.recording ?? recording };
    this.run();
  },

  async run() {
    if (this.working || !this.started) return;
    this.working = true;
    emit("status");
    while (this.restart || this.changes.size) await this.exchange();
    this.working = false;
    emit("status");
  },

  async exchange() {
    const { restart, changes } = this;
    Object.assign(this, { restart: null, changes: new Map(), sent: changes });
    try {
      const answer = await fetchResult(this.full(restart ?? this.setup), changes);
      if (this.restart) return;
      Object.assign(this, {
        setup: answer.setup,
        link: answer.link,
        form: answer.form,
        notice: answer.notice,
      });
      this.stale = !answer.result;
      if (answer.result) await this.accept(answer.result);
    } catch (error) {
      this.notice = { kind: error.status === BUSY ? "busy" : "error", text: error.message };
      if (error.status === BUSY) {
        emit("status");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        if (!this.restart) Object.assign(this, { restart, changes: new Map([...changes, ...this.changes]) });
      } else if (!this.result && restart && Object.values(restart).some(Boolean)) {
        // A broken link still opens the lab.
        this.restart = {};
        await this.exchange();
        this.notice = { kind: "error", text: `This link could not be restored. ${error.message}` };
      }
    }
    this.sent = new Map();
    emit("form");
    emit("status");
  },

  async accept(result) {
    if (this.pinned?.mixture !== result.mixture || this.pinned.names.length !== result.names.length)
      this.pinned = null;
    if (this.pinned && this.pinned.view !== result.view) {
      this.pinned = (await fetchResult(this.full(this.pinned.setup), [["show", result.view]])).result;
    }
    this.result = result;
    files.clear();
    for (const track of [...result.tracks, ...(this.pinned?.tracks ?? [])]) {
      files.set(track.sound, track.wav).set(track.picture, track.bitmap);
    }
    emit("result");
  },

  pin(result) {
    this.pinned = result;
    emit("result");
  },
};
