// A conversation's people: naming one, keeping their voice, and their turns as a file.
import { button, filePicker, h, saveAs, say, swatch } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { library } from "../core/library.js";
import { NOBODY, silencesOf } from "../core/marks.js";
import { clock } from "../core/numbers.js";
import { download, post, Refusal } from "../core/server.js";
import { Task } from "../core/task.js";
import { shown } from "../player/shown.js";
import { addMarking } from "./marking.js";
import { checkRoom, freeName, refuseCopy } from "./voices.js";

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
    if (result.recording !== this.result?.recording)
      for (const each of [this.task.notice, this.status]) say(each, "");
    this.result = result;
    const { people } = result.diarisation;
    while (this.lines.length < people.length) this.lines.push(this.#line(this.lines.length));
    for (const [who, { element, box, keep }] of this.lines.entries()) {
      element.hidden = !people[who];
      if (!people[who]) continue;
      if (document.activeElement !== box && !lab.working) box.value = people[who].name;
      box.placeholder = people[who].name ? "" : result.names[who];
      keep.setAttribute("aria-label", `Keep under Your voices: ${result.names[who]}`);
    }
  }

  #line(who) {
    const typing = { id: "", result: null };
    const box = h("input", {
      type: "text",
      maxlength: 40,
      "aria-label": `Name of person ${who + 1}`,
      onfocus: () => Object.assign(typing, { id: this.result.ids[who], result: this.result }),
      onchange: () => this.#name(typing.result, typing.id, box.value.trim().replace(/\s+/g, " ")),
    });
    const keep = button("Keep under Your voices", () => this.#keep(this.result.ids[who]));
    const element = h("div.toolbar.naming", null, swatch(who), box, keep);
    this.list.append(element);
    return { element, box, keep };
  }

  #name({ recording, ids, names, diarisation }, id, name) {
    const taken = [NOBODY, ...names.filter((_, place) => ids[place] !== id)];
    const isTaken = taken.some((other) => plain(other) === plain(name));
    say(this.task.notice, isTaken ? `The name “${name}” is taken.` : "");
    if (isTaken) return;
    const { [id]: _, ...others } = lab.held(recording, "names") ?? {};
    const { label } = diarisation.people[ids.indexOf(id)];
    lab.hold(recording, "names", name ? { ...others, [id]: { name, instead_of: label } } : others);
  }

  #keep(id) {
    this.#attempt(async ({ request, names, ids }) => {
      checkRoom();
      const [source, name] = [ids.indexOf(id), freeName(names[ids.indexOf(id)])];
      const { advice, downloads, ...voice } = await this.task.job("keep", "Training…", {
        ...request,
        source,
        name,
      });
      refuseCopy(voice);
      const [file, keptFile] = await Promise.all(downloads.map(download));
      await library.add({ ...voice, file, keptFile });
      say(this.status, [`“${name}” is under Your voices.`, ...advice].join(" "));
    });
  }

  #save(format) {
    this.#attempt(async ({ request }) => {
      const { name, text } = await (await post("turns", { ...request, format })).json();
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
      const silences = silencesOf(turns, result.diarisation.people, result.total);
      addMarking(result, { turns: [...turns, ...silences], afresh });
      const rest = silences.length ? "Nobody speaks outside them." : "The lab finds any others.";
      say(
        this.status,
        `The turns in “${file.name}” replace any earlier marks. ${rest} Undo takes them back.`,
      );
    });
  }

  /** Runs `work` on the result, once the gestures under way have been answered. */
  #attempt(work) {
    const { recording } = this.result;
    this.task.enqueue(async () => {
      say(this.status, "");
      const result = await shown.settled();
      if (result.diarisation && result.recording === recording) await work(result);
    });
  }
}
