import assert from "node:assert/strict";
import { test } from "node:test";
import { gainsOf, heardLevels, UNTOUCHED } from "../../../sepcore/ui/static/player/levels.js";

const fader = (change) => ({ ...UNTOUCHED, ...change });

test("a mute silences one stem, and a solo all the others", () => {
  assert.deepEqual(heardLevels([fader({ muted: true }), fader({ level: -6 })]), [null, -6]);
  const soloed = [fader({ solo: true, muted: true, level: 3 }), fader({}), fader({ solo: true })];
  assert.deepEqual(heardLevels(soloed), [3, null, 0]);
});

test("a boost keeps the balance and stays within full scale", () => {
  assert.deepEqual(gainsOf([0, null, -20], 0.6), [1, 0, 0.1]);
  assert.deepEqual(gainsOf([20, 0], 0.5), [2, 0.2]);
  assert.deepEqual(gainsOf([null, null], 0.6), [0, 0]);
});
