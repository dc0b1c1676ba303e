// Finding who speaks when in a long recording, which has to come before its stems.
import { button, fill, h, Panel, say } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { Task } from "../core/task.js";

class Preparation extends Panel {
  follows = ["status"];
  /** The recording that a job was last started for, which is not started again unasked. */
  tried = null;

  build() {
    this.task = new Task();
    this.find = button("Find who speaks when", () => this.prepare(), { class: "action primary" });
    fill(this, h("div.toolbar", null, this.find), this.task.element);
  }

  /** Starts the job, and stops it when its recording leaves the screen. */
  draw() {
    if (!lab.working && this.tried !== lab.unprepared) {
      this.tried = lab.unprepared;
      if (this.task.busy) this.task.stop.abort();
      say(this.task.notice, "");
      if (lab.unprepared) this.prepare();
    }
    this.hidden = !lab.unprepared;
    this.find.parentElement.hidden = this.task.busy;
  }

  prepare() {
    const { request } = lab.result;
    this.task.enqueue(async () => {
      this.draw();
      await this.task.job("prepare", "Finding who speaks when…", request);
      lab.outbox.refresh();
    });
    this.task.line.then(() => lab.outbox.settled()).then(() => this.draw());
  }
}

customElements.define("sep-preparation", Preparation);
