// Runs on the audio thread, and hands each block of its input over untouched, with its place on the audio clock.
registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    process([channels]) {
      if (channels.length) this.port.postMessage({ at: currentFrame, channels });
      return true;
    }
  },
);
