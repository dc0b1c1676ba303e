// A Record button, above the takes that were made with it.
import { button, h, refill, saveAs } from "../core/dom.js";
import { on } from "../core/events.js";
import { clock } from "../core/numbers.js";
import { Recorder } from "../core/recorder.js";
import { takes } from "../core/takes.js";

export class Recordings {
  /**
   * @param {"mixture" | "voice"} purpose
   * @param {object} uses
   * @param {string} uses.label Of the button that uses a take again.
   * @param {(file: File) => void} uses.use Also gets each new take.
   * @param {(fileId: string) => boolean} [uses.inUse]
   * @param {(fileId: string) => void} [uses.onDelete]
   */
  constructor(purpose, uses) {
    this.purpose = purpose;
    this.uses = uses;
    this.recorder = new Recorder(async (wav, seconds) =>
      uses.use((await takes.add(purpose, wav, seconds)).file),
    );
    this.list = h("div.takes");
    this.element = h("div.stack", null, this.recorder.element, this.list);
    on("takes", () => this.draw());
  }

  draw() {
    const own = takes.all.filter(({ purpose }) => purpose === this.purpose);
    const kept = own.every(({ stored }) => stored)
      ? "Recordings last until this tab is closed. Download any that you want to keep."
      : "This browser has no room to store a recording, so a reload would lose it. Download it to keep it.";
    refill(this.list, own.map(this.line, this), own.length > 0 && h("p.hint", null, kept));
  }

  line(take) {
    const { file, fileId, seconds } = take;
    const { label, use, inUse, onDelete } = this.uses;
    const action = (text, onclick) =>
      button(text, onclick, { "aria-label": `${text}: ${file.name}`, "data-key": `${text} ${take.id}` });
    const remove = async () => {
      if (!confirm(`Delete ${file.name}? Unless you downloaded it, it cannot be restored.`)) return;
      await takes.remove(take);
      onDelete?.(fileId);
    };
    const current = inUse?.(fileId);
    return h(
      "div.file",
      null,
      h("span", null, h(current ? "strong" : "span", null, file.name), ` ${clock(seconds)}`),
      !current && action(label, () => use(file)),
      action("Download", () => saveAs(file.name, file)),
      action("Delete", remove),
    );
  }
}
