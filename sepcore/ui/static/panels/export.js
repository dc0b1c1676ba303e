// Taking the result away: its stems, a zip that reproduces it, or a link.
import { button, fill, h, Panel, refill, saveAs, say, swatch } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { address, post } from "../core/server.js";
import { Task } from "../core/task.js";
import { format, formatMenu } from "./formats.js";

class Export extends Panel {
  follows = ["answer", "format"];

  build() {
    this.task = new Task();
    this.subject = h("p");
    this.stems = h("div.toolbar");
    this.note = h("p.hint", { role: "status" });
    this.link = h("input", {
      type: "text",
      readonly: true,
      "aria-label": "Link",
      onfocus: () => this.link.select(),
    });
    this.linkNote = h("p.hint", { role: "status" });
    this.zip = button("Download everything (.zip)", () => this.saveZip(), { class: "action primary" });
    const contents =
      "The stems, the inputs, figures, scores, the settings, and the command that reproduces them.";
    fill(
      this,
      this.subject,
      h("div.toolbar", null, this.zip, h("span.hint", null, contents)),
      h("div.toolbar", null, formatMenu(), this.stems),
      this.note,
      this.task.element,
      h(
        "div.toolbar",
        null,
        button("Copy link", () => this.copyLink()),
        this.link,
      ),
      this.linkNote,
    );
  }

  draw() {
    const result = !lab.stale && lab.result?.names.length ? lab.result : null;
    const stem = (name, source) => {
      const attributes = { type: "button", "data-key": source, onclick: () => this.saveStem(source) };
      return h("button.action", attributes, swatch(source), `${name}.${format.extension}`);
    };
    say(this.subject, result ? `${result.subject}: ${result.title}` : "Nothing is separated yet.");
    refill(this.stems, result?.files.map(stem));
    this.zip.disabled = !result;
    this.link.value = location.origin + location.pathname + (lab.link && `?${lab.link}`);
    const carried = lab.linkHasMixture
      ? "The link restores this mixture and every setting, but no painting."
      : "The link has only the settings, and opens on an example: it never carries your audio or voices.";
    say(this.linkNote, carried);
  }

  saveStem(source) {
    this.task.enqueue(async () => {
      const { state } = await lab.current();
      const response = await post("stem", { state, source, format: format.name });
      const { name, ticket, note } = await response.json();
      say(this.note, note ?? "");
      saveAs(name, address(`files/${ticket}`));
    });
  }

  saveZip() {
    this.task.run(async () => {
      const { state } = await lab.current();
      const { name, ticket } = await this.task.job("export", "Packing…", { state });
      saveAs(name, address(`files/${ticket}`));
    });
  }

  async copyLink() {
    await lab.outbox.settled();
    this.link.select();
    try {
      await navigator.clipboard.writeText(this.link.value);
      say(this.linkNote, "Copied.");
    } catch {
      say(this.linkNote, "The link is selected: copy it with Ctrl+C."); // no clipboard over plain http
    }
  }
}

customElements.define("sep-export", Export);
