// Recording without the browser's voice processing, which would change the mixture.
import { button, h, say } from "./dom.js";
import { emit } from "./events.js";
import { clock } from "./numbers.js";

const RAW = { noiseSuppression: false, echoCancellation: false, autoGainControl: false, channelCount: 1 };
const WAV_HEADER = 44;

const INSECURE =
  "Browsers allow the microphone only over https or on localhost, and this page came over plain http. " +
  "Record with your device's own recorder and upload the file, or ask for the page to be served over https.";
const FAULTS = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's address bar, then try again.",
  NotFoundError: "No microphone was found. Connect one, or upload a file.",
  NotReadableError: "The microphone is in use by another program.",
};

function wavOf(blocks, rate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const [format, floatMono, frameAndBits] = [16, 3 | (1 << 16), 4 | (32 << 16)];
  const numbers = (...values) => new Uint32Array(values);
  /** @type {BlobPart[]} */
  const header = ["RIFF", numbers(WAV_HEADER - 8 + bytes), "WAVEfmt "];
  header.push(numbers(format, floatMono, rate, 4 * rate, frameAndBits), "data", numbers(bytes));
  return new Blob([...header, ...blocks]);
}

/** A Record button with a level meter. `onTake` gets each finished WAV, and its length in seconds. */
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
    emit("recording");
    if (navigator.audioSession) navigator.audioSession.type = "play-and-record";
    this.button.disabled = true;
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ audio: RAW });
      const context = new AudioContext();
      await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
      const capture = new AudioWorkletNode(context, "capture", {
        channelCount: 1,
        channelCountMode: "explicit",
      });
      context.createMediaStreamSource(stream).connect(capture).connect(context.destination);
      this.session = { stream, context, capture, blocks: [], samples: 0, peak: 0 };
      capture.port.onmessage = ({ data }) => this.take(data);
      this.show(true);
      this.stopIfUnseen();
    } catch (error) {
      say(this.notice, FAULTS[error.name] ?? `The microphone could not be opened: ${error.message}`);
    }
    this.button.disabled = false;
    this.button.focus();
  }

  stopIfUnseen() {
    if (this.button.clientWidth || !this.session) return;
    this.stop();
    say(this.notice, "The recording stopped when you left, and was kept.");
  }

  take(block) {
    const { session } = this;
    const { seconds, bytes } = window.sepcorePage.limits;
    const rate = session.context.sampleRate;
    if (session.samples + block.length > Math.min(seconds * rate, (bytes - WAV_HEADER) / 4)) {
      say(this.notice, "The recording stopped at this server's limit.");
      return this.stop();
    }
    session.blocks.push(block);
    session.samples += block.length;
    session.peak = Math.max(session.peak, ...block.map(Math.abs));
    if (session.blocks.length % 32) return;
    this.meter.value = Math.sqrt(session.peak);
    session.peak = 0;
    say(this.time, clock(session.samples / rate));
  }

  stop() {
    if (!this.session) return;
    const { stream, context, capture, blocks, samples } = this.session;
    this.session = capture.port.onmessage = null;
    for (const track of stream.getTracks()) track.stop();
    context.close();
    this.show(false);
    this.onTake(wavOf(blocks, context.sampleRate), samples / context.sampleRate);
  }

  show(recording) {
    say(this.button, recording ? "Stop" : "Record");
    this.button.classList.toggle("live", recording);
    this.meter.hidden = !recording;
    say(this.time, recording ? clock(0) : "");
  }
}
