// Bringing in the visitor's own audio: a mixture, its true sources, or another tool's stems.
import { Panel, button, fill, h, refill, say } from "./dom.js";
import { lab } from "./lab.js";
import { Recorder } from "./recorder.js";
import { forget } from "./server.js";
import { Task } from "./task.js";

/** A place to choose or drop files. It filters nothing: the server goes by content, not by extension. */
export function filePicker(label, onFiles, { multiple = false } = {}) {
  const input = h("input", { type: "file", multiple, "aria-label": label });
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) onFiles(files);
  };
  return h("label.picker", null, input, h("span", null, label));
}

const sendAudio = async (task, file) => ({ id: (await task.upload("audio", file)).id, name: file.name });

/** The mixture: `field` is "upload" or "recording". */
class MixtureInput extends Panel {
  follows = ["form"];

  build() {
    this.field = this.getAttribute("field");
    this.task = new Task();
    this.current = h("div.file");
    this.recorder = this.field === "recording" ? new Recorder((file) => this.send(file)) : null;
    const entry =
      this.recorder?.element ?? filePicker("Choose or drop audio or video", ([file]) => this.send(file));
    const { limits, privacy } = window.sepcorePage;
    const terms = h("p.hint", null, `Up to ${limits.duration} and ${limits.size}. ${privacy}`);
    fill(this, entry, this.task.element, this.current, terms);
  }

  send(file) {
    this.task.enqueue(async () => lab.change({ [this.field]: await sendAudio(this.task, file) }));
  }

  draw() {
    this.hidden = !lab.form[this.field]?.visible;
    if (this.hidden) {
      if (this.recorder?.session) this.recorder.stop();
      say(this.task.notice, "");
    }
    const file = lab.setup[this.field];
    const remove = () => {
      lab.change({ [this.field]: null, origin: "example" });
      this.task.run(() => forget([file.id]));
    };
    refill(this.current, file && [h("span", null, file.name), button("Delete", remove)]);
  }
}

/** One file for each source: `field` is "references" or "estimates". */
class StemsInput extends Panel {
  follows = ["form"];

  build() {
    this.field = this.getAttribute("field");
    this.task = new Task();
    this.current = h("div");
    const picker = filePicker(this.getAttribute("label"), (files) => this.send(files), { multiple: true });
    fill(this, picker, this.task.element, this.current);
  }

  send(files) {
    this.task.enqueue(async () => {
      const added = [];
      for (const file of files) added.push(await sendAudio(this.task, file));
      lab.change({ [this.field]: [...(lab.pending(this.field) ?? lab.setup[this.field]), ...added] });
    });
  }

  draw() {
    this.hidden = !lab.form[this.field]?.visible;
    const stems = lab.setup[this.field] ?? [];
    const line = (stem, index) => {
      const remove = () => lab.change({ [this.field]: stems.filter((_, other) => other !== index) });
      const attributes = { "aria-label": `Remove ${stem.name}` };
      return h("div.file", null, h("span", null, stem.name), button("Remove", remove, attributes));
    };
    refill(this.current, stems.map(line));
  }
}

customElements.define("sep-mixture-input", MixtureInput);
customElements.define("sep-stems-input", StemsInput);
