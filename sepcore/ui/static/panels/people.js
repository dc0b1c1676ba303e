// A conversation's people: naming one, keeping their voice, and their turns as a file.
import { button, filePicker, h, saveAs, say, swatch } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { library } from "../core/library.js";
import { renamed } from "../core/marks.js";
import { clock } from "../core/numbers.js";
import { download, post, Refusal } from "../core/server.js";
import { Task } from "../core/task.js";
import { addMarking } from "./marking.js";
import { checkRoom, freeName } from "./voices.js";

const plain = (name) => name.toLowerCase().replaceAll(" ", "");

export class People {
  /** Each is built once, so that an answer never takes a half-typed name away. */
  lines = [];

  constructor() {
    this.task = new Task();
    this.list = h("div.stack");
    this.status = h("p.hint", { role: "status" });
    const files = h(
      "div.toolbar",
      null,
      button("Download turns for Audacity", () => this.#save("labels")),
      button("Download turns as RTTM", () => this.#save("rttm")),
    );
    const picker = filePicker("Load turns: Audacity's labels, or RTTM", ([file]) => this.#load(file));
    this.element = h("div.stack", null, this.list, files, picker, this.task.element, this.status);
  }

  draw(result) {
    this.result = result;
    const { people } = result.diarisation;
    while (this.lines.length < people.length) this.lines.push(this.#line(this.lines.length));
    for (const [who, { element, box, keep }] of this.lines.entries()) {
      element.hidden = !people[who];
      if (!people[who]) continue;
      if (document.activeElement !== box && !lab.working) box.value = people[who].name;
      keep.setAttribute("aria-label", `Keep under Your voices: ${result.names[who]}`);
    }
  }

  #line(who) {
    const box = h("input", {
      type: "text",
      maxlength: 40,
      placeholder: `Person ${who + 1}`,
      "aria-label": `Name of person ${who + 1}`,
      onchange: () => this.#name(who, box.value.trim().replace(/\s+/g, " ")),
    });
    const keep = button("Keep under Your voices", () => this.#keep(who));
    const element = h("div.toolbar.naming", null, swatch(who), box, keep);
    this.list.append(element);
    return { element, box, keep };
  }

  #name(who, name) {
    this.#attempt(async ({ state, diarisation, names }) => {
      if (names.some((other, place) => place !== who && plain(other) === plain(name)))
        throw new Refusal(`Another stem is called “${name}” already.`, 400);
      if (!diarisation.people[who].turns.length)
        throw new Refusal(`${names[who]} has no turns to be known by.`, 400);
      const changes = renamed(state.has[state.origin], diarisation.people, who, name);
      for (const [field, value] of Object.entries(changes)) lab.act({ [`${state.origin}.${field}`]: value });
    });
  }

  #keep(who) {
    if (this.task.busy && this.keeping) return;
    this.keeping = true;
    this.#attempt(async ({ state, names }) => {
      checkRoom();
      const name = freeName(names[who]);
      const { advice, downloads, ...voice } = await this.task.job("keep", "Training…", {
        state,
        source: who,
        name,
      });
      if (library.voices.some(({ id }) => id === voice.id))
        throw new Refusal("That voice is under Your voices already.", 400);
      const [file, keptFile] = await Promise.all(downloads.map(download));
      await library.add({ ...voice, file, keptFile });
      say(this.status, [`“${name}” is under Your voices.`, ...advice].join(" "));
    });
    this.task.line.then(() => Object.assign(this, { keeping: false }));
  }

  #save(format) {
    this.#attempt(async ({ state }) => {
      const { name, text } = await (await post("turns", { state, format })).json();
      saveAs(name, new Blob([text], { type: "application/octet-stream" }));
    });
  }

  #load(file) {
    this.#attempt(async (result) => {
      const { turns, afresh } = await this.task.upload("turns", file);
      const late = turns.find(([start]) => start >= result.total);
      if (late) {
        const fault = `has a turn at ${clock(late[0])}, but the recording lasts ${clock(result.total)}`;
        throw new Refusal(`“${file.name}” ${fault}. Times must be in seconds, and from this recording.`, 400);
      }
      addMarking(result, { turns, afresh });
      say(
        this.status,
        `The turns in “${file.name}” are marked, in place of any earlier marks. Undo takes them back.`,
      );
    });
  }

  /** Runs `work` on the result, once the gestures under way have been answered. */
  #attempt(work) {
    const { recording } = this.result.diarisation;
    this.task.enqueue(async () => {
      say(this.status, "");
      const result = await lab.current();
      if (result.diarisation?.recording === recording) await work(result);
    });
  }
}
