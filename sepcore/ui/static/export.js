// Taking results away: stems, a zip that reproduces them, a link, or the whole of a long file.
import { Panel, button, clock, fill, h, refill, saveAs, say, swatch } from "./dom.js";
import { lab } from "./lab.js";
import { address, post } from "./server.js";
import { Task } from "./task.js";

const current = () => ({ setup: lab.full(lab.result.setup) });

class Export extends Panel {
  follows = ["result"];

  build() {
    this.task = new Task();
    this.stems = h("div.toolbar");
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
      h("div.toolbar", null, this.zip, h("span.hint", null, contents)),
      this.stems,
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
    const { result } = lab;
    if (!result) return;
    const stem = (name, source) => {
      const save = async () => saveAs(name, await (await post("stem", { ...current(), source })).blob());
      return h(
        "button.action",
        { type: "button", "data-key": name, onclick: () => this.task.run(save) },
        swatch(source),
        name,
      );
    };
    refill(this.stems, result.files.map(stem));
    this.zip.disabled = !result.files.length;
    this.link.value = location.origin + location.pathname + (lab.link && `?${lab.link}`);
    say(
      this.linkNote,
      "The link restores the example and every setting. It never carries your audio, voices or painting.",
    );
  }

  saveZip() {
    this.task.run(async () => {
      const { name, ticket } = await this.task.job("export", "Packing…", current());
      saveAs(name, address(`files/${ticket}`));
    });
  }

  async copyLink() {
    this.link.select();
    try {
      await navigator.clipboard.writeText(this.link.value);
      say(this.linkNote, "Copied.");
    } catch {
      say(this.linkNote, "The link is selected: copy it with Ctrl+C."); // no clipboard over plain http
    }
  }
}

class WholeFile extends Panel {
  follows = ["result"];

  build() {
    this.task = new Task();
    this.summary = h("span.hint");
    this.links = h("div.toolbar", { role: "status" });
    const start = button("Separate the whole file", () => this.separate(), { class: "action primary" });
    fill(this, h("div.toolbar", null, start, this.summary), this.task.element, this.links);
  }

  draw() {
    const { result } = lab;
    this.hidden = !result?.names.length || result.total <= result.seconds;
    if (this.hidden) return;
    const painted = result.setup.strokes.length ? " Painting applies to the excerpt only." : "";
    say(
      this.summary,
      `The controls work on ${Math.round(result.seconds)} s of ${clock(result.total)}.${painted}`,
    );
    if (this.origin !== result.origin) fill(this.links);
    this.origin = result.origin;
  }

  separate() {
    this.task.run(async () => {
      const { title } = lab.result;
      const { files } = await this.task.job("whole", "Separating…", current());
      const link = ({ name, ticket }, source) =>
        h("a.action", { href: address(`files/${ticket}`), download: name }, swatch(source), name);
      fill(this.links, h("span.hint", null, `Ready (${title}):`), files.map(link));
    });
  }
}

customElements.define("sep-export", Export);
customElements.define("sep-whole-file", WholeFile);
