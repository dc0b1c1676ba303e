// Runs on the audio thread, and plays the stems as they come back. It answers each piece with its lag in seconds.
import { JitterBuffer } from "./jitter.js";

registerProcessor(
  "monitor",
  class extends AudioWorkletProcessor {
    buffer = new JitterBuffer(sampleRate);

    constructor() {
      super();
      this.port.onmessage = ({ data }) => {
        this.buffer.add(data, currentFrame);
        this.port.postMessage(this.buffer.lag / sampleRate);
      };
    }

    process(_, [[block]]) {
      this.buffer.read(block, currentFrame);
      return true;
    }
  },
);
