// Pinning a result, and a blind test of whether it sounds different from the current one.
import { deck } from "./deck.js";
import { Panel, button, decimal, h, refill, row, signed, table } from "./dom.js";
import { lab } from "./lab.js";
import { listening } from "./listening.js";

const TRIALS = 8;

/** The chance of at least `right` correct answers by guessing. */
function luck(right) {
  let [ways, total] = [1, 0];
  for (let count = 0; count <= TRIALS; count++) {
    if (count >= right) total += ways;
    ways = (ways * (TRIALS - count)) / (count + 1);
  }
  return total / 2 ** TRIALS;
}

class Compare extends Panel {
  follows = ["listening"];
  round = null;

  draw() {
    const { result, pinned } = lab;
    if (!result?.names.length) return refill(this, h("p.hint", null, "There is nothing to compare yet."));
    if (this.round && (this.round.pair !== `${pinned?.key} ${result.key}` || !this.shown))
      return this.finish();
    const pin = button("Pin this result", () => lab.pin(result), {
      class: pinned ? "action" : "action primary",
    });
    const tools = h("div.toolbar", null, pin, pinned && button("Unpin", () => lab.pin(null)));
    if (!pinned) {
      return refill(
        this,
        tools,
        h("p.hint", null, "Pin it, change a setting, then switch between the two as they play."),
      );
    }
    if (pinned.key === result.key)
      return refill(this, tools, h("p.hint", null, "Pinned. Now change a setting."));
    refill(
      this,
      tools,
      this.differences(pinned, result),
      h("h3", null, "Can you hear the difference?"),
      this.blindTest(),
    );
  }

  differences(pinned, result) {
    const label = (name, { title, ceiling }) => [
      h("strong", null, name),
      ` ${title}${ceiling ? " (a ceiling)" : ""}`,
    ];
    if (!pinned.scores || !result.scores) {
      return [h("p", null, label("A, pinned:", pinned)), h("p", null, label("B, current:", result))];
    }
    const [before, after] = [pinned, result].map(({ scores }) => scores.summary[0].values);
    const known = (name) => typeof before[name] === "number" && typeof after[name] === "number";
    const columns = result.scores.columns.filter((name) => known(name) && name !== "stoi");
    const titles = columns.map((name) => window.sepcorePage.measures[name].title);
    return table(
      "Score differences",
      ["Mean over the sources, dB", ...titles],
      [
        row(
          label("A, pinned:", pinned),
          columns.map((name) => decimal(before[name])),
        ),
        row(
          label("B, current:", result),
          columns.map((name) => decimal(after[name])),
        ),
        row(
          "B minus A",
          columns.map((name) => signed(after[name] - before[name])),
          { class: "mean" },
        ),
      ],
    );
  }

  blindTest() {
    const { round } = this;
    const start = button("Start a blind round", () => this.start());
    if (!round) return [h("p.hint", null, `X is secretly A or B. Say which, ${TRIALS} times.`), start];
    if (round.trial > TRIALS) {
      const chance = luck(round.right);
      const verdict = chance < 0.05 ? "You can hear the difference." : "That could well be luck.";
      const odds = `Guessing does at least as well ${decimal(100 * chance)} % of the time.`;
      return [h("p", { role: "status" }, `${round.right} of ${TRIALS} right. ${odds} ${verdict}`), start];
    }
    const hear = (letter) =>
      button(`Hear ${letter}`, () => this.hear(letter), { "aria-pressed": `${round.heard === letter}` });
    const answer = (letter) =>
      button(`X is ${letter}`, () => this.answer(letter), { class: "action primary" });
    const trial = h("span.hint", { role: "status" }, `Trial ${round.trial} of ${TRIALS}`);
    const stop = button("End the round", () => this.finish());
    return h("div.toolbar", null, trial, [..."ABX"].map(hear), [..."AB"].map(answer), stop);
  }

  start() {
    this.round = { pair: `${lab.pinned.key} ${lab.result.key}`, trial: 0, right: 0 };
    this.answer(null);
    this.querySelector('[data-key="Hear X"]').focus();
  }

  hear(letter) {
    this.round.heard = letter;
    const hidden = (letter === "X" ? this.round.x : letter) === "A" ? lab.pinned : lab.result;
    listening.choose({ hidden, truth: false, source: Math.max(0, listening.source) });
    deck.play();
  }

  answer(letter) {
    const { round } = this;
    if (letter === round.x) round.right++;
    round.x = Math.random() < 0.5 ? "A" : "B";
    if (++round.trial > TRIALS) return listening.choose({ hidden: null });
    // Each trial starts on A, so that the moment of switching gives nothing away.
    this.hear("A");
  }

  finish() {
    this.round = null;
    listening.choose({ hidden: null });
  }
}

customElements.define("sep-compare", Compare);
