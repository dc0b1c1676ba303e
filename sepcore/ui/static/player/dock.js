// While the player is out of view, this keeps its sound, picture, scores and errors at hand.
import { fill, h, Panel, pills, refill, say } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { decimal } from "../core/numbers.js";
import { live } from "../live/live.js";
import { captionOf, drawTrack, noticeText, playButton, playheadShare, transport } from "./parts.js";
import { MIXTURE, REMIX, shown } from "./shown.js";

class Dock extends Panel {
  follows = ["shown", "status", "playback", "scores"];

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
    on("live", () => {
      this.drawNotice();
      this.drawPicture();
    });
    // So that the page ends above it, and a control that takes the focus is never under it.
    new ResizeObserver(() => {
      if (this.offsetHeight) document.documentElement.style.setProperty("--dock", `${this.offsetHeight}px`);
    }).observe(this);
  }

  drawNotice() {
    say(this.notice, noticeText() || live.notice);
  }

  drawPicture() {
    if (this.shown) drawTrack(this.picture, shown.result, 1 + shown.result.ids.indexOf(shown.track));
  }

  draw() {
    const { result } = shown;
    this.drawNotice();
    this.notice.dataset.kind = lab.notice?.kind ?? "";
    this.classList.toggle("stale", lab.stale);
    this.classList.toggle("playing", transport().playing);
    if (!result || !this.shown) return;
    this.drawPicture();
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
