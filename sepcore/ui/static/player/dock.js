// On a narrow screen the controls lie below the player. This keeps its sound, picture, scores and errors in view.
import { fill, h, Panel, pills, refill, say } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { decimal } from "../core/numbers.js";
import { listening, MIXTURE, REMIX, trackOf } from "./listening.js";
import { drawPicture, noticeText, playButton } from "./parts.js";
import { playback } from "./playback.js";
import { whole } from "./whole.js";

class Dock extends Panel {
  follows = ["listening", "status"];

  build() {
    this.picture = h("canvas.picture");
    this.playhead = h("div.playhead");
    // The player says all this to a screen reader already.
    const quiet = { "aria-hidden": "true" };
    this.notice = h("p.notice", quiet);
    this.caption = h("p.hint", quiet);
    this.rows = h("div.rows");
    const surface = h("div.surface", quiet, this.picture, this.playhead);
    fill(this, this.notice, h("div.now", null, playButton(), surface), this.caption, this.rows);
    this.setAttribute("role", "region");
    this.setAttribute("aria-label", "Small player");
    on("playhead", () => this.movePlayhead());
    // So that the page ends above it, and a control that takes the focus is never under it.
    new ResizeObserver(() =>
      document.documentElement.style.setProperty("--dock", `${this.offsetHeight}px`),
    ).observe(this);
  }

  draw() {
    const { result } = listening;
    say(this.notice, noticeText());
    this.notice.dataset.kind = lab.notice?.kind ?? "";
    this.classList.toggle("stale", lab.stale);
    if (!result || !this.shown) return;
    // Until a stem is chosen, the first one's picture shows what a control does.
    drawPicture(this.picture, trackOf(result, Math.max(0, listening.source)).bitmap, result.span);
    const pictured = result.names[Math.max(0, listening.source)] ?? "Mixture";
    say(this.caption, `${pictured}${result.ceiling ? " (a ceiling)" : ""}: ${result.title}`);
    const row = (name, source) => {
      const sdr = result.scores?.rows[source].values.sdr;
      return [[name, typeof sdr === "number" && h("b", null, ` ${decimal(sdr)} dB`)], source];
    };
    const hear = (source) => {
      listening.choose({ source });
      if (!whole.playing) playback.play();
    };
    const rows = [
      ["Mixture", MIXTURE],
      ...result.names.map(row),
      ...(result.names.length ? [["Remix", REMIX]] : []),
    ];
    refill(this.rows, pills("Hear", rows, listening.source, hear));
  }

  movePlayhead() {
    this.playhead.style.transform = `translateX(${(100 * playback.position) / playback.seconds}cqw)`;
  }
}

customElements.define("sep-dock", Dock);
