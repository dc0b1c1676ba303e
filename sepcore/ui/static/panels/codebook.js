// A source's whole codebook as a picture; any codeword can be picked and heard.

import { chart } from "../core/chart.js";
import { button, colourOf, fill, h, Panel, pills, refill, say, swatch } from "../core/dom.js";
import { clamp, decimal } from "../core/numbers.js";
import { latestOnly, post, unpack } from "../core/server.js";
import { playback } from "../player/playback.js";
import { shown } from "../player/shown.js";

class Codebook extends Panel {
  follows = ["shown"];
  wanted = { source: 0, index: null, play: false };
  word = null;

  build() {
    this.ask = latestOnly(() => this.fetch());
    this.sources = h("div");
    this.picture = h("canvas.picture", {
      role: "img",
      "aria-label": "Every codeword's spectrum, side by side",
    });
    this.marker = h("div.playhead");
    this.axis = h("div.frequencies", { "aria-hidden": "true" });
    this.slider = h("input", { type: "range", min: 0, "aria-label": "Codeword, from dark to bright" });
    this.slider.oninput = () => this.pick(this.slider.valueAsNumber);
    this.caption = h("span.hint", { role: "status" });
    this.spectrum = h("div");
    const surface = h("div.surface", null, this.picture, this.marker);
    surface.onclick = (event) => {
      const box = surface.getBoundingClientRect();
      this.pick(Math.floor(((event.clientX - box.left) / box.width) * this.word.order.length));
    };
    const hear = button("Hear it", () => this.hear(this.wanted.source, this.word.index));
    this.body = h(
      "div.stack",
      { hidden: true },
      h("h2", null, "The codebook"),
      h("div.toolbar", null, this.sources, hear, this.caption),
      h("div.strip", null, this.axis, surface, h("span"), this.slider),
      h("p.hint", null, "Each column is one codeword, from dark sounds to bright. Click one to hear it."),
      this.spectrum,
    );
    fill(this, this.body);
  }

  pick(place) {
    this.hear(this.wanted.source, this.word.order[clamp(place, 0, this.word.order.length - 1)]);
  }

  hear(source, index) {
    this.wanted = { source, index, play: true };
    this.ask();
  }

  draw() {
    const { result } = shown;
    if (!result?.codebooks) this.body.hidden = true;
    else if (this.shown) this.ask();
  }

  async fetch() {
    const { result } = shown;
    if (!result.codebooks) return;
    if (this.wanted.source >= result.names.length) this.wanted = { source: 0, index: null, play: false };
    const { source, index, play } = this.wanted;
    this.wanted.play = false;
    const question = `${result.key} ${source} ${index}`;
    try {
      if (this.word?.question !== question) {
        const { message, files } = await unpack(await post("codeword", { ...result.request, source, index }));
        const bitmap = await createImageBitmap(new Blob([files.get("picture")]));
        this.word = { ...message, question, bitmap, wav: files.get("sound") };
      }
    } catch (error) {
      return say(this.caption, error.message);
    }
    if (play) playback.audition(this.word.wav, this.word.gain);
    if (shown.result.codebooks && this.shown) this.show(result, source);
  }

  show(result, source) {
    const { index, order, prior, spectrum, binHz, bitmap, frequencies } = this.word;
    const place = order.indexOf(index);
    this.body.hidden = false;
    const choose = (other) => {
      this.wanted = { source: other, index: null, play: false };
      this.ask();
    };
    refill(
      this.sources,
      pills(
        "Codebook of",
        result.names.map((name, n) => [[swatch(n), name], n]),
        source,
        choose,
      ),
    );
    Object.assign(this.picture, { width: bitmap.width, height: bitmap.height })
      .getContext("2d")
      .drawImage(bitmap, 0, 0);
    fill(
      this.axis,
      frequencies.map(([label, y]) => h("span", { style: `bottom: ${100 * y}%` }, label)),
      h("b", null, "kHz"),
    );
    this.marker.style.transform = `translateX(${(100 * (place + 0.5)) / order.length}cqw)`;
    this.slider.max = order.length - 1;
    if (!this.wanted.play) this.slider.value = place;
    say(
      this.caption,
      `Codeword ${index + 1} of ${order.length}: ${decimal(100 * prior, 2)} % of the training frames`,
    );
    const khz = spectrum.map((_, bin) => (bin * binHz) / 1000);
    const { element, line } = chart({
      label: `The spectrum of codeword ${index + 1}`,
      width: this.clientWidth,
      height: 150,
      xAxis: { title: "Frequency (kHz)", range: [0, khz.at(-1)] },
      yAxis: { title: "Level (dB)", range: [-80, 2] },
    });
    line(khz, spectrum, { colour: colourOf(source) });
    fill(this.spectrum, element);
  }
}

customElements.define("sep-codebook", Codebook);
