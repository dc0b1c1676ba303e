import assert from "node:assert/strict";
import { test } from "node:test";
import { BlindRound, luck, TRIALS } from "../../../sepcore/ui/static/panels/blind-round.js";

test("luck is the binomial tail", () => {
  assert.deepEqual([0, 7, 8].map(luck), [1, 9 / 256, 1 / 256]);
});

test("a double click answers one trial", () => {
  const round = new BlindRound();
  round.hear("X");
  round.answer("A");
  round.answer("A");
  assert.equal(round.trial, 2);
});

test("each trial starts on A, and only right answers count", () => {
  let draws = 0;
  const round = new BlindRound(() => (draws++ % 2) * 0.9);
  while (!round.over) {
    assert.equal(round.sounding, "A");
    round.hear("X");
    round.answer(round.trial <= 4 ? round.sounding : "A");
  }
  assert.deepEqual([round.trial, round.right], [TRIALS + 1, 6]);
  round.hear("X");
  assert.equal(round.canAnswer, false);
});
