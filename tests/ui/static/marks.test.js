import assert from "node:assert/strict";
import { test } from "node:test";
import { marking, silencesOf } from "../../../sepcore/ui/static/core/marks.js";

const person = (more) => ({ name: "", label: null, clear: [], turns: [], marks: [], ...more });

test("a first mark takes samples of the voice from outside the span", () => {
  const people = [person({ label: "person1" }), person({ clear: [[10, 20]] })];
  assert.deepEqual(marking(people, [1], [9, 16]).turns, [
    [9, 16, "person2"],
    [16.25, 19.75, "person2"],
  ]);
  assert.deepEqual(marking(people, [1], [0, 1]).turns[1], [13.5, 16.5, "person2"]);
  assert.deepEqual(marking(people, [1], [9, 21]).turns, [[9, 21, "person2"]]);
  assert.deepEqual(marking(people, [0], [1, 2]).turns, [[1, 2, "person1"]]);
});

test("someone new never gets a label that is in use", () => {
  const people = [person({ label: "person2" }), person()];
  const labels = marking(people, [null, 1], [1, 2]).turns.map(([, , label]) => label);
  assert.deepEqual(labels, ["person1", "person3"]);
});

test("someone new takes samples of everyone else along, so that they are one more", () => {
  const people = [person({ clear: [[10, 20]] }), person({ label: "Ben" })];
  assert.deepEqual(marking(people, [null], [1, 2]).turns, [
    [1, 2, "person1"],
    [13.5, 16.5, "person2"],
  ]);
});

test("a file of most turns leaves the gaps to nobody, and one of a few samples does not", () => {
  const people = [person({ turns: [[0, 4]] }), person({ turns: [[5, 9]] })];
  const turns = [
    [5, 7, "B"],
    [0, 4, "A"],
  ];
  assert.deepEqual(silencesOf(turns, people, 10), [
    [4, 5, "nobody"],
    [7, 10, "nobody"],
  ]);
  assert.deepEqual(silencesOf(turns.slice(0, 1), people, 10), []);
});
