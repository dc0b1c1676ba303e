// While the player is out of view, this keeps its sound, picture, scores and errors at hand.
import { fill, h, Panel, pills, refill, say } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { decimal } from "../core/numbers.js";
import { captionOf, drawPicture, noticeText, playButton, playheadShare } from "./parts.js";
import { playback } from "./playback.js";
import { MIXTURE, REMIX, shown } from "./shown.js";

class Dock extends Panel {
  follows = ["shown", "status", "playback"];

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
    on("playhead", () => {
      this.playhead.style.transform = `translateX(${100 * playheadShare()}cqw)`;
    });
    // So that the page ends above it, and a control that takes the focus is never under it.
    new ResizeObserver(() => {
      if (this.offsetHeight) document.documentElement.style.setProperty("--dock", `${this.offsetHeight}px`);
    }).observe(this);
  }

  draw() {
    const { result } = shown;
    say(this.notice, noticeText());
    this.notice.dataset.kind = lab.notice?.kind ?? "";
    this.classList.toggle("stale", lab.stale);
    this.classList.toggle("playing", playback.playing);
    if (!result || !this.shown) return;
    drawPicture(this.picture, result.tracks[1 + result.ids.indexOf(shown.track)].bitmap, result.span);
    fill(this.caption, captionOf(result));
    const row = (name, source) => {
      const sdr = result.view !== "truth" && result.scores?.rows[source].values.sdr;
      return [[name, typeof sdr === "number" && h("b", null, ` ${decimal(sdr)} dB`)], result.ids[source]];
    };
    const rows = [
      [MIXTURE, MIXTURE],
      ...result.names.map(row),
      ...(shown.track === REMIX ? [[REMIX, REMIX]] : []),
    ];
    refill(
      this.rows,
      pills("Hear", rows, shown.track, (track) => shown.hear(track)),
    );
  }
}

customElements.define("sep-dock", Dock);
