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
const KEPT = "What you said is kept under Record.";

class Live {
  /** @type {Session | null} */
  session = null;
  /** Without them, a microphone would pick up the stems, and howl. */
  headphones = false;
  /** It sends a take to the server. */
  task = new Task();
  #said = { text: "", mixture: "" };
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
    this.#starting = true;
    this.#say("");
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
      if (lab.result.live) lab.hold(lab.result.recording, "scene", STAND_IN);
      await lab.outbox.settled();
      this.#say(`${error.message} Meanwhile, two recorded voices play as if they were live.`);
      return null;
    }
  }

  /** With `show`, the take replaces the scene on screen. */
  stop(why = "", { show = false } = {}) {
    const { session } = this;
    if (!session) return;
    const isKept = session.tapes[0]?.seconds >= SHORTEST_SECONDS;
    this.session = null;
    this.#say(isKept ? `${why} ${KEPT}`.trim() : why);
    this.#closed = session.close();
    if (isKept) this.#keep(session, show);
    emit("playback");
  }

  #say(text) {
    this.#said = { text, mixture: lab.result.mixture };
  }

  /** Any trouble now, or else why it stopped or did not start as asked, until other audio is on screen. */
  get notice() {
    return this.session?.trouble || (this.#said.mixture === lab.result?.mixture ? this.#said.text : "");
  }

  async #keep({ tapes, result }, show) {
    const [mixture, ...sources] = tapes;
    const holding = { ...result.live.take, remix: lab.held(result.recording, "remix") ?? {} };
    const take = await takes.add("mixture", mixture.wav(), mixture.seconds, holding);
    for (const [place, tape] of sources.entries()) await takes.attach(take, result.names[place], tape.wav());
    this.task.enqueue(async () => {
      lab.openFile("record", { ...(await this.task.upload("mixture", take.file)), name: take.file.name });
      if (show && lab.result.live && !this.playing) lab.act({ origin: "record" });
    });
  }
}

export const live = new Live();

on("answer", () => {
  const goesOn = !lab.stale && lab.result.mixture === live.session?.result.mixture;
  if (goesOn) live.session.follow(lab.result);
  else live.stop();
});

on("recording", () => live.stop());
addEventListener("beforeunload", (event) => live.session?.microphone && event.preventDefault());
