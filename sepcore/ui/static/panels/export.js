// Taking the result away: its stems, a zip that reproduces it, or a link.
import { button, fill, h, Panel, refill, saveAs, say } from "../core/dom.js";
import { lab, whyNoStems } from "../core/lab.js";
import { clock } from "../core/numbers.js";
import { downloadAddress } from "../core/server.js";
import { shown } from "../player/shown.js";
import { Downloads } from "./downloads.js";
import { formatMenu } from "./formats.js";

class Export extends Panel {
  follows = ["shown", "answer", "format"];

  build() {
    this.downloads = new Downloads("stems");
    this.subject = h("p");
    this.stems = h("div.toolbar");
    this.contents = h("span.hint");
    this.link = h("input", {
      type: "text",
      readonly: true,
      "aria-label": "Link",
      onfocus: () => this.link.select(),
    });
    this.linkNote = h("p.hint", { role: "status" });
    this.zip = button("Download the experiment (.zip)", () => this.saveZip());
    fill(
      this,
      this.subject,
      h("div.toolbar", null, this.stems, formatMenu()),
      this.downloads.element,
      h("div.toolbar", null, this.zip, this.contents),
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
    if (!this.shown) return;
    const reason = whyNoStems(lab.stale ? null : shown.result);
    const result = reason ? null : shown.result;
    const stem = (name, source) => {
      const id = result.ids[source];
      const onclick = () => this.downloads.save(({ ids }) => ids.indexOf(id));
      return h("button.action.primary", { type: "button", "data-key": id, onclick }, `Download ${name}`);
    };
    this.zip.disabled = !result;
    refill(this.stems, result?.names.map(stem));
    this.downloads.draw();
    this.link.value = location.origin + location.pathname + (shown.link && `?${shown.link}`);
    if (!result) return say(this.subject, reason);
    const { subject, wholeTitle, start, seconds, total, linkHasMixture } = result;
    say(this.subject, `${subject}, all ${clock(total)} of it: ${wholeTitle}`);
    const part =
      total > seconds ? `Only the excerpt, ${clock(start)} to ${clock(start + seconds)}: its` : "The";
    say(
      this.contents,
      `${part} stems, inputs, figures, scores and settings, and a command that reproduces them.`,
    );
    const carried = linkHasMixture
      ? "The link restores this mixture and every setting, but no painting, marks or names."
      : "The link has only the method, and opens on an example: it never carries your audio or voices.";
    say(this.linkNote, carried);
  }

  saveZip() {
    this.downloads.enqueue(async ({ request }) => {
      const file = await this.downloads.task.job("export", "Packing…", request);
      saveAs(file.name, downloadAddress(file));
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
