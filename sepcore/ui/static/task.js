// A progress bar with a Cancel button, and the place where its work's refusal is shown.
import { button, fill, h, say } from "./dom.js";
import { runJob, upload } from "./server.js";

const REFUSED = 400;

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
    this.cancel.hidden = true;
    this.running.hidden = false;
    try {
      await work();
    } catch (error) {
      if (this.stop.signal.aborted) return;
      say(this.notice, error.message);
      // Unless the request itself was at fault.
      if (error.status !== REFUSED)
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

  upload(kind, file) {
    return upload(kind, file, (share) =>
      share < 1 ? this.show("Uploading…", share) : this.show("Reading…"),
    );
  }

  job(path, label, body, onReport = () => {}) {
    this.cancel.hidden = false;
    this.show(label);
    const report = (each) => {
      if (each.waiting) this.show("The server is busy; waiting for a turn…");
      else this.show(label, each.progress);
      onReport(each);
    };
    return runJob(path, body, report, this.stop.signal);
  }
}
