// The player's transport while a live scene is on screen: Start, Stop, and the take that is left.
import { emit, on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { closeMicrophone, openMicrophone, UNPLUGGED } from "../core/microphone.js";
import { takes } from "../core/takes.js";
import { Task } from "../core/task.js";
import { clearScrolls } from "./scroll.js";
import { Session } from "./session.js";

const SHORTEST_SECONDS = 0.5; // as uploads.py asks
const STAND_IN = "two-voices";
const LEFT = "What you said until you left is kept under Record.";

class Live {
  /** @type {Session | null} */
  session = null;
  /** Without them, a microphone would pick up the stems, and howl. */
  headphones = false;
  /** Why it stopped, or did not start as asked. */
  notice = "";
  /** It sends a take to the server. */
  task = new Task();
  #starting = false;
  #closed = Promise.resolve();

  get playing() {
    return Boolean(this.session);
  }

  get audible() {
    return this.headphones || !this.session?.microphone;
  }

  toggle() {
    if (this.playing) this.stop("", { show: !lab.state.lesson });
    else if (!this.#starting) this.#start();
  }

  async #start() {
    [this.#starting, this.notice] = [true, ""];
    await Promise.all([lab.outbox.settled(), this.#closed]);
    const { scene, microphone: needsOne } = lab.result.live ?? {};
    const microphone = needsOne && !lab.stale ? await this.#microphoneOrStandIn() : null;
    const { result } = lab;
    this.#starting = false;
    // The visitor may have moved on while the browser asked about the microphone.
    if (!result.live || lab.stale || (microphone ? result.live.scene !== scene : result.live.microphone)) {
      closeMicrophone(microphone);
      return emit("live");
    }
    clearScrolls();
    const session = new Session(result, microphone, this);
    this.session = session;
    emit("playback");
    await session.open().catch((error) => session.over || this.stop(error.message));
  }

  async #microphoneOrStandIn() {
    try {
      return await openMicrophone(() => this.stop(UNPLUGGED));
    } catch (error) {
      this.notice = `${error.message} Meanwhile, two recorded voices play as if they were live.`;
      if (lab.result.live) lab.hold(lab.result.recording, "scene", STAND_IN);
      await lab.outbox.settled();
      return null;
    }
  }

  /** With `show`, the take replaces the scene on screen. */
  stop(why, { show = false } = {}) {
    const { session } = this;
    if (!session) return;
    [this.session, this.notice] = [null, why];
    this.#closed = session.close();
    if (session.tapes[0]?.seconds >= SHORTEST_SECONDS) this.#keep(session, show);
    emit("playback");
  }

  async #keep({ tapes, result }, show) {
    const [mixture, ...sources] = tapes;
    const take = await takes.add("mixture", mixture.wav(), mixture.seconds);
    const names = ["You", result.names[1]];
    const truths = await Promise.all(
      sources.map((tape, place) => takes.attach(take, names[place], tape.wav())),
    );
    this.task.enqueue(async () => {
      const file = { ...(await this.task.upload("mixture", take.file)), name: take.file.name };
      // The server asks for the true sources when it first needs them.
      const references = truths.map(({ fileId, file }) => ({ id: fileId, name: file.name }));
      lab.hold("record", "file", file);
      for (const [field, value] of Object.entries({ ...result.live.take, references }))
        lab.hold(file.id, field, value);
      if (show && lab.result.live && !this.playing) lab.act({ origin: "record" });
    });
  }
}

export const live = new Live();

on("answer", () => {
  const { session } = live;
  if (!session || lab.stale) return;
  if (lab.result.mixture === session.result.mixture) session.follow(lab.result);
  else live.stop(session.microphone ? LEFT : "");
});

on("status", () => lab.state.origin === "live" || live.stop(live.session?.microphone ? LEFT : ""));
on("recording", () => live.stop(""));
addEventListener("beforeunload", (event) => live.session?.microphone && event.preventDefault());
