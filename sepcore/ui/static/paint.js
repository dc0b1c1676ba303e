// Giving a region of the spectrogram to a source.
import { Panel, button, emit, h, pills, refill, swatch } from "./dom.js";
import { lab } from "./lab.js";

const SIZES = [
  ["Fine", 5],
  ["Medium", 12],
  ["Broad", 28],
]; // radius in pixels
const rounded = (value) => Number(value.toFixed(4));

export const brush = {
  active: false,
  source: 0,
  pixels: 12,
  stroke: null,

  get strokes() {
    return lab.pending("strokes") ?? lab.setup.strokes ?? [];
  },

  get full() {
    return this.strokes.length >= window.sepcorePage.maxStrokes;
  },

  strokesOf(result) {
    return result === lab.result
      ? [...this.strokes, ...(this.stroke ? [this.stroke] : [])]
      : result.setup.strokes;
  },

  send(strokes) {
    lab.change({ strokes });
    emit("brush");
  },

  begin({ x, y }, surface) {
    const radius = [surface.clientWidth, surface.clientHeight].map((side) => rounded(this.pixels / side));
    this.stroke = { source: this.source, radius, points: [[rounded(x), rounded(y)]] };
    emit("brush");
  },

  /** A stroke is a chain of dabs, half a radius apart. */
  extend({ x, y }) {
    if (!this.stroke) return;
    const { points, radius } = this.stroke;
    const [fromX, fromY] = points.at(-1);
    const steps = Math.floor(2 * Math.hypot((x - fromX) / radius[0], (y - fromY) / radius[1]));
    for (let step = 1; step <= steps && points.length < window.sepcorePage.strokePoints; step++) {
      points.push([
        rounded(fromX + ((x - fromX) * step) / steps),
        rounded(fromY + ((y - fromY) * step) / steps),
      ]);
    }
    emit("brush");
  },

  end() {
    const { stroke } = this;
    this.stroke = null;
    if (stroke && !this.full) this.send([...this.strokes, stroke]);
    else if (stroke) emit("brush");
  },

  undo() {
    this.send(this.strokes.slice(0, -1));
  },
};

class Paint extends Panel {
  follows = ["result", "status"];

  build() {
    document.addEventListener("keydown", (event) => {
      if (brush.active && event.key === "z" && (event.ctrlKey || event.metaKey)) brush.undo();
    });
  }

  draw() {
    const names = lab.result?.names ?? [];
    if (brush.source >= names.length) brush.source = 0;
    brush.active = this.shown && names.length > 0;
    emit("brush");
    if (!brush.active) return refill(this, h("p.hint", null, "There is nothing to paint on yet."));
    const sources = names.map((name, source) => [[swatch(source), name], source]);
    const disabled = !brush.strokes.length;
    refill(
      this,
      h(
        "p",
        null,
        "Drag on any spectrogram above. Whatever you cover goes to one source; sound and scores follow.",
      ),
      h(
        "div.toolbar",
        null,
        h("span.hint", null, "Give to"),
        pills("Give the region to", sources, brush.source, (source) => (brush.source = source)),
        h("span.hint", null, "Brush"),
        pills("Brush", SIZES, brush.pixels, (pixels) => (brush.pixels = pixels)),
        button("Undo", () => brush.undo(), { disabled }),
        button("Clear", () => brush.send([]), { disabled }),
      ),
      brush.full &&
        h("p.notice", { role: "alert" }, "That is the most strokes that one picture takes. Undo some first."),
      h(
        "p.hint",
        null,
        "By keyboard: go to the time axis, move with the arrow keys, and press Enter. Ctrl+Z undoes.",
      ),
    );
  }
}

customElements.define("sep-paint", Paint);
