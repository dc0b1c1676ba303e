"""What a user has said about the speakers of a conversation."""

import numbers
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sepcore.diarisation.turn_files import read_turns
from sepcore.diarisation.turns import NOBODY, Turn, activity, check_turns
from sepcore.errors import SepcoreError

MAX_SPEAKERS = 6

PeopleLike = int | Literal["auto"]
TurnsLike = str | os.PathLike[str] | Iterable[Sequence[object]]


@dataclass(frozen=True)
class SpeakerRequest:
    """How many speakers to look for, or None to count them, and any known turns, read from `file`."""

    count: int | None
    turns: tuple[Turn, ...] = ()
    file: Path | None = None

    def __post_init__(self) -> None:
        if len(self.names) > (self.count or MAX_SPEAKERS):
            allowed = (
                f"{self.count} were asked for" if self.count else f"at most {MAX_SPEAKERS} can be separated"
            )
            raise SepcoreError(
                f"The turns name {len(self.names)} people ({', '.join(self.names[:9])}), but {allowed}."
            )

    @classmethod
    def from_arguments(cls, people: PeopleLike | None, turns: TurnsLike | None) -> "SpeakerRequest":
        """Check the `people` and `turns` of `sepcore.separate`."""
        count = None
        if (
            isinstance(people, numbers.Integral)
            and not isinstance(people, bool)
            and 1 <= people <= MAX_SPEAKERS
        ):
            count = int(people)
        elif not (people is None or (isinstance(people, str) and people == "auto")):
            raise SepcoreError(
                f"The number of people must be from 1 to {MAX_SPEAKERS}, or auto, not {people!r}."
            )
        if isinstance(turns, str | os.PathLike):
            return cls(count, read_turns(turns), Path(turns))
        return cls(count, check_turns(() if turns is None else turns))

    @property
    def names(self) -> list[str]:
        """The speakers whom the turns name, in order of appearance."""
        return list(dict.fromkeys(turn.person for turn in self.turns if turn.person.casefold() != NOBODY))

    def marked(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return when the turns give the word to each of `names`, (times, names), and when to nobody."""
        names = self.names
        turns = (turn if turn.person in names else turn._replace(person=NOBODY) for turn in self.turns)
        active = activity(turns, [*names, NOBODY], times)
        return active[:, :-1], active[:, -1] & ~active[:, :-1].any(axis=1)


def parse_people(text: str | None) -> Any:
    """Read `people` from a flag or a form. `SpeakerRequest` refuses what is not a number of people."""
    return int(text) if text and text.isdecimal() and len(text) < 9 else text
