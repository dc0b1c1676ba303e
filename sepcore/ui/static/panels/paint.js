// The tools for painting on the spectrograms.
import { button, h, Panel, pills, refill, swatch } from "../core/dom.js";
import { emit } from "../core/events.js";
import { lab } from "../core/lab.js";
import { brush } from "../player/brush.js";
import { listening } from "../player/listening.js";

const SIZES = [
  ["Fine", 5],
  ["Medium", 12],
  ["Broad", 28],
]; // radius in pixels

class Paint extends Panel {
  follows = ["listening", "status"];

  build() {
    document.addEventListener("keydown", (event) => {
      if (brush.active && event.key === "z" && (event.ctrlKey || event.metaKey)) brush.undo();
    });
  }

  draw() {
    const names = lab.stale ? [] : (lab.result?.names ?? []);
    if (brush.source >= names.length) brush.source = 0;
    brush.active = this.shown && names.length > 0 && !listening.usePinned;
    emit("brush");
    if (!brush.active)
      return refill(
        this,
        h(
          "p.hint",
          null,
          names.length
            ? "The pinned result cannot be painted on. Switch to the current one."
            : "There is nothing to paint on yet.",
        ),
      );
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
        pills("Give the region to", sources, brush.source, (source) => Object.assign(brush, { source })),
        h("span.hint", null, "Brush"),
        pills("Brush", SIZES, brush.pixels, (pixels) => Object.assign(brush, { pixels })),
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
