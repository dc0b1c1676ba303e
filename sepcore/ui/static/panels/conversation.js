// All of a conversation: finding its people, their turns from start to end, and playing it.
import { button, fill, h, Panel, pills, refill, say } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { clamp, clock } from "../core/numbers.js";
import { Task } from "../core/task.js";
import { playback } from "../player/playback.js";
import { Timeline } from "../player/timeline.js";
import { whole } from "../player/whole.js";
import { Marking } from "./marking.js";
import { People } from "./people.js";

const NEAR_SECONDS = 60;

class Conversation extends Panel {
  follows = ["listening", "status"];
  /** The result whose turns show. */
  result = null;
  zoomed = false;
  /** The recording that a job was last started for, which is not started again unasked. */
  tried = null;

  build() {
    this.task = new Task();
    this.find = button("Find who speaks when", () => this.prepare(), { class: "action primary" });
    this.play = button("Play all", () => this.toggle(), { class: "action primary" });
    this.time = h("span.time");
    this.summary = h("strong");
    this.zoom = h("div.versions");
    this.notes = h("div.stack", { role: "status" });
    this.failure = h("p.notice", { role: "alert", "data-kind": "error" });
    this.timeline = new Timeline(
      (seconds, who) => this.clicked(seconds, who),
      (span) => {
        this.marks.open = true;
        this.marking.select(span);
      },
    );
    this.marking = new Marking((span, reveal) => {
      this.timeline.showSpan(span);
      if (reveal) this.goTo(span[0]);
    });
    this.people = new People();
    this.marks = h("details", null, h("summary", null, "Correct the turns"), this.marking.element);
    this.found = h(
      "div.stack",
      null,
      h("div.toolbar", null, this.play, this.time, h("span.spacer"), this.zoom, this.summary),
      this.failure,
      this.notes,
      this.timeline.element,
      h(
        "p.hint",
        null,
        "Click to move the excerpt, which is framed. Drag over a span to say who speaks in it.",
      ),
      this.marks,
      h("details", null, h("summary", null, "Names, voices and files of turns"), this.people.element),
    );
    fill(this, h("div.toolbar", null, this.find), this.task.element, this.found);
    this.setAttribute("role", "region");
    this.setAttribute("aria-label", "The whole conversation");
    for (const name of ["whole", "playhead"]) on(name, () => this.follow());
    document.addEventListener("keydown", (event) => this.shortcut(event), true);
  }

  draw() {
    this.prepareIfNeeded();
    // After a refusal the turns stay, so that the mark that caused it can be undone.
    const { origin, has } = lab.state;
    const isOnScreen = (shown) =>
      shown.state.origin === origin && shown.file === (has[origin].file?.id ?? null);
    const result = lab.result?.diarisation && isOnScreen(lab.result) ? lab.result : null;
    this.keepPlaying(result);
    this.result = result;
    this.hidden = !result && !lab.unprepared;
    this.found.hidden = !result;
    this.find.parentElement.hidden = !lab.unprepared || this.task.busy;
    if (!result) return;
    const { people, counted, notes } = result.diarisation;
    say(
      this.summary,
      `${people.length} ${people.length > 1 ? "people" : "person"}${counted ? " found" : ""}`,
    );
    if (this.notes.textContent !== notes.join(""))
      fill(
        this.notes,
        notes.map((note) => h("p.notice", null, note)),
      );
    const zoom = (zoomed) => Object.assign(this, { zoomed }).draw();
    const views = [
      ["All", false],
      ["A minute", true],
    ];
    refill(this.zoom, result.total > 1.5 * NEAR_SECONDS && pills("Turns to show", views, this.zoomed, zoom));
    this.drawTimeline();
    this.marking.draw(result);
    this.people.draw(result);
    this.follow();
  }

  /** A minute's view stays put until the playhead leaves it. */
  drawTimeline() {
    const { total } = this.result;
    const seconds = this.zoomed && total > 1.5 * NEAR_SECONDS ? NEAR_SECONDS : total;
    const [from, to] = this.timeline.view;
    const stays = Math.abs(to - from - seconds) < 0.01 && this.inView;
    const start = clamp(stays ? from : this.position - seconds / 4, 0, total - seconds);
    this.timeline.draw(this.result, [start, start + seconds]);
    this.timeline.showSpan(this.marking.span);
  }

  get position() {
    return whole.playing || this.paused ? whole.position : this.result.start + playback.position;
  }

  get inView() {
    const [from, to] = this.timeline.view;
    const margin = to < this.result.total - 0.01 ? this.result.seconds / 2 : -1;
    return from <= this.position && this.position <= to - margin;
  }

  /** Starts the job that reads a long recording, and stops it when that recording leaves the screen. */
  prepareIfNeeded() {
    if (lab.working || this.tried === lab.unprepared) return;
    this.tried = lab.unprepared;
    if (this.task.busy) this.task.stop.abort();
    say(this.task.notice, "");
    if (lab.unprepared) this.prepare();
  }

  prepare() {
    const { state } = lab.result;
    this.task.enqueue(async () => {
      this.draw();
      await this.task.job("prepare", "Finding who speaks when…", { state });
      lab.outbox.refresh();
    });
    this.task.line.then(() => lab.outbox.settled()).then(() => this.draw());
  }

  /** New settings or marks take over where the playhead is. */
  keepPlaying(result) {
    const sameRecording = result?.diarisation.recording === this.result?.diarisation.recording;
    if (!sameRecording || result?.start !== this.result?.start) this.paused = false;
    if (!whole.playing || (sameRecording && result.wholeKey === whole.result.wholeKey)) return;
    if (sameRecording) whole.play(result);
    else whole.pause();
  }

  toggle() {
    if (whole.playing) {
      this.paused = true;
      whole.pause();
    } else whole.play(this.result, this.paused ? whole.position : this.result.start);
  }

  follow() {
    cancelAnimationFrame(this.frame);
    if (!this.result) return;
    if (playback.playing) this.paused = false;
    say(this.play, whole.playing ? "Pause all" : "Play all");
    say(this.failure, whole.error);
    say(this.time, whole.starved ? "Separating…" : `${clock(this.position)} / ${clock(this.result.total)}`);
    if (!this.inView) this.drawTimeline();
    this.timeline.movePlayhead(this.position);
    if (whole.playing) this.frame = requestAnimationFrame(() => this.follow());
  }

  clicked(seconds, who) {
    const span = this.result.diarisation.people[who]?.turns.find(
      ([start, end]) => start <= seconds && seconds <= end,
    );
    if (span) this.marking.selectTurn({ who, span }, false);
    this.goTo(seconds);
  }

  /** The excerpt moves unless it holds that moment and the next few already. */
  async goTo(seconds) {
    const { state, start, total, seconds: length } = this.result;
    this.paused = false;
    if (whole.playing) whole.seek(seconds);
    const wanted = clamp(Math.floor(2 * seconds - 1) / 2, 0, Math.ceil(2 * (total - length)) / 2);
    if (seconds < start || seconds > start + 0.7 * length) lab.act({ [`${state.origin}.start`]: wanted });
    await lab.outbox.settled();
    if (this.result) playback.seek(seconds - this.result.start);
  }

  /** While all of it plays, Space pauses that, and does not start the excerpt. */
  shortcut(event) {
    const takesSpace = event.target.matches(
      "button, summary, select, textarea, input:not([type=range], :checked[type=radio])",
    );
    if (event.key !== " " || !whole.playing || takesSpace) return;
    event.preventDefault();
    event.stopPropagation();
    this.toggle();
  }
}

customElements.define("sep-conversation", Conversation);
