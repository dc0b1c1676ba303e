// The excerpt follows the playhead. While it plays, the next one is separated ahead, and only those two are held.
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { latestOnly } from "../core/server.js";
import { spanOf } from "./clips.js";
import { playback } from "./playback.js";
import { shown, stampOf } from "./shown.js";

const TICK_MS = 50;
const FIRST_SECONDS = 2.5; // of sound after a seek, which is ready long before a whole excerpt
const FIRST_CONTEXT = 0.25;

/** The recording and the start that the excerpt was last known or asked to have. */
let placed = { recording: "", start: 0 };
/** What was last fetched ahead. A failure is not tried again: the excerpt's own request then reports it. */
let triedAhead = "";

const runsOn = () => playback.playing && !playback.looping;
const nextStart = (result) => spanOf(result).handover - result.margin;

function holds(result, time) {
  const { start, end, handover } = spanOf(result);
  return start <= time && (runsOn() && handover < end ? time < handover : time <= end + 0.001);
}

function moveTo(start) {
  placed = { recording: lab.recording, start };
  lab.hold(lab.recording, "start", start);
}

/** Fetch an excerpt for the player, unless the playhead or the controls have moved on meanwhile. */
async function fetchSpare(isWanted, start, seconds) {
  const answer = await lab.peek(start, seconds).catch(() => null);
  if (!answer?.result || stampOf(answer) !== stampOf(lab) || !isWanted(answer.result)) return;
  lab.spare = answer;
  shown.cue();
}

/** Bring the excerpt to a playhead that has been put somewhere else. */
const catchUp = latestOnly(async () => {
  const isAtHand = (result) => result && holds(result, playback.position);
  if (isAtHand(lab.result)) return;
  const [{ recording }, { position }] = [lab, playback];
  if (playback.playing && !isAtHand(lab.spare?.result))
    await fetchSpare(isAtHand, Math.max(0, position - FIRST_CONTEXT), FIRST_SECONDS);
  const hasStayed = recording === lab.recording && position <= playback.position;
  if (hasStayed && playback.position < position + FIRST_SECONDS)
    moveTo(Math.max(0, Math.floor(2 * (position - lab.result.margin)) / 2));
});

function follow() {
  const { result } = lab;
  if (!result || lab.stale || result.recording !== placed.recording) return;
  const { position } = playback;
  const moving = lab.outbox.latest(`${placed.recording}/start`, null);
  if (moving !== null && holds({ ...result, start: moving }, position)) return;
  const { end, handover } = spanOf(result);
  if (!holds(result, position)) {
    if (position >= handover && position <= end + 0.001) moveTo(nextStart(result));
    else catchUp();
  } else if (moving !== null) moveTo(result.start);
  else if (runsOn() && handover < end && !lab.working) fetchAhead(result);
}

function fetchAhead(result) {
  const wanted = `${stampOf(lab)} ${result.start}`;
  if (wanted === triedAhead) return;
  triedAhead = wanted;
  fetchSpare(() => lab.result.start === result.start && holds(result, playback.position), nextStart(result));
}

on("result", () => {
  const { result } = lab;
  const start = lab.held(result.recording, "start") ?? 0;
  const isNew = result.recording !== placed.recording;
  // Such as by a link or a lesson.
  const wasMoved = start !== placed.start && !holds(result, playback.position);
  placed = { recording: result.recording, start };
  if (!lab.spare) triedAhead = "";
  if (isNew) playback.setLoop(result.total <= result.seconds);
  if (isNew || wasMoved) playback.seek(result.start);
});

let timer;

on("playback", () => {
  clearInterval(timer);
  // Not on animation frames, which stop in a tab that is hidden.
  if (playback.playing) timer = setInterval(follow, TICK_MS);
  follow();
});

on("status", follow);
