// Bringing in the visitor's own audio: a mixture, its true sources, or another tool's stems.
import { button, filePicker, fill, h, Panel, refill } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { copyOf } from "../core/server.js";
import { takes } from "../core/takes.js";
import { Task } from "../core/task.js";
import { Recordings } from "./recordings.js";

/** The files of an `origin`, "upload" or "record". Each keeps its work until it is deleted. */
class MixtureInput extends Panel {
  follows = ["answer"];

  build() {
    this.origin = this.getAttribute("origin");
    this.task = new Task();
    this.current = h("div.stack");
    if (this.origin === "record") {
      const inUse = (id) => lab.state.record === id;
      const onDelete = (id) => this.discard(id);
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
    this.terms = h("p.hint", null, `Up to ${limits.duration} and ${limits.size}. ${privacy}`);
    fill(this, entry, this.task.element, this.current, this.terms);
  }

  send(file, track) {
    this.task.enqueue(async () => {
      const upload = await this.task.upload("mixture", file, track);
      lab.openFile(this.origin, { ...upload, name: file.name });
    });
  }

  /** Its work goes with it. If it is on screen, the example takes its place in the player. */
  discard(id) {
    if (id === lab.recording) lab.act({ origin: "example" });
    lab.hold(id, "delete", true);
  }

  draw() {
    const file = lab.held(lab.state[this.origin], "file");
    this.terms.hidden = Boolean(file);
    if (this.recordings) return this.recordings.draw();
    const files = Object.values(lab.state.has).flatMap((holding) => holding.file ?? []);
    const uploads = files.filter(({ id }) => id === file?.id || !takes.copyOf(id));
    refill(
      this.current,
      uploads.map((each) => this.line(each, each.id === file?.id)),
      file?.notes.map((note) => h("p.hint", null, note)),
      file?.tracks.length > 1 && this.tracks(file),
    );
  }

  line(file, inUse) {
    const name = file.name + (file.tracks.length > 1 ? `, track ${file.track}` : "");
    const action = (text, onclick) =>
      button(text, onclick, { "aria-label": `${text}: ${name}`, "data-key": `${text} ${file.id}` });
    const remove = () =>
      confirm(`Delete ${name} from the lab, with your work on it?`) && this.discard(file.id);
    return h(
      "div.file",
      null,
      h("span", null, h(inUse ? "strong" : "span", null, name)),
      !inUse && action("Use", () => lab.hold(this.origin, "file", file)),
      action("Delete", remove),
    );
  }

  tracks({ id, track, tracks }) {
    const choose = ({ target }) => {
      this.send(copyOf(id).file, Number(target.value));
      this.task.line.then(() => lab.outbox.settled()).then(() => this.draw()); // back, if it is refused
    };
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

/** One file for each source of a `recording`: `field` is "references" or "estimates". */
class StemsInput extends Panel {
  follows = ["answer"];

  build() {
    this.recording = this.getAttribute("recording");
    this.field = this.getAttribute("field");
    this.task = new Task();
    this.current = h("div");
    const picker = filePicker(this.getAttribute("label"), (files) => this.send(files), { multiple: true });
    fill(this, picker, this.task.element, this.current);
  }

  get stems() {
    return lab.held(this.recording, this.field) ?? [];
  }

  set stems(stems) {
    lab.hold(this.recording, this.field, stems);
  }

  send(files) {
    this.task.enqueue(async () => {
      const added = [];
      const add = async (file) => {
        const { id } = await this.task.upload(this.field, file, undefined, this.recording);
        added.push({ id, name: file.name });
      };
      try {
        await this.task.each(files, add);
      } finally {
        const isNew = ({ id, name }) => !this.stems.some((stem) => stem.id === id && stem.name === name);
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
