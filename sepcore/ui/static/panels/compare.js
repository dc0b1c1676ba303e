// Pinning a result, and a blind test of whether it sounds different from the current one.

import { button, h, Panel, refill, row, table } from "../core/dom.js";
import { lab, whyNoStems } from "../core/lab.js";
import { decimal, signed } from "../core/numbers.js";
import { playback } from "../player/playback.js";
import { shown } from "../player/shown.js";
import { BlindRound, luck, TRIALS } from "./blind-round.js";
import { estimatedDifferences } from "./estimated-scores.js";

const DOUBLE_TAP_MS = 600;

const pairOnScreen = () => `${lab.pinned?.wholeKey} ${lab.result.wholeKey}`;

class Compare extends Panel {
  follows = ["shown", "answer", "estimates"];
  /** The blind round, and the `pair` of results that it is about. It waits while others are on screen. */
  round = null;
  pair = "";
  calmFrom = 0;

  draw() {
    const [{ result, pinned }, { pin }] = [lab, lab.state];
    if (shown.blind && !this.shown) return shown.choose({ blind: null });
    if (whyNoStems(result)) return refill(this, h("p.hint", null, whyNoStems(result)));
    const tools = h(
      "div.toolbar",
      null,
      button("Pin this result", () => lab.act({ pin: true }), {
        class: pin ? "action" : "action primary",
        disabled: shown.usePinned,
      }),
      pin && button("Unpin", () => lab.act({ pin: false })),
    );
    const hint = (text) => h("p.hint", { role: "status" }, text);
    const waits = pin && this.round && !this.round.over && this.pair !== pairOnScreen();
    const paused = waits && hint("Your blind round waits until its two results are back.");
    if (!pin)
      return refill(this, tools, hint("Pin it, change a setting, then switch between the two as they play."));
    if (!pinned)
      return refill(
        this,
        tools,
        hint(`Still pinned: a result of ${pin.subject}. Go back to it to compare.`),
        paused,
      );
    if (pinned.wholeKey === result.wholeKey)
      return refill(this, tools, hint("Pinned. Now change a setting."), paused);
    const heading = h("h2", null, "Can you hear the difference?");
    refill(this, tools, this.differences(pinned, result), heading, paused, this.blindTest());
  }

  differences(pinned, result) {
    const label = (name, { title, ceiling }) => [
      h("strong", null, name),
      ` ${title}${ceiling ? " (a ceiling)" : ""}`,
    ];
    const titles = [h("p", null, label("A, pinned:", pinned)), h("p", null, label("B, current:", result))];
    if (!pinned.scores || !result.scores)
      return [titles, !pinned.scores && !result.scores && estimatedDifferences(pinned, result)];
    const [before, after] = [pinned, result].map(({ scores }) => scores.summary[0].values);
    const known = (name) => typeof before[name] === "number" && typeof after[name] === "number";
    const line = (name) =>
      row(window.sepcorePage.measures[name].title, [
        decimal(before[name]),
        decimal(after[name]),
        signed(after[name] - before[name]),
      ]);
    const lines = result.scores.columns.filter(known).map(line);
    return [titles, table("Score differences", ["Mean, dB", "A", "B", "B minus A"], lines)];
  }

  blindTest() {
    const round = this.pair === pairOnScreen() && this.round;
    // The second half of a double tap on the last answer lands here.
    const start = button("Start a blind round", () => performance.now() > this.calmFrom && this.start());
    if (!round) return [h("p.hint", null, `X is secretly A or B. Say which, ${TRIALS} times.`), start];
    if (round.over) {
      const chance = luck(round.right);
      const verdict = chance < 0.05 ? "You can hear the difference." : "That could well be luck.";
      const odds = `Guessing does at least as well ${decimal(100 * chance)} % of the time.`;
      return [h("p", { role: "status" }, `${round.right} of ${TRIALS} right. ${odds} ${verdict}`), start];
    }
    const hear = (letter) =>
      button(`Hear ${letter}`, () => this.hear(letter), {
        "aria-pressed": `${shown.blind !== null && round.heard === letter}`,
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
    shown.viewStems();
    playback.prepare([...lab.pinned.tracks, ...lab.result.tracks].map(({ wav }) => wav));
    const blind = this.round.sounding === "A" ? "pinned" : "current";
    const wanted = lab.result.ids.includes(shown.track) ? shown.track : lab.result.ids[0];
    shown.choose({ blind, usePinned: false, wanted }, { afresh: true });
    playback.play();
  }

  answer(letter) {
    this.round.answer(letter);
    this.calmFrom = performance.now() + DOUBLE_TAP_MS;
    if (this.round.over) shown.choose({ blind: null });
    else this.hear("A");
    this.focusOnX();
  }

  focusOnX() {
    /** @type {HTMLElement} */ (this.querySelector('[data-key="Hear X"], [data-key^="Start"]'))?.focus();
  }

  finish() {
    this.round = null;
    shown.choose({ blind: null });
  }
}

customElements.define("sep-compare", Compare);
