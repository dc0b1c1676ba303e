// A Record button with a level meter.
import { button, h, say } from "./dom.js";
import { AT_LIMIT, capture, closeMicrophone, INSECURE, openMicrophone, UNPLUGGED } from "./microphone.js";
import { clock } from "./numbers.js";
import { Tape } from "./tape.js";

const METER_SAMPLES = 4096;

/** `onTake` gets each finished WAV, and its length in seconds. */
export class Recorder {
  constructor(onTake) {
    this.onTake = onTake;
    this.button = button("Record", () => (this.session ? this.stop() : this.start()), {
      class: "action record",
    });
    this.meter = h("meter", { max: 1, high: 0.98, optimum: 0.5, hidden: true, "aria-label": "Input level" });
    this.time = h("span.time");
    this.notice = h("p.notice", { role: "alert", "data-kind": "error" }, isSecureContext ? "" : INSECURE);
    this.element = h(
      "div.recorder",
      null,
      h("div.toolbar", null, this.button, this.meter, this.time),
      this.notice,
    );
    this.button.disabled = !isSecureContext;
    // The microphone is never on unseen.
    new ResizeObserver(() => this.stopIfUnseen()).observe(this.button);
    addEventListener("beforeunload", (event) => this.session && event.preventDefault());
  }

  async start() {
    say(this.notice, "");
    this.button.disabled = true;
    try {
      const stream = await openMicrophone(() => this.stop(UNPLUGGED));
      const context = new AudioContext();
      const source = context.createMediaStreamSource(stream);
      const port = await capture(context, [source], ({ channels }) => this.take(channels[0]));
      this.session = { stream, context, port, tape: new Tape(context.sampleRate), peak: 0 };
      this.show(true);
      this.stopIfUnseen();
    } catch (error) {
      say(this.notice, error.message);
    }
    this.button.disabled = false;
    this.button.focus();
  }

  stopIfUnseen() {
    if (!this.button.clientWidth) this.stop("The recording stopped when you left, and was kept.");
  }

  take(block) {
    const { session } = this;
    if (!session.tape.add(block)) return this.stop(AT_LIMIT);
    session.peak = Math.max(session.peak, ...block.map(Math.abs));
    if (session.tape.samples % METER_SAMPLES) return;
    this.meter.value = Math.sqrt(session.peak);
    session.peak = 0;
    say(this.time, clock(session.tape.seconds));
  }

  stop(why = "") {
    if (!this.session) return;
    const { stream, context, port, tape } = this.session;
    this.session = port.onmessage = null;
    closeMicrophone(stream);
    context.close();
    say(this.notice, why);
    this.show(false);
    this.onTake(tape.wav(), tape.seconds);
  }

  show(recording) {
    say(this.button, recording ? "Stop" : "Record");
    this.button.classList.toggle("live", recording);
    this.meter.hidden = !recording;
    say(this.time, recording ? clock(0) : "");
  }
}
