"""The result of diarisation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sepcore.diarisation.activity import alone
from sepcore.diarisation.request import MAX_SPEAKERS
from sepcore.diarisation.turns import Turn, runs

_BY_SPEAKER = ("posteriors", "in_turn", "active", "fixed", "clarity")


@dataclass(frozen=True, eq=False)
class Diarisation:
    """Who speaks when. Each array has a row for each step of 64 ms, and the wide ones a column a speaker.

    Attributes:
        speakers: Their names, in the order in which they first speak. Those whom the user did not name are
            `person1` and so on.
        notes: Reasons to doubt the result, in sentences for the user.
        has_clear_turns: Whether anyone is known to speak alone.
        stands_in: Whether the bundled speech detector was used, for want of pyannote's.
        times: The middle of each step, in seconds.
        speech: The probability that anyone speaks.
        posteriors: The probability that each is the main speaker. Over a pause it fades from one to the next.
        in_turn: Whether each is in one of their turns.
        active: Whether each may be speaking. That takes in uncertain overlaps, and leaves out a pause within
            a turn if the speaker's own microphone shows it.
        fixed: Whether the user said so.
        clarity: The probability that each speaks alone.
    """

    speakers: tuple[str, ...]
    turns: tuple[Turn, ...]
    notes: tuple[str, ...]
    has_clear_turns: bool
    times: np.ndarray
    speech: np.ndarray
    posteriors: np.ndarray
    in_turn: np.ndarray
    active: np.ndarray
    fixed: np.ndarray
    clarity: np.ndarray
    stands_in: bool = False

    def steps_at(self, times: np.ndarray) -> np.ndarray:
        """Return the nearest step to each time. Halfway between two, it is always the earlier."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2 + 1e-6, times)

    def clear_spans(self, speaker: int) -> list[tuple[float, float]]:
        """Return the spans in seconds in which only this speaker is active, the longest first."""
        steps = runs(alone(self.active)[:, speaker])
        spans = [(max(0.0, float(self.times[start])), float(self.times[stop - 1])) for start, stop in steps]
        return sorted(spans, key=lambda span: span[0] - span[1])

    def gates(self, times: np.ndarray, reach: int, fade: int = 5) -> np.ndarray:
        """Return how far each speaker may be heard, from 0 to 1, at these times: (speakers, frames).

        A gate stays open for `reach` frames around a turn, and moves over `fade` frames. A pause is shared
        out, so some gate is always open. A fixed turn goes only to those whom it names.
        """
        steps = self.steps_at(times)
        gates = _moving_average(self.active[steps].T, 2 * reach + 1) > 0
        gates = np.where(gates.any(axis=0), gates, self.posteriors[steps].T)
        fixed = self.fixed[steps].T
        return _moving_average(np.where(fixed.any(axis=0), fixed, gates), fade)

    def relabelled(self, order: Sequence[int], names: Sequence[str]) -> "Diarisation":
        """Put the speakers in this order, under these names."""
        renamed = {self.speakers[speaker]: name for speaker, name in zip(order, names, strict=True)}
        return replace(
            self,
            speakers=tuple(names),
            turns=tuple(turn._replace(person=renamed[turn.person]) for turn in self.turns),
            **{name: getattr(self, name)[:, order] for name in _BY_SPEAKER},
        )


def is_anonymous(speaker: str) -> bool:
    """Whether a name is one that diarisation gave, such as `person2`."""
    return bool(re.fullmatch(rf"person[1-{MAX_SPEAKERS}]", speaker))


def _moving_average(flags: np.ndarray, frames: int) -> np.ndarray:
    padded = np.pad(flags, ((0, 0), (frames // 2, frames // 2)), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, frames, axis=1).mean(axis=2, dtype=np.float32)
