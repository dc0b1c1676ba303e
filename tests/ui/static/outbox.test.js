import assert from "node:assert/strict";
import { test } from "node:test";
import { Outbox } from "../../../sepcore/ui/static/core/outbox.js";

const turn = () => new Promise(setImmediate);

/** An outbox whose requests the test answers. */
function held() {
  const [requests, errors] = [[], []];
  const send = (gestures) => new Promise((answer, fail) => requests.push({ gestures, answer, fail }));
  return {
    outbox: new Outbox(
      send,
      (error) => errors.push(error),
      () => {},
    ),
    requests,
    errors,
  };
}

test("a dragged slider builds no backlog, and is not pulled back by an early answer", async () => {
  const { outbox, requests } = held();
  for (const kappa of [1, 2, 3]) {
    outbox.add("kappa", kappa);
    await turn();
  }
  requests[0].answer();
  await turn();
  assert.equal(outbox.latest("kappa", 1), 3);
  requests[1].answer();
  await outbox.settled();
  assert.deepEqual(
    requests.map(({ gestures }) => gestures),
    [[["kappa", 1]], [["kappa", 3]]],
  );
  assert.equal(outbox.latest("kappa", "shown"), "shown");
});

test("gestures keep their order, so that each acts on the mixture that it was made on", async () => {
  const { outbox, requests } = held();
  const gestures = [
    ["origin", "upload"],
    ["kind", "song"],
    ["origin", "record"],
    ["kind", null],
  ];
  for (const gesture of gestures) outbox.add(...gesture);
  await turn();
  assert.deepEqual(requests[0].gestures, gestures);
  assert.equal(outbox.latest("kind", "shown"), null);
});

test("a link whose first request fails is kept and tried again", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { outbox, requests, errors } = held();
  outbox.add("link", "size=50");
  for (const [attempt, status] of [0, 503, 500].entries()) {
    await turn();
    requests[attempt].fail({ status });
    await turn();
    assert.equal(requests.length, attempt + 1);
    t.mock.timers.tick(8000);
  }
  await turn();
  assert.deepEqual([requests[3].gestures, errors.length], [[["link", "size=50"]], 3]);
});

test("a refused request is not sent again", async () => {
  const { outbox, requests } = held();
  outbox.add("kappa", 1);
  await turn();
  requests[0].fail({ status: 400 });
  await outbox.settled();
  assert.equal(requests.length, 1);
});

test("a download waits for every gesture, also those made while it waits", async () => {
  const { outbox, requests } = held();
  let settled = false;
  outbox.add("mask", "binary");
  outbox.settled().then(() => {
    settled = true;
  });
  await turn();
  outbox.add("size", 50);
  for (const attempt of [0, 1]) {
    assert.equal(settled, false);
    requests[attempt].answer();
    await turn();
  }
  assert.equal(settled, true);
});
