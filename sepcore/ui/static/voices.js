// Training a source from the visitor's own recording, and the list of those trained.
import { Panel, button, fill, h, refill, saveAs, say } from "./dom.js";
import { showTab } from "./form.js";
import { filePicker } from "./inputs.js";
import { lab } from "./lab.js";
import { library } from "./library.js";
import { Recorder } from "./recorder.js";
import { Refusal, download, forget } from "./server.js";
import { Task } from "./task.js";

function checkRoom() {
  const { maxVoices } = window.sepcorePage;
  if (library.voices.length >= maxVoices)
    throw new Error(`You have ${maxVoices} voices already. Delete one first.`);
}

/** The name, or the first of "name 2", "name 3"… that no voice has. */
function freeName(name) {
  const taken = (candidate) => library.voices.some((voice) => voice.name === candidate);
  let candidate = name;
  for (let number = 2; taken(candidate); number++) candidate = `${name} ${number}`;
  return candidate;
}

async function shelve(voice) {
  await library.add(voice);
  lab.change({ voices: null });
}

class Trainer extends Panel {
  build() {
    this.name = h("input", { type: "text", maxlength: 40, placeholder: "such as Ada, or my guitar" });
    this.task = new Task();
    this.outcome = h("p.notice", { role: "status", "data-kind": "prompt" });
    const recorder = new Recorder((file) => this.train([file]));
    const picker = filePicker("Or choose recordings", (files) => this.train(files), { multiple: true });
    const entry = h("div.either", null, recorder.element, picker);
    fill(this, h("label.field", null, "Name", this.name), entry, this.task.element, this.outcome);
  }

  train(files) {
    const typed = this.name.value.trim();
    this.task.enqueue(async () => {
      say(this.outcome, "");
      checkRoom();
      const name = freeName(typed || `Voice ${library.voices.length + 1}`);
      const clips = [];
      for (const file of files) clips.push((await this.task.upload("audio", file)).id);
      const { advice, downloads, ...voice } = await this.task.job("train", "Training…", { name, clips });
      const [file, keptFile] = await Promise.all(downloads.map(download));
      await shelve({ ...voice, file, keptFile });
      await forget(clips.filter((id) => ![lab.setup.upload?.id, lab.setup.recording?.id].includes(id)));
      if (this.name.value.trim() === typed) this.name.value = "";
      say(this.outcome, [`“${name}” is ready.`, ...advice].join(" "));
    });
  }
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
    this.task.enqueue(async () => {
      for (const file of files) {
        checkRoom();
        const voice = await this.task.upload("voice", file);
        if (library.voices.some(({ id }) => id === voice.id))
          throw new Refusal(`“${voice.name}” is here already.`, 400);
        await shelve({ ...voice, name: freeName(voice.name), file: new Blob([await file.arrayBuffer()]) });
      }
    });
  }

  remove(voice) {
    if (!confirm(`Delete “${voice.name}”? Unless you downloaded it, it cannot be restored.`)) return;
    this.task.enqueue(async () => {
      await library.remove(voice);
      lab.change({ voices: null });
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
      button("Download", () => saveAs(`${voice.name}.npz`, voice.file), {
        "aria-label": `Download ${voice.name}`,
      }),
      button("Delete", () => this.remove(voice), { "aria-label": `Delete ${voice.name}` }),
    );
  }

  draw() {
    const chosen = library.voices.filter(({ id }) => !this.unticked.has(id));
    const [first, second, third] = chosen.map(({ id }) => id);
    const open = (setup) => () => {
      // A single voice is tried against a bundled one.
      lab.load({ first, second: second ?? "allison", third: third ?? "", ...setup });
      // An earlier mixture is not of these voices, so the page asks for a new one.
      if (setup.content) lab.change({ [setup.origin === "record" ? "recording" : "upload"]: null });
      showTab("separate");
    };
    const mixable = chosen.length >= 1 && chosen.length <= 3 && chosen.every(({ kept }) => kept);
    const together = chosen.length < 2 || chosen.length > 3;
    const actions = h(
      "div.toolbar",
      null,
      button("Mix and score them", open({ origin: "mix" }), { disabled: !mixable, class: "action primary" }),
      button("Record them together", open({ origin: "record", content: "known" }), { disabled: together }),
      button("Upload them together", open({ origin: "upload", content: "known" }), { disabled: together }),
    );
    const help =
      "Tick two or three. Mixing uses a few seconds that training never saw, so its scores are true; " +
      "a voice loaded from a file has no such seconds.";
    const empty = h("p.empty", null, "No voices yet. Train two, then hear them pulled apart.");
    refill(
      this.list,
      library.voices.length ? [library.voices.map(this.line, this), actions, h("p.hint", null, help)] : empty,
    );
    const kept = library.lasting
      ? "Voices are kept in this browser until you delete them, and no other visitor can see them."
      : "This browser allows no storage, so voices last only until a reload. Download those you want to keep.";
    say(this.terms, `${kept} ${window.sepcorePage.privacy}`);
  }
}

customElements.define("sep-trainer", Trainer);
customElements.define("sep-voices", Voices);
