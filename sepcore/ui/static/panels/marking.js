// Saying who speaks in a span of a conversation, and taking it back.
import { button, h, refill, say, swatch } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { inOrder, marking, SHORTEST_MARK } from "../core/marks.js";
import { clamp, clock } from "../core/numbers.js";

const MOST_PEOPLE = 6;

/** Adds one act to the marks of the mixture that `result` is of. */
export function addMarking({ state: { origin } }, added) {
  lab.act({ [`${origin}.marks`]: [...lab.held(origin, "marks"), added] });
}

export class Marking {
  /** @type {[number, number] | null} */
  span = null;

  /** @param {(span: [number, number] | null, reveal: boolean) => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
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
  }

  select(span, { reveal = false, said = "" } = {}) {
    this.span = span;
    for (const [end, box] of this.boxes.entries()) box.value = span ? Number(span[end].toFixed(2)) : "";
    say(this.status, said);
    this.onSelect(span, reveal);
  }

  selectTurn({ who, span }, reveal) {
    this.select(span, { reveal, said: `${this.result.names[who]}, ${clock(span[0])} to ${clock(span[1])}` });
  }

  #typed() {
    const [from, to] = this.boxes.map((box) => clamp(box.valueAsNumber, 0, this.result.total));
    this.span = from < to ? [from, to] : null;
    this.onSelect(this.span, false);
  }

  #step(direction) {
    const turns = inOrder(this.result.diarisation.people);
    const [from, to] = this.span ?? [this.result.start, -1];
    const lies = ({ span }) => Math.sign(span[0] - from || span[1] - to) === direction;
    const turn = direction > 0 ? turns.find(lies) : turns.findLast(lies);
    if (turn) this.selectTurn(turn, true);
    else say(this.status, `There is no ${direction > 0 ? "later" : "earlier"} turn.`);
  }

  #mark(who) {
    const { result, span } = this;
    if (!span || span[1] - span[0] < SHORTEST_MARK)
      return say(this.status, `First choose a turn, or a span of at least ${SHORTEST_MARK} s.`);
    // People are numbered anew by each answer, so `who` means nobody while one is awaited.
    if (lab.working || lab.stale)
      return say(this.status, "The turns are being worked out. Mark it once they show.");
    const { people } = result.diarisation;
    const inside = ([start, end]) => Math.max(0, Math.min(end, span[1]) - Math.max(start, span[0]));
    const shares = people.map(({ turns }, other) =>
      other === who ? 0 : turns.reduce((sum, turn) => sum + inside(turn), 0),
    );
    const there =
      this.together.checked && Math.max(...shares) > 0 ? [shares.indexOf(Math.max(...shares))] : [];
    const added = marking(people, [who, ...there], span);
    addMarking(result, added);
    const sampled = added.turns.length > 1 + there.length ? " So are samples of that voice." : "";
    say(
      this.status,
      `${clock(span[0])} to ${clock(span[1])} is marked as ${result.names[who] ?? "someone else"}.${sampled}`,
    );
  }

  draw(result) {
    if (result.diarisation.recording !== this.result?.diarisation.recording) this.select(null);
    this.result = result;
    const { people } = result.diarisation;
    const choice = (who, ...face) =>
      h("button.action", { type: "button", "data-key": `mark ${who}`, onclick: () => this.#mark(who) }, face);
    refill(
      this.choices,
      h("span.hint", { "aria-hidden": "true" }, "Mark as"),
      people.map((_, who) => choice(who, swatch(who), result.names[who])),
      people.filter(({ label }) => label).length < MOST_PEOPLE && choice(null, "Someone else"),
    );
    const { origin } = result.state;
    const marks = lab.held(origin, "marks");
    const undo = () => {
      const held = lab.held(origin, "marks");
      lab.act({ [`${origin}.marks`]: held.slice(0, -1) });
      say(this.status, held.length ? "Undone." : "There is nothing to undo.");
    };
    const clear = () => {
      if (lab.held(origin, "marks").at(-1)?.turns.length) addMarking(result, { turns: [], afresh: true });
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
