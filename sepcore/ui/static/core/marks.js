// Turning what a visitor says about a conversation into its `marks`, as state/marks.py reads them.

/**
 * @typedef {[start: number, end: number]} Span In seconds.
 * @typedef {object} Person As lab/speakers.py describes one.
 * @property {string} name Empty if they have none.
 * @property {string | null} label What the marks call them, if any is theirs.
 * @property {Span[]} clear Where they speak alone, the longest first.
 * @property {Span[]} turns
 * @property {Span[]} marks
 */

export const NOBODY = "nobody";
const SHORTEST_SAMPLE = 0.2;
const SAMPLE_SECONDS = 2;
const SAMPLE_RATIO = 3;
const MOST_SAMPLES = 3;
const EDGE = 0.25; // of a turn, where the next voice may have begun

const length = ([start, end]) => end - start;

/** @param {Person[]} people */
function freeLabel(people) {
  let number = 1;
  while (people.some(({ label }) => label === `person${number}`)) number++;
  return `person${number}`;
}

/**
 * The middles of a person's longest clear turns outside a span. They outweigh the span, which may well sound like
 * someone else, or it would not need marking.
 */
function samplesOf({ clear }, [from, to]) {
  const outside = clear.flatMap(([start, end]) => [
    [start, Math.min(end, from)],
    [Math.max(start, to), end],
  ]);
  const samples = [];
  let wanted = Math.max(SAMPLE_SECONDS, SAMPLE_RATIO * (to - from));
  for (const turn of outside.sort((a, b) => length(b) - length(a)).slice(0, MOST_SAMPLES)) {
    const seconds = Math.min(length(turn) - 2 * EDGE, wanted);
    if (seconds < SHORTEST_SAMPLE) break;
    const trim = (length(turn) - seconds) / 2;
    samples.push([turn[0] + trim, turn[1] - trim]);
    wanted -= seconds;
  }
  return samples;
}

/**
 * The marking that gives a span to some people; null among them stands for someone new. A person's first mark
 * takes samples of their voice along, and so does everyone's for a newcomer. Alone, the mark would only rename
 * whoever has the span now.
 * @param {Person[]} people
 * @param {(number | null)[]} speakers
 * @param {Span} span
 */
export function marking(people, speakers, span) {
  const taken = [...people];
  const others = speakers.includes(null) ? [...people.keys()].filter((who) => !speakers.includes(who)) : [];
  const turns = [...speakers, ...others].flatMap((who) => {
    const [person, spans] = [people[who], speakers.includes(who) ? [span] : []];
    if (person?.label) return spans.map((each) => [...each, person.label]);
    const label = freeLabel(taken);
    taken.push({ ...person, label });
    return [...spans, ...(person ? samplesOf(person, span) : [])].map((each) => [...each, label]);
  });
  return { turns, afresh: false };
}

/** The seconds that these spans share with another. */
export const overlap = (spans, [from, to]) =>
  spans.reduce((sum, [start, end]) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)), 0);

/**
 * The gaps of a file of turns, as nobody's. A file that covers most of the talk is taken to list all of it, so that
 * a line that was shortened or deleted stays so. A few sample turns leave the rest to the lab, and have none.
 * @param {any[][]} turns Each is [start, end, name].
 * @param {Person[]} people
 * @param {number} total
 */
export function silencesOf(turns, people, total) {
  const gaps = [];
  let covered = 0;
  for (const [start, end] of [...turns, [total, total]].sort((a, b) => a[0] - b[0])) {
    if (start > covered + 0.002) gaps.push([covered, start, NOBODY]);
    covered = Math.max(covered, end);
  }
  const talk = people.flatMap((person) => person.turns);
  const missed = gaps.reduce((sum, gap) => sum + overlap(talk, [gap[0], gap[1]]), 0);
  return missed < overlap(talk, [0, total]) / 2 ? gaps : [];
}

/** Everyone's turns in order, each as {who, span}. */
export const inOrder = (people) =>
  people
    .flatMap(({ turns }, who) => turns.map((span) => ({ who, span })))
    .sort((a, b) => a.span[0] - b.span[0] || a.span[1] - b.span[1]);
