// Separating all of a file of which the controls work on an excerpt.
import { button, fill, h, Panel, refill, saveAs, say, swatch } from "../core/dom.js";
import { filesIn, lab } from "../core/lab.js";
import { clock } from "../core/numbers.js";
import { address, Refusal } from "../core/server.js";
import { Task } from "../core/task.js";
import { format, formatMenu } from "./formats.js";

class WholeFile extends Panel {
  follows = ["answer"];
  /** The latest stems: their `files`, a `note` on them, and the `result` that they were made like. */
  made = null;

  build() {
    this.task = new Task();
    this.summary = h("span.hint");
    this.links = h("div.toolbar", { role: "status" });
    this.start = button("Separate the whole file", () => this.separate(), { class: "action primary" });
    fill(this, h("div.toolbar", null, this.start, formatMenu(), this.summary), this.task.element, this.links);
  }

  draw() {
    const { result, stale } = lab;
    // The server deletes a download with the file that it was made from.
    if (this.made?.result.file && !filesIn(lab.state).includes(this.made.result.file)) this.made = null;
    const long = !stale && result?.names.length > 0 && result.total > result.seconds;
    this.hidden = !long && !this.task.busy;
    this.start.disabled = !long;
    if (!long) return;
    const extras = [result.painted && "painting", result.noisy && "added noise"]
      .filter(Boolean)
      .join(" and ");
    const left = extras && ` The whole file gets no ${extras}.`;
    say(
      this.summary,
      `The controls work on ${Math.round(result.seconds)} s of ${clock(result.total)}.${left}`,
    );
    refill(this.links, this.made && this.offers(result));
  }

  offers(current) {
    const { files, note, result } = this.made;
    const origin = `${result.subject}: ${result.wholeTitle}`;
    const label =
      result.wholeKey === current.wholeKey
        ? h("span.hint", null, `Ready (${origin}).`)
        : h("span.badge", null, `Made earlier, not as on screen (${origin})`);
    const offer = (file, source) =>
      h(
        "button.action",
        { type: "button", "data-key": source, onclick: () => this.save(file) },
        swatch(source),
        file.name,
      );
    return [label, files.map(offer), note && h("span.hint", null, note)];
  }

  save({ name, ticket }) {
    this.task.enqueue(async () => {
      const href = address(`files/${ticket}`);
      if ((await fetch(href, { method: "HEAD" })).ok) return saveAs(name, href);
      this.made = null;
      this.draw();
      throw new Refusal("The server no longer has these stems. Separate the whole file again.", 400);
    });
  }

  separate() {
    this.task.run(async () => {
      const result = await lab.current();
      const body = { state: result.state, format: format.name };
      this.made = { ...(await this.task.job("whole", `Separating ${result.subject}…`, body)), result };
      this.draw();
    });
  }
}

customElements.define("sep-whole-file", WholeFile);
