// Copies everything that the page sends to its speakers into `window.heard`.
window.heard = { blocks: [], rate: null };

const TAP = `registerProcessor("tap", class extends AudioWorkletProcessor {
  process([[samples]]) {
    this.port.postMessage(samples ? samples.slice() : new Float32Array(128));
    return true;
  }
});`;

window.AudioContext = class extends AudioContext {
  #speakers = new GainNode(this);

  constructor(...options) {
    super(...options);
    this.#speakers.connect(super.destination);
    this.audioWorklet?.addModule(URL.createObjectURL(new Blob([TAP], { type: "text/javascript" }))).then(
      () => {
        const tap = new AudioWorkletNode(this, "tap");
        tap.port.onmessage = ({ data }) => heard.blocks.push(data);
        this.#speakers.connect(tap).connect(super.destination);
        heard.rate = this.sampleRate;
      },
      () => {},
    );
  }

  get destination() {
    return this.#speakers;
  }
};
