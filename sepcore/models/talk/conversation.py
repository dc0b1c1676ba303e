"""What is known of a conversation once all of it has been heard: its people, their turns and their voices."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.diarisation.turns import Turn, activity, runs
from sepcore.errors import SepcoreError
from sepcore.models.neural.network import predict_masks
from sepcore.models.talk import exemplars
from sepcore.models.talk.listening import FRAMES_A_STEP, Heard, band_power
from sepcore.models.talk.people import MAX_PEOPLE, People, find_people

# In steps of 64 ms.
_LONGEST_PAUSE = 8  # inside one turn
_SHORTEST_TURN = 3
_NEIGHBOURHOOD = 40  # in which the second voice of an overlap is looked for
_SPAN, _SPANS = 24, 14  # of each voice, to know it by

_LEAST_SPEECH_SECONDS = 0.3
_BRIEF_SECONDS, _LEAST_ALONE_SECONDS = 12, 1.5
_MOSTLY_OVERLAP = 0.62  # the mean chance of overlap from which there are too few clear turns to go by
_SURE_OVERLAP = 0.75  # for the turns that are reported; the stems allow for any likely one
_COVERED = 0.85  # share of the speech from which fixed turns are taken to name everybody
_CLEAR = 0.3  # the chance that a step is one person alone

Progress = Callable[[float], None]


@dataclass(frozen=True)
class TalkRequest:
    """How many people to look for, or None to count them, and the user's own turns, read from `file`."""

    count: int | None
    turns: tuple[Turn, ...] = ()
    file: Path | None = None

    def __post_init__(self) -> None:
        if len(self.named) > (self.count or MAX_PEOPLE):
            allowed = (
                f"{self.count} were asked for" if self.count else f"at most {MAX_PEOPLE} can be separated"
            )
            raise SepcoreError(
                f"The turns name {len(self.named)} people ({', '.join(self.named[:9])}), but {allowed}."
            )

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys(turn.person for turn in self.turns))


class Voice(NamedTuple):
    """The power (frames, bins) of a person's clearest span, and their `exemplars.codebook`."""

    sample: np.ndarray
    codebook: np.ndarray


@dataclass(frozen=True, eq=False)
class Conversation:
    """Times are in seconds, and arrays have a row for each step of 64 ms and a column for each person.

    Attributes:
        people: In the order in which they first speak: the names that the user gave, or `person1` and so on.
        notes: What the user should know about how far to trust it.
        odds: The chance that each is the main speaker.
        active: Whether each may be speaking: their turns, and doubtful overlaps too.
        fixed: Whether the user said so.
        voices: Empty if there are no clear turns.
    """

    people: tuple[str, ...]
    turns: tuple[Turn, ...]
    notes: tuple[str, ...]
    times: np.ndarray
    speech: np.ndarray
    odds: np.ndarray
    active: np.ndarray
    fixed: np.ndarray
    voices: tuple[Voice, ...]

    def from_time(self, start: float) -> "Conversation":
        """For a block or an excerpt that starts at `start`. `turns` keep the whole recording's clock."""
        return replace(self, times=self.times - start)

    def steps_at(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)

    def clear_spans(self, person: int) -> list[tuple[float, float]]:
        """Where this person speaks and nobody else does, the longest first."""
        spans = runs(self.active[:, person] & (self.active.sum(axis=1) == 1))
        found = [(max(0.0, float(self.times[start])), float(self.times[stop - 1])) for start, stop in spans]
        return sorted(found, key=lambda span: span[0] - span[1])


def is_unnamed(person: str) -> bool:
    return bool(re.fullmatch(rf"person[1-{MAX_PEOPLE}]", person))


def follow_talk(
    mixture: Signal, rate: int, heard: Heard, request: TalkRequest, *, background: bool
) -> Conversation:
    """Find the people in what `listen` heard. This is quick, so it can be run again when a turn is fixed."""
    seconds, named = mixture.shape[1] / rate, request.named
    if late := [turn for turn in request.turns if turn.start >= seconds]:
        raise SepcoreError(
            f"A turn of {late[0].person!r} starts at {late[0].start:g} s, but the recording lasts "
            f"{seconds:.1f} s. Times must be in seconds, and from this recording."
        )
    fixed = activity(request.turns, named, heard.times)
    found, (active, surely), notes = _search(heard, request.count, fixed)
    fixed = np.pad(fixed, ((0, 0), (0, active.shape[1] - len(named))))
    active, surely = (np.where(fixed.any(axis=1, keepdims=True), fixed, each) for each in (active, surely))

    order = np.argsort(np.where(surely.any(axis=0), surely.argmax(axis=0), len(surely)), kind="stable")
    people = _names(named, order)
    odds, active, surely, fixed = (each[:, order] for each in (found.odds, active, surely, fixed))
    alone = active & (active.sum(axis=1, keepdims=True) == 1)
    clarity = (alone * odds * (heard.speech * (1 - heard.unusual_overlap))[:, None]).T
    voices = tuple(_voice(mixture, rate, own, background) for own in clarity) if alone.any() else ()
    if not (notes or _covers(fixed, heard)):
        notes = _doubts(people, found.alike[np.ix_(order, order)], surely)
    if found.maybe_more:
        notes.append("Two voices that sound alike may have been taken for one. If so, say how many speak.")
    turns = _turns(people, surely, heard, seconds)
    return Conversation(people, turns, tuple(notes), heard.times, heard.speech, odds, active, fixed, voices)


