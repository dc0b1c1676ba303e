// Pinning a result, and a blind test of whether it sounds different from the current one.

import { button, h, Panel, refill, row, table } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { decimal, signed } from "../core/numbers.js";
import { listening } from "../player/listening.js";
import { playback } from "../player/playback.js";
import { BlindRound, luck, TRIALS } from "./blind-round.js";
import { estimatedDifferences } from "./estimated-scores.js";

const pairOnScreen = () => `${lab.pinned?.key} ${lab.result.key}`;

class Compare extends Panel {
  follows = ["listening", "estimates"];
  /** The blind round, and the `pair` of results that it is about. It waits while others are on screen. */
  round = null;
  pair = "";

  draw() {
    const { result, pin, pinned } = lab;
    if (listening.blind && !this.shown) return listening.choose({ blind: null });
    if (!result?.names.length) return refill(this, h("p.hint", null, "There is nothing to compare yet."));
    const tools = h(
      "div.toolbar",
      null,
      button("Pin this result", () => lab.setPin(lab.result), { class: pin ? "action" : "action primary" }),
      pin && button("Unpin", () => lab.setPin(null)),
    );
    const hint = (text) => h("p.hint", { role: "status" }, text);
    const waits =
      this.round && !this.round.over && this.pair !== pairOnScreen() && this.pair.startsWith(`${pin?.key} `);
    const paused = waits && hint("Your blind round waits until its two results are back.");
    if (!pin)
      return refill(this, tools, hint("Pin it, change a setting, then switch between the two as they play."));
    if (!pinned) {
      const why =
        pin.mixture === result.mixture ? "It has other stems than this result" : "It is of another mixture";
      return refill(
        this,
        tools,
        hint(`Still pinned: ${pin.subject}, ${pin.title}. ${why}, so go back to compare.`),
        paused,
      );
    }
    if (pinned.key === result.key) return refill(this, tools, hint("Pinned. Now change a setting."), paused);
    const heading = h("h2", null, "Can you hear the difference?");
    refill(this, tools, this.differences(pinned, result), heading, paused, this.blindTest());
  }

  differences(pinned, result) {
    const label = (name, { title, ceiling }) => [
      h("strong", null, name),
      ` ${title}${ceiling ? " (a ceiling)" : ""}`,
    ];
    if (!pinned.scores || !result.scores) {
      return [
        h("p", null, label("A, pinned:", pinned)),
        h("p", null, label("B, current:", result)),
        !pinned.scores && !result.scores && estimatedDifferences(result),
      ];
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
    const round = this.pair === pairOnScreen() && this.round;
    const start = button("Start a blind round", () => this.start());
    if (!round) return [h("p.hint", null, `X is secretly A or B. Say which, ${TRIALS} times.`), start];
    if (round.over) {
      const chance = luck(round.right);
      const verdict = chance < 0.05 ? "You can hear the difference." : "That could well be luck.";
      const odds = `Guessing does at least as well ${decimal(100 * chance)} % of the time.`;
      return [h("p", { role: "status" }, `${round.right} of ${TRIALS} right. ${odds} ${verdict}`), start];
    }
    const hear = (letter) =>
      button(`Hear ${letter}`, () => this.hear(letter), {
        "aria-pressed": `${listening.blind !== null && round.heard === letter}`,
      });
    const answer = (letter) =>
      button(`X is ${letter}`, () => this.answer(letter), {
        class: "action primary",
        disabled: !round.canAnswer,
      });
    const trial = h(
      "span.hint",
      { role: "status" },
      `Trial ${round.trial} of ${TRIALS}: hear X, then answer.`,
    );
    const stop = button("End the round", () => this.finish());
    return h("div.toolbar", null, trial, [..."ABX"].map(hear), [..."AB"].map(answer), stop);
  }

  start() {
    this.round = new BlindRound();
    this.pair = pairOnScreen();
    this.hear("A");
    this.focusOnX();
  }

  hear(letter) {
    this.round.hear(letter);
    listening.showPinned(false);
    playback.prepare([...lab.pinned.tracks, ...lab.result.tracks].filter(({ role }) => role === "estimate"));
    const blind = this.round.sounding === "A" ? "pinned" : "current";
    listening.choose({ blind, truth: false, source: Math.max(0, listening.source) }, { afresh: true });
    playback.play();
  }

  answer(letter) {
    this.round.answer(letter);
    if (this.round.over) listening.choose({ blind: null });
    else this.hear("A");
    this.focusOnX();
  }

  focusOnX() {
    /** @type {HTMLElement} */ (this.querySelector('[data-key="Hear X"], [data-key^="Start"]'))?.focus();
  }

  finish() {
    this.round = null;
    listening.choose({ blind: null });
  }
}

customElements.define("sep-compare", Compare);
