// Turning what a visitor says about a conversation into its `marks` and `names`, as state/marks.py reads them.

/**
 * @typedef {[start: number, end: number]} Span In seconds.
 * @typedef {object} Person As lab/speakers.py describes one.
 * @property {string} name Empty if they have none.
 * @property {string | null} label What the marks call them, if any is theirs.
 * @property {number | null} naming Their place in `names`.
 * @property {Span[]} clear Where they speak alone, the longest first.
 * @property {Span[]} turns
 * @property {Span[]} marks
 */

export const SHORTEST_MARK = 0.2;
const SAMPLE_SECONDS = 2;
const SAMPLE_RATIO = 3;
const MOST_SAMPLES = 3;
const EDGE = 0.25; // of a turn, where the next voice may have begun

const isUnnamed = (label) => /^person[1-6]$/.test(label);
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
    if (seconds < SHORTEST_MARK) break;
    const trim = (length(turn) - seconds) / 2;
    samples.push([turn[0] + trim, turn[1] - trim]);
    wanted -= seconds;
  }
  return samples;
}

/**
 * The marking that gives a span to some people; null among them stands for someone new. A person's first mark
 * takes samples of their voice along. Alone, it would only rename whoever has the span now.
 * @param {Person[]} people
 * @param {(number | null)[]} speakers
 * @param {Span} span
 */
export function marking(people, speakers, span) {
  const taken = [...people];
  const turns = speakers.flatMap((who) => {
    const person = people[who];
    if (person?.label) return [[...span, person.label]];
    const label = freeLabel(taken);
    taken.push({ ...person, label });
    return [span, ...(person ? samplesOf(person, span) : [])].map((each) => [...each, label]);
  });
  return { turns, afresh: false };
}

/**
 * The `marks` or `names` after a person is given a name, or none. Only a name from a file lives in the marks.
 * @param {{marks: any[], names: any[]}} holding
 * @param {Person[]} people
 * @param {number} who
 * @param {string} name
 * @returns {Record<string, any[]>}
 */
export function renamed({ marks, names }, people, who, name) {
  const { label, naming, clear, turns, name: earlier } = people[who];
  if (label && !isUnnamed(label)) {
    const relabel = ([start, end, own]) => [start, end, own === label ? name || freeLabel(people) : own];
    return {
      marks: marks.map((each) => ({ ...each, turns: each.turns.map(relabel) })),
      names: names.filter((each) => each.name !== earlier),
    };
  }
  const others = names.filter((each, place) => place !== naming && each.name !== name);
  const spans = clear.length ? clear : turns.slice(0, 8);
  return { names: name ? [...others, { name, spans }] : others };
}

/** Everyone's turns in order, each as {who, span}. */
export const inOrder = (people) =>
  people
    .flatMap(({ turns }, who) => turns.map((span) => ({ who, span })))
    .sort((a, b) => a.span[0] - b.span[0] || a.span[1] - b.span[1]);
