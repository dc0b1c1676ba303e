// Training a source from the visitor's own recording, and the list of those trained.
import { button, filePicker, fill, h, Panel, refill, saveAs, say } from "../core/dom.js";
import { filesIn, lab } from "../core/lab.js";
import { library } from "../core/library.js";
import { download, forget, post, Refusal } from "../core/server.js";
import { showTab } from "../core/tabs.js";
import { Task } from "../core/task.js";
import { Recordings } from "./recordings.js";

export function checkRoom() {
  const { maxVoices } = window.sepcorePage;
  if (library.voices.length >= maxVoices)
    throw new Refusal(`You have ${maxVoices} voices already. Delete one first.`, 400);
}

/** A download has other bytes than its voice, and a name is part of a voice's id. So its audio decides. */
export function refuseCopy(voice) {
  const original = library.voices.find(
    ({ id, kept, seconds }) => id === voice.id || (kept && kept === voice.kept && seconds === voice.seconds),
  );
  if (original) throw new Refusal(`That voice is under Your voices already, as “${original.name}”.`, 400);
}

/** The name, or the first of "name 2", "name 3"… that no voice has. */
export function freeName(name) {
  const taken = (candidate) => library.voices.some((voice) => voice.name === candidate);
  let candidate = name;
  for (let number = 2; taken(candidate); number++) candidate = `${name} ${number}`;
  return candidate;
}

class Trainer extends Panel {
  build() {
    this.name = h("input", { type: "text", maxlength: 40, placeholder: "such as Ada, or my guitar" });
    this.task = new Task();
    this.outcome = h("p.notice", { role: "status", "data-kind": "prompt" });
    const recordings = new Recordings("voice", { label: "Train", use: (file) => this.train([file]) });
    recordings.draw();
    const picker = filePicker("Or choose recordings", (files) => this.train(files), { multiple: true });
    const entry = h("div.either", null, recordings.element, picker);
    fill(this, h("label.field", null, "Name", this.name), entry, this.task.element, this.outcome);
  }

  train(files) {
    const typed = this.name.value.trim();
    this.task.enqueue(async () => {
      say(this.outcome, "");
      checkRoom();
      const clips = [];
      const add = async (file) => clips.push((await this.task.upload("audio", file)).id);
      try {
        const refused = await this.task
          .each(files, add)
          .catch((error) => (error.status === 400 && clips.length ? error : Promise.reject(error)));
        await this.learn(freeName(typed || `Voice ${library.voices.length + 1}`), clips);
        if (this.name.value.trim() === typed) this.name.value = "";
        if (refused) throw refused;
      } finally {
        forget(clips.filter((id) => !filesIn(lab.state).includes(id))).catch(() => {});
      }
    });
  }

  async learn(name, clips) {
    const { advice, downloads, ...voice } = await this.task.job("train", "Training…", { name, clips });
    const [file, keptFile] = await Promise.all(downloads.map(download));
    await library.add({ ...voice, file, keptFile });
    say(this.outcome, [`“${name}” is ready.`, ...advice].join(" "));
  }
}

async function save({ id, name, kept }) {
  saveAs(`${name}.npz`, await (await post("voice", { id, name, kept })).blob());
}

class Voices extends Panel {
  follows = ["voices"];
  /** The voices left out of the next mixture. */
  unticked = new Set();

  build() {
    this.task = new Task();
    this.list = h("div.voices");
    this.terms = h("p.hint");
    const picker = filePicker("Load a saved voice (.npz)", (files) => this.load(files), { multiple: true });
    fill(this, this.list, picker, this.task.element, this.terms);
  }

  load(files) {
    const add = async (file) => {
      checkRoom();
      const { keptDownload, ...voice } = await this.task.upload("voice", file);
      refuseCopy(voice);
      const keptFile = keptDownload && (await download(keptDownload));
      await library.add({ ...voice, name: freeName(voice.name), file: await file.arrayBuffer(), keptFile });
    };
    this.task.enqueue(() => this.task.each(files, add));
  }

  save(voices) {
    this.task.enqueue(() => this.task.each(voices, save));
  }

  discard(voice) {
    if (!confirm(`Delete “${voice.name}”? Unless you downloaded it, it cannot be restored.`)) return;
    this.task.enqueue(async () => {
      await library.remove(voice);
      await forget([voice.id, voice.kept].filter(Boolean));
    });
  }

  line(voice) {
    const tick = h("input", {
      type: "checkbox",
      checked: !this.unticked.has(voice.id),
      "data-key": voice.id,
    });
    tick.onchange = () => {
      this.unticked[tick.checked ? "delete" : "add"](voice.id);
      this.draw();
    };
    const facts = `${Math.round(voice.seconds)} s of sound, ${voice.sizes.at(-1)} codewords`;
    return h(
      "div.voice",
      null,
      h("label", null, tick, h("span", null, h("strong", null, voice.name), h("span.hint", null, facts))),
      button("Download", () => this.save([voice]), {
        "aria-label": `Download ${voice.name}`,
      }),
      button("Delete", () => this.discard(voice), { "aria-label": `Delete ${voice.name}` }),
    );
  }

  draw() {
    const chosen = library.voices.filter(({ id }) => !this.unticked.has(id));
    const [first, second, third] = chosen.map(({ id }) => id);
    const open = (origin) => () => {
      // A single voice is tried against a bundled one.
      const slots = {
        first,
        second: second ?? "allison",
        third: third ?? "",
        ...(origin !== "mix" && { kind: "known" }),
      };
      lab.act({ origin, ...slots });
      showTab("separate");
    };
    const mixable = chosen.length >= 1 && chosen.length <= 3 && chosen.every(({ kept }) => kept);
    const together = chosen.length < 2 || chosen.length > 3;
    const actions = h(
      "div.toolbar",
      null,
      button("Mix and score them", open("mix"), { disabled: !mixable, class: "action primary" }),
      button("Record them together", open("record"), { disabled: together }),
      button("Upload them together", open("upload"), { disabled: together }),
      button("Download all", () => this.save(library.voices)),
    );
    const help =
      "Tick two or three. Mixing uses a few seconds that training never saw, so its scores are true; " +
      "a download holds those seconds too, but a file from the command line has none.";
    const empty = h("p.empty", null, "No voices yet. Train two, then hear them pulled apart.");
    refill(
      this.list,
      library.voices.length ? [library.voices.map(this.line, this), actions, h("p.hint", null, help)] : empty,
    );
    const kept = library.lasting
      ? "Voices are kept in this browser, for this address only, and no other visitor can see them. A browser may clear them after a long absence: download those you want to keep."
      : "This browser allows no storage, so voices last only until a reload. Download those you want to keep.";
    say(this.terms, `${kept} ${window.sepcorePage.privacy}`);
  }
}

customElements.define("sep-trainer", Trainer);
customElements.define("sep-voices", Voices);
