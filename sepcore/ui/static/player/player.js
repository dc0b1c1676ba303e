// The transport, the rows of spectrograms, and their keys.

import { amend, button, fill, h, isTyping, Panel, pills, say } from "../core/dom.js";
import { emit, on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { clock, decimal } from "../core/numbers.js";
import { live } from "../live/live.js";
import { chainFrom } from "./clips.js";
import { guidance } from "./guide.js";
import { Lanes } from "./lanes.js";
import { Overview } from "./overview.js";
import { captionOf, noticeText, playButton, transport } from "./parts.js";
import { playback } from "./playback.js";
import { MIXTURE, REMIX, shown } from "./shown.js";

function legend({ colours, labels, title }) {
  const ramp = h("span.ramp", { style: `background: linear-gradient(to right, ${colours})` });
  const scale = h(
    "span.scale",
    null,
    ramp,
    h(
      "span.marks",
      null,
      labels.map((label) => h("span", null, label)),
    ),
  );
  return h(
    "div.legend",
    { role: "img", "aria-label": `${title}: ${labels[0]} to ${labels.at(-1)}` },
    title,
    scale,
  );
}

const SDR = "SDR is a stem's score: the higher, the cleaner.";

class Player extends Panel {
  follows = ["shown", "estimates", "scores"];

  build() {
    this.loop = button("Loop", () => playback.setLoop(!playback.looping), { title: "Repeat the excerpt" });
    this.time = h("span.time");
    this.caption = h("div.caption", { "aria-live": "polite" });
    this.versions = h("div.versions");
    this.guide = h("p.guide");
    this.notice = h("p.notice", { role: "alert" });
    this.differences = h("p.differences", { role: "status" });
    this.overview = new Overview();
    this.lanes = new Lanes();
    this.views = h("div.views");
    this.notes = h("div.notes");
    const bar = h("div.transport", null, playButton(), this.loop, this.time, this.versions, this.caption);
    const parts = [
      this.guide,
      h("sep-live"),
      this.notice,
      this.differences,
      this.overview.element,
      this.lanes.element,
    ];
    const main = h("div.stack", null, bar, parts);
    fill(
      this,
      h("div.activity"),
      h("div", { id: "model-above" }),
      main,
      this.views,
      h("sep-controls", { place: "player" }),
      this.notes,
    );
    this.setAttribute("role", "region");
    this.setAttribute("aria-label", "Player");
    on("status", () => this.drawStatus());
    on("playback", () => this.drawTransport());
    on("live", () => this.drawTime());
    document.addEventListener("keydown", (event) => this.shortcut(event));
    // The dock takes over once little of the player is in view.
    const watch = (entries) => this.classList.toggle("away", !entries.at(-1).isIntersecting);
    new IntersectionObserver(watch, { rootMargin: "-90px 0px 0px" }).observe(main);
    this.drawStatus();
  }

  draw() {
    const { result } = shown;
    if (!result) return;
    this.classList.toggle("live", Boolean(result.live));
    const versions = [
      ["Current", false],
      ["Pinned", true],
    ];
    const version = (usePinned) => shown.showPinned(usePinned);
    amend(
      this.versions,
      lab.pinned && !shown.blind && pills("Result to hear", versions, shown.usePinned, version),
    );
    this.overview.draw(result);
    this.lanes.draw(result, this.laidOutWidth);
    const show = (view) => lab.act({ show: view });
    amend(
      this.views,
      result.views.length > 0 && pills("Show", result.views, lab.outbox.latest("show", result.view), show),
      h("div.legends", null, result.legends.map(legend)),
    );
    const picture = "Each row is a spectrogram: time runs right, pitch runs up, and brighter is louder.";
    const notes = [result.names.length ? `${picture} ${SDR}` : picture, ...result.notes];
    amend(
      this.notes,
      notes.map((note) => h("p.hint", null, note)),
    );
    this.dataset.result = `${result.key} ${result.view}`;
    this.drawStatus();
    this.drawTransport();
  }

  drawStatus() {
    this.setAttribute("aria-busy", `${lab.working}`);
    this.classList.toggle("stale", lab.stale);
    say(this.notice, noticeText());
    say(this.differences, lab.stale || shown.usePinned ? "" : lab.differences.join(" "));
    this.notice.dataset.kind = lab.notice?.kind ?? "prompt";
    if (shown.result) amend(this.guide, guidance());
  }

  drawTransport() {
    if (!shown.result) return;
    this.loop.setAttribute("aria-pressed", playback.looping);
    amend(this.caption, captionOf(shown.result));
    amend(this.guide, guidance());
    this.follow();
  }

  drawTime() {
    const { playing, clips, position, voice } = playback;
    if (shown.result.live) {
      const lag = live.session?.lag;
      return say(this.time, lag ? `${decimal(lag, 1)} s behind` : live.playing ? "Waiting…" : "");
    }
    const waiting = playing && !chainFrom(clips, position).length && !voice;
    say(this.time, waiting ? "Separating…" : `${clock(position)} / ${clock(shown.result.total)}`);
  }

  follow() {
    cancelAnimationFrame(this.frame);
    this.drawTime();
    this.lanes.movePlayhead();
    this.overview.movePlayhead();
    emit("playhead");
    if (playback.playing) this.frame = requestAnimationFrame(() => this.follow());
  }

  shortcut(event) {
    const [{ target }, key, { result }] = [event, event.key?.toLowerCase(), shown];
    if (isTyping(target) || event.ctrlKey || event.metaKey || event.altKey || !this.shown || !result) return;
    const takesSpace = target.matches(
      "button, summary, [role=button], [type=checkbox], [type=radio]:not(:checked)",
    );
    if (key === " " && !takesSpace) transport().toggle();
    else if (/^\d$/.test(key)) shown.choose({ wanted: result.ids[Number(key) - 1] ?? MIXTURE });
    else if (key === "r" && !shown.blind) shown.choose({ wanted: REMIX });
    else if (key === "t" && result.views.length > 2)
      lab.act({ show: result.view === "truth" ? "estimate" : "truth" });
    else if (key === "p") shown.showPinned(!shown.usePinned);
    else if (key === "l") playback.setLoop(!playback.looping);
    else return;
    event.preventDefault();
  }
}

customElements.define("sep-player", Player);
