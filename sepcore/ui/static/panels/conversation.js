// A conversation's people: any doubts about them, and the tools to correct and name them.
import { amend, fill, h, Panel, say } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { shown } from "../player/shown.js";
import { Marking } from "./marking.js";
import { People } from "./people.js";

class Conversation extends Panel {
  follows = ["shown", "status"];

  build() {
    this.summary = h("strong");
    this.notes = h("div.stack", { role: "status" });
    this.marking = new Marking();
    this.people = new People();
    const marks = h("details", null, h("summary", null, "Correct the turns"), this.marking.element);
    const how = " Their turns are above the spectrograms. Click one, or drag over a span, to say who speaks.";
    fill(
      this,
      h("p", null, this.summary, h("span.hint", null, how)),
      this.notes,
      marks,
      h("details", null, h("summary", null, "Names, voices and files of turns"), this.people.element),
    );
    this.setAttribute("role", "region");
    this.setAttribute("aria-label", "The people");
    on("dragged", () => Object.assign(marks, { open: true }));
  }

  draw() {
    const { result } = shown;
    // After a refusal they stay, so that the mark that caused it can be undone.
    this.hidden = !result?.diarisation || result.recording !== lab.recording;
    if (this.hidden) return;
    const { people, counted, notes } = result.diarisation;
    say(
      this.summary,
      `${people.length} ${people.length > 1 ? "people" : "person"}${counted ? " found" : ""}.`,
    );
    amend(
      this.notes,
      notes.map((note) => h("p.notice", null, note)),
    );
    this.marking.draw(result);
    this.people.draw(result);
  }
}

customElements.define("sep-conversation", Conversation);
