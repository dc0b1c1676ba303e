import assert from "node:assert/strict";
import { test } from "node:test";
import { clock, decimal, sideBySide, signed } from "../../../sepcore/ui/static/core/numbers.js";

test("nothing is written as minus zero, or as sixty seconds", () => {
  assert.deepEqual(
    [-0.04, -1.26].map((value) => decimal(value)),
    ["0.0", "−1.3"],
  );
  assert.deepEqual([0.04, 0.06].map(signed), ["0.0", "+0.1"]);
  assert.deepEqual([59.97, 61.5].map(clock), ["1:00.0", "1:01.5"]);
});

test("no point of a sweep covers another, and a lone one stays in place", () => {
  const heights = [100, 100, 109, 118, 200];
  const shifts = sideBySide(heights, 14);
  for (const a of heights.keys())
    for (let b = 0; b < a; b++) assert.ok(Math.hypot(heights[a] - heights[b], shifts[a] - shifts[b]) >= 14);
  assert.equal(shifts[4], 0);
});