def _search(heard: Heard, count: int | None, fixed: np.ndarray) -> tuple[People, list[np.ndarray], list[str]]:
    """The people, where each may speak and surely does, and a note if their turns cannot be found."""
    speech, named = heard.speech > 0.5, fixed.shape[1]
    if speech.sum() * heard.step < _LEAST_SPEECH_SECONDS and not (count or named):
        raise SepcoreError("No speech was found in the recording, so there are no people to count.")
    if not count and named and _covers(fixed, heard):
        count = named
    crowded = heard.overlap @ speech > _MOSTLY_OVERLAP * speech.sum() and count in (None, 2, 3) and not named
    if not crowded and (found := find_people(heard, count, fixed)):
        overlaps = (heard.unusual_overlap > chance for chance in (0.5, _SURE_OVERLAP))
        active = [_who_is_active(found.odds, speech, each) for each in overlaps]
        if named or not _is_too_brief(active[0], heard.step):
            return found, active, []
        count = found.odds.shape[1]
    count = count or max(named, 1 + crowded)
    unknown = People(np.full((len(speech), count), 1 / count, np.float32), np.zeros((count, count), bool))
    everyone = np.tile(_bridged(speech)[:, None], count)
    return unknown, [everyone, everyone], _without_turns(count, bool(speech.any()), crowded)


def _covers(fixed: np.ndarray, heard: Heard) -> bool:
    """Whether the user's turns leave next to nothing to be found."""
    speech = heard.speech > 0.5
    return bool(speech[fixed.any(axis=1)].sum() >= _COVERED * speech.sum())


def _is_too_brief(active: np.ndarray, step: float) -> bool:
    """Whether someone is hardly heard alone in a short clip. The network then does better with no hints."""
    alone = active[active.sum(axis=1) == 1].sum(axis=0) * step
    return len(alone) in (2, 3) and len(active) * step < _BRIEF_SECONDS and alone.min() < _LEAST_ALONE_SECONDS


def _turns(people: Sequence[str], active: np.ndarray, heard: Heard, seconds: float) -> tuple[Turn, ...]:
    edges = np.append(heard.times, heard.times[-1] + heard.step) - heard.step / 2
    turns = (
        Turn(start, end, person)
        for person, own in zip(people, active.T, strict=True)
        for start, end in edges[runs(own)].clip(0, seconds).round(3).tolist()
    )
    return tuple(sorted(turn for turn in turns if turn.end > turn.start))


def _who_is_active(odds: np.ndarray, speech: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """The main speaker at each step, and in an overlap also whoever else speaks nearest to it."""
    everyone = np.arange(odds.shape[1])
    main = (odds.argmax(axis=1)[:, None] == everyone) & speech[:, None]
    active = main.copy()
    for start, stop in runs(speech & overlap):
        near = np.arange(max(0, start - _NEIGHBOURHOOD), min(len(odds), stop + _NEIGHBOURHOOD))
        closeness = np.exp(-4 * np.maximum(start - near, near - stop).clip(0) / _NEIGHBOURHOOD)
        active[start:stop, np.argsort(-(closeness * speech[near]) @ odds[near])[:2]] = True
    others = active.sum(axis=1, keepdims=True) - active > 0
    return np.stack([_bridged(active[:, who], others[:, who] & ~active[:, who]) for who in everyone], axis=1)


def _bridged(active: np.ndarray, interrupted: np.ndarray | None = None) -> np.ndarray:
    """Short pauses filled in, unless someone else has the floor, and then the briefest turns dropped."""
    active = active.copy()
    for start, stop in runs(~active):
        taken = 0 if interrupted is None else interrupted[start:stop].sum()
        if start and stop < len(active) and stop - start <= _LONGEST_PAUSE and taken <= _SHORTEST_TURN:
            active[start:stop] = True
    for start, stop in runs(active):
        active[start:stop] = stop - start >= _SHORTEST_TURN
    return active


def _names(named: Sequence[str], order: np.ndarray) -> tuple[str, ...]:
    """Our own labels, given back in a file of turns, are numbered afresh."""
    kept = [name if not is_unnamed(name) else "" for name in named] + [""] * len(order)
    return tuple(kept[who] or f"person{number}" for number, who in enumerate(order, 1))


def _voice(mixture: Signal, rate: int, clarity: np.ndarray, background: bool) -> Voice:
    """From a person's clearest spans, without the steps in them that are not clearly that person."""
    length, clarity = min(_SPAN, len(clarity)), clarity.copy()
    spans: list[np.ndarray] = []
    for _ in range(_SPANS):
        start = int(np.convolve(clarity, np.ones(length), "valid").argmax())
        own = clarity[start : start + length]
        if spans and own.mean() < _CLEAR:
            break
        band = band_power(mixture, rate, start * FRAMES_A_STEP, (start + length) * FRAMES_A_STEP)
        if background:
            band *= predict_masks(band, ("speech", "background"))[0] ** 2
        spans.append(band[np.repeat(own > _CLEAR, FRAMES_A_STEP)[: len(band)]])
        own[:] = 0
    return Voice(spans[0], exemplars.codebook(spans) if len(spans[0]) else spans[0])


def _without_turns(count: int, any_speech: bool, crowded: bool) -> list[str]:
    if not any_speech:
        return ["No speech was found, so the stems are not people's voices."]
    if count == 1:
        return []
    cause = (
        "The people talk over each other most of the time" if crowded else "Someone speaks alone too briefly"
    )
    return [f"{cause}, so their turns could not be found, and a voice may change stems."]


def _doubts(people: Sequence[str], alike: np.ndarray, active: np.ndarray) -> list[str]:
    notes = [
        f"No turn was found for {person}."
        for person, own in zip(people, active.T, strict=True)
        if not own.any()
    ]
    heard = np.outer(active.any(axis=0), active.any(axis=0))
    return notes + [
        f"{people[first]} and {people[second]} sound too alike to tell apart with confidence, and may be one "
        "person. Mark a few turns of each to settle it."
        for first, second in np.argwhere(np.triu(alike & heard, 1))
    ]
