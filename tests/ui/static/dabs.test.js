import assert from "node:assert/strict";
import { test } from "node:test";
import { Dabs } from "../../../sepcore/ui/static/player/dabs.js";

const FINE = [5 / 900, 5 / 150];

test("a long stroke goes on to its end, and stays no larger than the picture", () => {
  const dabs = new Dabs(FINE, { x: 0, y: 0 });
  for (let pass = 1; pass <= 500; pass++) dabs.extend({ x: pass % 2, y: (pass % 50) / 100 });
  dabs.extend({ x: 0.5, y: 1 });
  assert.deepEqual(dabs.points.at(-1), [0.5, 1]);
  assert.ok(dabs.points.length > 1000 && dabs.points.length < 4 / (FINE[0] * FINE[1]));
});

test("a slow stroke leaves no gap", () => {
  const dabs = new Dabs(FINE, { x: 0, y: 0.5 });
  for (let step = 1; step <= 2000; step++) dabs.extend({ x: step / 2000, y: 0.5 });
  const gaps = dabs.points.slice(1).map(([x], index) => x - dabs.points[index][0]);
  assert.ok(dabs.points.at(-1)[0] > 0.99 && Math.max(...gaps) < 1.2 * FINE[0]);
});
