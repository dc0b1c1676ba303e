// Bringing in the visitor's own audio: a mixture, its true sources, or another tool's stems.
import { button, filePicker, fill, h, Panel, refill } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { copyOf } from "../core/server.js";
import { Task } from "../core/task.js";
import { Recordings } from "./recordings.js";

/** The mixture of an `origin`, "upload" or "record". It is replaced only once the server has accepted another. */
class MixtureInput extends Panel {
  follows = ["answer"];

  build() {
    this.origin = this.getAttribute("origin");
    this.task = new Task();
    this.current = h("div.stack");
    if (this.origin === "record") {
      const inUse = (id) => lab.held("record", "file")?.id === id;
      const onDelete = (id) => inUse(id) && this.discard();
      this.recordings = new Recordings("mixture", {
        label: "Use",
        use: (file) => this.send(file),
        inUse,
        onDelete,
      });
    }
    const entry =
      this.recordings?.element ?? filePicker("Choose or drop audio or video", ([file]) => this.send(file));
    const { limits, privacy } = window.sepcorePage;
    const terms = h("p.hint", null, `Up to ${limits.duration} and ${limits.size}. ${privacy}`);
    fill(this, entry, this.task.element, this.current, terms);
  }

  send(file, track) {
    this.task.enqueue(async () => {
      const upload = await this.task.upload("mixture", file, track);
      lab.act({ [`${this.origin}.file`]: { ...upload, name: file.name } });
    });
  }

  /** Its true sources and stems go with it. The example then takes its place in the player. */
  discard() {
    lab.act({ [`${this.origin}.file`]: null, origin: "example" });
  }

  draw() {
    if (this.recordings) return this.recordings.draw();
    const file = lab.held(this.origin, "file");
    const line =
      file &&
      h(
        "div.file",
        null,
        h("span", null, file.name),
        button("Delete", () => this.discard()),
      );
    refill(
      this.current,
      line,
      file?.notes?.map((note) => h("p.hint", null, note)),
      file?.tracks?.length > 1 && this.tracks(file),
    );
  }

  tracks({ id, track, tracks }) {
    const choose = ({ target }) => this.send(copyOf(id).file, Number(target.value));
    const options = tracks.map((title, index) =>
      h("option", { value: index + 1, selected: index + 1 === track }, title),
    );
    const select = h("select", { "data-key": "track", onchange: choose, disabled: !copyOf(id) }, options);
    return [
      h("label.field", null, "Sound track", select),
      !copyOf(id) && h("p.hint", null, "To hear another of its tracks, choose the file again."),
    ];
  }
}

/** One file for each source of an `origin`'s mixture: `field` is "references" or "estimates". */
class StemsInput extends Panel {
  follows = ["answer"];

  build() {
    this.origin = this.getAttribute("origin");
    this.field = this.getAttribute("field");
    this.task = new Task();
    this.current = h("div");
    const picker = filePicker(this.getAttribute("label"), (files) => this.send(files), { multiple: true });
    fill(this, picker, this.task.element, this.current);
  }

  get stems() {
    return lab.held(this.origin, this.field) ?? [];
  }

  set stems(stems) {
    lab.act({ [`${this.origin}.${this.field}`]: stems });
  }

  send(files) {
    const mixture = lab.held(this.origin, "file");
    this.task.enqueue(async () => {
      const added = [];
      const add = async (file) => {
        const { id } = await this.task.upload(this.field, file, undefined, mixture.id);
        added.push({ id, name: file.name });
      };
      try {
        await this.task.each(files, add);
      } finally {
        const isNew = ({ id, name }) => !this.stems.some((stem) => stem.id === id && stem.name === name);
        if (lab.held(this.origin, "file")?.id === mixture.id)
          this.stems = [...this.stems, ...added.filter(isNew)];
      }
    });
  }

  draw() {
    const line = (stem, index) => {
      const remove = () => {
        this.stems = this.stems.filter(({ id, name }) => id !== stem.id || name !== stem.name);
      };
      const attributes = { "aria-label": `Remove ${stem.name}`, "data-key": index };
      return h("div.file", null, h("span", null, stem.name), button("Remove", remove, attributes));
    };
    refill(this.current, this.stems.map(line));
  }
}

customElements.define("sep-mixture-input", MixtureInput);
customElements.define("sep-stems-input", StemsInput);
