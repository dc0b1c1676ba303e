// A progress bar with a Cancel button, and the place where its work's refusal is shown.
import { button, fill, h, say } from "./dom.js";
import { isPassing } from "./outbox.js";
import { Refusal, runJob, upload } from "./server.js";

export class Task {
  constructor() {
    this.bar = h("progress", { max: 1, "aria-label": "Progress" });
    this.label = h("span.hint", { role: "status" });
    this.cancel = button("Cancel", () => this.stop.abort());
    this.running = h("div.toolbar", { hidden: true }, this.bar, this.label, this.cancel);
    this.notice = h("p.notice", { role: "alert", "data-kind": "error" });
    this.again = h("div.toolbar");
    this.element = h("div.task", null, this.running, this.notice, this.again);
    this.line = Promise.resolve();
  }

  get busy() {
    return !this.running.hidden;
  }

  /** Run `work` after what runs now. For work on a file, which may be a recording and must not be dropped. */
  enqueue(work) {
    this.line = this.line.then(() => this.attempt(work));
  }

  /** Run `work` unless something runs already. For buttons. */
  run(work) {
    if (!this.busy) this.enqueue(work);
  }

  async attempt(work) {
    fill(this.again);
    this.stop = new AbortController();
    say(this.notice, "");
    this.show("Working…");
    this.running.hidden = false;
    try {
      const { signal } = this.stop;
      await Promise.race([work(), new Promise((_, reject) => signal.addEventListener("abort", reject))]);
    } catch (error) {
      if (this.stop.signal.aborted) return;
      say(this.notice, error.message);
      if (isPassing(error))
        fill(
          this.again,
          button("Try again", () => this.run(work)),
        );
    } finally {
      this.running.hidden = true;
    }
  }

  show(label, share) {
    say(this.label, label);
    if (share === undefined) this.bar.removeAttribute("value");
    else this.bar.value = share;
  }

  upload(kind, file, track, mixture) {
    const progress = (share) =>
      share < 1 ? this.show(`Uploading ${file.name}…`, share) : this.show("Reading…");
    return upload(kind, file, { track, mixture, progress, signal: this.stop.signal });
  }

  /** Use each file, going on past those that are refused, and then give the reasons. */
  async each(files, use) {
    const reasons = [];
    for (const file of files) {
      try {
        await use(file);
      } catch (error) {
        if (error.status !== 400) throw error;
        reasons.push(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`);
      }
    }
    if (reasons.length) throw new Refusal(reasons.join(" "), 400);
  }

  job(path, label, body, onReport = (_report) => {}) {
    this.show(label);
    const report = (each) => {
      if (each.waiting) this.show("The server is busy; waiting for a turn…");
      else this.show(label, each.progress);
      onReport(each);
    };
    return runJob(path, body, report, this.stop.signal);
  }
}
