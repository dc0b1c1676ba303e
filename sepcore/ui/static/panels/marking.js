// Saying who speaks in a span of a conversation, and taking it back.
import { button, h, refill, say, swatch } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { inOrder, marking, NOBODY, overlap } from "../core/marks.js";
import { clamp, clock } from "../core/numbers.js";
import { playback } from "../player/playback.js";
import { shown } from "../player/shown.js";

const MOST_PEOPLE = 6;
const SHORTEST_SECONDS = 0.015; // one step of the diarisation

const marksOf = ({ recording }) => lab.held(recording, "marks") ?? [];

/** Adds one act to the marks of the recording that `result` is of. */
export const addMarking = (result, added) => lab.hold(result.recording, "marks", [...marksOf(result), added]);

export class Marking {
  constructor() {
    const box = () => h("input", { type: "number", min: 0, step: "any", oninput: () => this.#typed() });
    this.boxes = [box(), box()];
    this.together = h("input", { type: "checkbox" });
    this.choices = h("div.toolbar", { role: "group", "aria-label": "Mark the span as" });
    this.history = h("div.toolbar");
    this.status = h("p.hint", { role: "status" });
    const steps = [button("Previous turn", () => this.#step(-1)), button("Next turn", () => this.#step(1))];
    const times = ["From (s)", "To (s)"].map((label, end) => h("label.second", null, label, this.boxes[end]));
    this.element = h(
      "div.stack",
      null,
      h("div.toolbar", null, steps, times),
      this.choices,
      h(
        "div.control",
        null,
        h("label.switch", null, this.together, "Two speak at once: keep the one who is there"),
      ),
      this.history,
      this.status,
    );
    on("span", () => this.#showSpan());
  }

  #showSpan() {
    if (this.boxes.includes(document.activeElement)) return;
    const { span } = shown;
    for (const [end, box] of this.boxes.entries()) box.value = span ? Number(span[end].toFixed(2)) : "";
    const who = this.result?.diarisation.people.findIndex(({ turns }) => turns.includes(span));
    say(this.status, who >= 0 ? `${this.result.names[who]}, ${clock(span[0])} to ${clock(span[1])}` : "");
  }

  #typed() {
    const [from, to] = this.boxes.map((box) => clamp(box.valueAsNumber, 0, this.result.total));
    shown.select(from < to ? [from, to] : null);
  }

  #step(direction) {
    const turns = inOrder(this.result.diarisation.people);
    const [from, to] = shown.span ?? [playback.position, -1];
    const lies = ({ span }) => Math.sign(span[0] - from || span[1] - to) === direction;
    const turn = direction > 0 ? turns.find(lies) : turns.findLast(lies);
    if (!turn) return say(this.status, `There is no ${direction > 0 ? "later" : "earlier"} turn.`);
    shown.select(turn.span);
    playback.seek(turn.span[0]);
  }

  /** `id` is a person's, NOBODY, or null for someone new. */
  async #mark(id, name) {
    const [{ span }, { recording }] = [shown, this.result];
    if (!span || span[1] - span[0] < SHORTEST_SECONDS)
      return say(this.status, "First choose a turn or a span.");
    // A mark builds on the labels that the earlier ones have given.
    await lab.outbox.settled();
    const { result } = lab;
    const people = result.recording === recording && result.diarisation?.people;
    const who = id === null ? null : result.ids.indexOf(id);
    if (!people || (who === -1 && id !== NOBODY))
      return say(this.status, "The people have changed. Mark it again.");
    const shares = people.map(({ turns }, other) => (other === who ? 0 : overlap(turns, span)));
    const there =
      this.together.checked && Math.max(...shares) > 0 ? [shares.indexOf(Math.max(...shares))] : [];
    const added = id === NOBODY ? { turns: [[...span, NOBODY]] } : marking(people, [who, ...there], span);
    addMarking(result, added);
    const sampled = added.turns.length > 1 + there.length ? " Samples of the voices are marked too." : "";
    say(this.status, `${clock(span[0])} to ${clock(span[1])} is marked as ${name}.${sampled}`);
  }

  draw(result) {
    this.result = result;
    const { people } = result.diarisation;
    const choice = (id, name, colour = null) =>
      h(
        "button.action",
        { type: "button", "data-key": `mark ${id}`, onclick: () => this.#mark(id, name) },
        colour,
        name,
      );
    refill(
      this.choices,
      h("span.hint", { "aria-hidden": "true" }, "Mark as"),
      people.map((_, who) => choice(result.ids[who], result.names[who], swatch(who))),
      people.length < MOST_PEOPLE && choice(null, "Someone else"),
      choice(NOBODY, "Nobody"),
    );
    const marks = marksOf(result);
    const undo = () => {
      const held = marksOf(result);
      lab.hold(result.recording, "marks", held.slice(0, -1));
      say(this.status, held.length ? "Undone." : "There is nothing to undo.");
    };
    const clear = () => {
      if (marksOf(result).at(-1)?.turns.length) addMarking(result, { turns: [], afresh: true });
      say(this.status, "No marks apply now. Undo brings them back.");
    };
    // Not `disabled`, which would drop the focus after the last one.
    refill(
      this.history,
      button("Undo", undo, { "aria-label": "Undo the last mark", "aria-disabled": `${!marks.length}` }),
      button("Clear marks", clear, { "aria-disabled": `${!marks.at(-1)?.turns.length}` }),
    );
  }
}
