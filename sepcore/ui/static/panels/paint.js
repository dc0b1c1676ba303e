// The tools for painting on the spectrograms.
import { button, h, isTyping, Panel, pills, refill, swatch } from "../core/dom.js";
import { emit } from "../core/events.js";
import { lab, whyNoStems } from "../core/lab.js";
import { brush } from "../player/brush.js";
import { shown } from "../player/shown.js";

const SIZES = [
  ["Fine", 5],
  ["Medium", 12],
  ["Broad", 28],
]; // radius in pixels

class Paint extends Panel {
  follows = ["shown", "status"];

  build() {
    document.addEventListener("keydown", (event) => {
      const isUndo = event.key?.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
      if (isUndo && brush.active && !isTyping(event.target)) brush.erase(1);
    });
  }

  draw() {
    const reason = whyNoStems(lab.stale ? null : lab.result);
    const ids = lab.result?.ids ?? [];
    if (!ids.includes(brush.stem)) [brush.stem] = ids;
    brush.active = this.shown && !reason && !shown.usePinned;
    emit("brush");
    if (!brush.active)
      return refill(
        this,
        h("p.hint", null, reason ?? "The pinned result cannot be painted on. Switch to the current one."),
      );
    const sources = lab.result.names.map((name, source) => [[swatch(source), name], ids[source]]);
    const disabled = !brush.strokesOf(lab.result).length;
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
        pills("Give the region to", sources, brush.stem, (stem) => Object.assign(brush, { stem })),
        h("span.hint", null, "Brush"),
        pills("Brush", SIZES, brush.pixels, (pixels) => Object.assign(brush, { pixels })),
        button("Undo", () => brush.erase(1), { disabled }),
        button("Clear", () => brush.erase(Infinity), { disabled }),
      ),
      brush.full &&
        h(
          "p.notice",
          { role: "alert" },
          "That is the most strokes that one recording takes. Undo some first.",
        ),
      h(
        "p.hint",
        null,
        "By keyboard: go to the time axis, move with the arrow keys, and press Enter. Ctrl+Z undoes.",
      ),
    );
  }
}

customElements.define("sep-paint", Paint);
