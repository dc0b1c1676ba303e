import assert from "node:assert/strict";
import { test } from "node:test";
import { Backlog } from "../../../sepcore/ui/static/live/backlog.js";
import { JitterBuffer } from "../../../sepcore/ui/static/live/jitter.js";

const [RATE, BLOCK, STEP] = [16_000, 128, 2048];
const tone = (at, length) =>
  Float32Array.from({ length }, (_, index) => Math.sin((2 * Math.PI * 100 * (at + index)) / RATE));

/** Each piece arrives `ageOf(number)` seconds after it began, and in order. One of no age is lost. */
function play(seconds, ageOf) {
  const [buffer, output, lags] = [new JitterBuffer(RATE), new Float32Array(seconds * RATE), []];
  let number = 0;
  for (let now = 0; now < output.length; now += BLOCK) {
    for (; number * STEP + ageOf(number) * RATE <= now; number++)
      if (ageOf(number)) buffer.add({ at: number * STEP, samples: tone(number * STEP, STEP) }, now);
    buffer.read(output.subarray(now, now + BLOCK), now);
    lags.push(buffer.lag / RATE);
  }
  return { output, lags, lag: buffer.lag };
}

test("pieces that arrive unevenly play untouched, at one lag", () => {
  const { output, lag } = play(4, (number) => 0.25 - 0.02 * (number % 3));
  assert.ok(lag / RATE < 0.28);
  const wanted = tone(RATE - lag, 3 * RATE);
  assert.ok(output.subarray(RATE).every((value, index) => Math.abs(value - wanted[index]) < 1e-5));
});

test("a stall or a lost piece makes no click, and the lag shrinks again", () => {
  const { output, lags } = play(12, (number) => ({ 10: 0.9, 70: 0 })[number] ?? 0.2);
  assert.ok(Math.max(...lags) > 0.9 && lags.at(-1) < 0.23);
  const bends = output.slice(2).map((value, index) => value - 2 * output[index + 1] + output[index]);
  assert.ok(bends.every((bend) => Math.abs(bend) < 0.03)); // the tone cut off where it is steepest has 0.039
  assert.ok(output.subarray(-RATE).some((value) => value > 0.99));
});

test("a backlog interleaves its channels, and keeps only the newest when it grows long", () => {
  const backlog = new Backlog(RATE);
  backlog.add({ at: 7, channels: [Float32Array.of(0.5, 2), Float32Array.of(-0.25, -2)] });
  const samples = Int16Array.of(16384, -8192, 32767, -32768);
  assert.deepEqual(backlog.take(), { at: 7, samples, skipped: false });
  for (let at = 0; at < 2 * RATE; at += BLOCK) backlog.add({ at, channels: [tone(at, BLOCK)] });
  const late = backlog.take();
  assert.ok(late.skipped && late.at + late.samples.length === 2 * RATE && late.samples.length <= 0.4 * RATE);
  assert.ok(backlog.isEmpty);
});
