import assert from "node:assert/strict";
import { test } from "node:test";
import { chainFrom, spanOf } from "../../../sepcore/ui/static/player/clips.js";

const excerpt = (start, seconds = 10) => spanOf({ start, seconds, total: 25, margin: 0.5 });
const [first, second, last] = [0, 9, 15].map((start) => excerpt(start));

test("an excerpt hands over before its end, but the last plays to the end", () => {
  assert.deepEqual([first.handover, last.handover], [9.5, 25]);
});

test("the next excerpt follows the first, and is alone after the handover", () => {
  assert.deepEqual(chainFrom([first, second], 9.2), [first, second]);
  assert.deepEqual(chainFrom([first, second], 9.7), [second]);
  assert.deepEqual(chainFrom([second, last], 16), [second, last]);
});

test("with nothing to follow, an excerpt plays out, and nothing is made up beyond it", () => {
  assert.deepEqual(chainFrom([first], 9.7), [first]);
  assert.deepEqual(chainFrom([first, last], 5), [first]);
  assert.deepEqual(chainFrom([first, last], 12), []);
});

test("the whole excerpt takes over from the short one that a seek began with", () => {
  assert.deepEqual(chainFrom([second, excerpt(11, 2.5)], 12), [second]);
});
