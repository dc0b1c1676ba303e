import assert from "node:assert/strict";
import { test } from "node:test";
import { marking, renamed } from "../../../sepcore/ui/static/core/marks.js";

const person = (more) => ({ name: "", label: null, naming: null, clear: [], turns: [], marks: [], ...more });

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

test("a name replaces only that person's, and one from a file is changed in the marks", () => {
  const people = [person({ name: "Ada", label: "Ada" }), person({ name: "Ben", naming: 1, clear: [[3, 4]] })];
  const held = {
    marks: [{ turns: [[0, 1, "Ada"]], afresh: true }],
    names: ["Cy", "Ben"].map((name) => ({ name, spans: [[5, 6]] })),
  };
  assert.deepEqual(renamed(held, people, 1, "Bo"), {
    names: [held.names[0], { name: "Bo", spans: [[3, 4]] }],
  });
  assert.deepEqual(renamed(held, people, 1, ""), { names: [held.names[0]] });
  assert.deepEqual(renamed(held, people, 0, "Adele").marks, [{ turns: [[0, 1, "Adele"]], afresh: true }]);
  assert.deepEqual(renamed(held, people, 0, "").marks[0].turns, [[0, 1, "person1"]]);
});
