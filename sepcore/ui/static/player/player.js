// The transport, the rows of spectrograms, and their keys.

import { amend, button, fill, h, Panel, pills, say } from "../core/dom.js";
import { emit, on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { clock } from "../core/numbers.js";
import { showTool } from "../core/tabs.js";
import { Lanes } from "./lanes.js";
import { listening, MIXTURE, REMIX } from "./listening.js";
import { noticeText, playButton } from "./parts.js";
import { playback } from "./playback.js";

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

class Player extends Panel {
  follows = ["listening", "estimates"];

  build() {
    this.loop = button("Loop", () => playback.setLoop(!playback.looping));
    this.remix = button("Remix", () => this.toggleRemix());
    this.time = h("span.time");
    this.caption = h("div.caption", { "aria-live": "polite" });
    this.versions = h("div.versions");
    this.notice = h("p.notice", { role: "alert" });
    this.differences = h("p.differences", { role: "status" });
    this.lanes = new Lanes();
    this.views = h("div.views");
    this.notes = h("div.notes");
    const transport = h(
      "div.transport",
      null,
      playButton(),
      this.loop,
      this.remix,
      this.time,
      this.versions,
      this.caption,
    );
    fill(
      this,
      h("div.activity"),
      transport,
      this.notice,
      this.differences,
      this.lanes.element,
      this.views,
      this.notes,
    );
    this.setAttribute("role", "region");
    this.setAttribute("aria-label", "Player");
    on("status", () => this.drawStatus());
    on("playback", () => this.drawTransport());
    document.addEventListener("keydown", (event) => this.shortcut(event));
    this.drawStatus();
  }

  draw() {
    const { result } = listening;
    if (!result) return;
    const ceiling = result.ceiling && h("span.badge", null, "Ceiling: reads the true sources");
    if (this.caption.title !== result.title) fill(this.caption, h("strong", null, result.title), ceiling);
    this.caption.title = result.title;
    const versions = [
      ["Current", false],
      ["Pinned", true],
    ];
    const version = (usePinned) => listening.showPinned(usePinned);
    amend(
      this.versions,
      lab.pinned && !listening.blind && pills("Result to hear", versions, listening.usePinned, version),
    );
    this.remix.disabled = !result.names.length;
    this.remix.setAttribute("aria-pressed", listening.source === REMIX);
    this.lanes.draw(result, this.laidOutWidth);
    const show = (view) => lab.act({ show: view });
    amend(
      this.views,
      result.views.length > 0 && pills("Show", result.views, lab.outbox.latest("show", result.view), show),
      h("div.legends", null, result.legends.map(legend)),
    );
    amend(
      this.notes,
      result.notes.map((note) => h("p.hint", null, note)),
    );
    this.dataset.result = `${result.key} ${result.view}`;
    this.drawStatus();
    this.drawTransport();
  }

  toggleRemix() {
    if (listening.source === REMIX) return listening.choose({ source: MIXTURE });
    listening.choose({ source: REMIX, blind: null });
    showTool("remix");
  }

  drawStatus() {
    this.setAttribute("aria-busy", `${lab.working}`);
    this.classList.toggle("stale", lab.stale);
    say(this.notice, noticeText());
    say(this.differences, lab.stale || listening.usePinned ? "" : lab.differences.join(" "));
    this.notice.dataset.kind = lab.notice?.kind ?? "";
  }

  drawTransport() {
    this.loop.setAttribute("aria-pressed", playback.looping);
    this.follow();
  }

  follow() {
    cancelAnimationFrame(this.frame);
    const { result } = listening;
    if (!result) return;
    say(this.time, `${clock(result.start + playback.position)} / ${clock(result.start + result.seconds)}`);
    this.lanes.movePlayhead(playback.position / result.seconds);
    emit("playhead");
    if (playback.playing) this.frame = requestAnimationFrame(() => this.follow());
  }

  shortcut(event) {
    const { target, key } = event;
    const typing = target.matches("textarea, select, input:not([type=radio], [type=range], [type=checkbox])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !this.shown || !lab.result) return;
    const takesSpace = target.matches(
      "button, summary, [role=button], [type=checkbox], [type=radio]:not(:checked)",
    );
    if (key === " " && !takesSpace) playback.toggle();
    else if (/^\d$/.test(key)) listening.choose({ source: MIXTURE + Number(key) });
    else if (key === "r" && !listening.blind) listening.choose({ source: REMIX });
    else if (key === "t") listening.choose({ truth: !listening.truth });
    else if (key === "p") listening.showPinned(!listening.usePinned);
    else if (key === "l") playback.setLoop(!playback.looping);
    else return;
    event.preventDefault();
  }
}

customElements.define("sep-player", Player);
