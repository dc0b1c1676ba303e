"""Speaker turns: who speaks when."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sepcore.errors import SepcoreError

MAX_NAME_LENGTH = 60
NOBODY = "nobody"  # a turn of this name says that no one speaks


class Turn(NamedTuple):
    """One person speaking from `start` to `end`, in seconds. Turns may overlap."""

    start: float
    end: float
    person: str


def check_turns(turns: Iterable[Sequence[object]]) -> tuple[Turn, ...]:
    """Return (start, end, person) triples as turns, and refuse any whose times or name are invalid."""
    try:
        triples = [(float(start), float(end), str(person)) for start, end, person in turns]  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise SepcoreError(
            "The turns must be a file, or (start, end, person) triples with times in seconds."
        ) from None
    return unify_names([check_turn(*triple, f"Turn {number}") for number, triple in enumerate(triples, 1)])


def check_turn(start: float, end: float, person: str, where: str) -> Turn:
    """Return one turn, with its name on a single line. An error's message begins with `where`."""
    if not (0 <= start < end and math.isfinite(end)):
        raise SepcoreError(
            f"{where} runs from {start:g} s to {end:g} s, but a turn must end after it starts, at 0 or later."
        )
    name = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", person)).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise SepcoreError(f"{where} needs the name of who speaks, in at most {MAX_NAME_LENGTH} characters.")
    return Turn(start, end, name)


def unify_names(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    """Give names that differ only in case their most frequent spelling, or of two, the one with capitals."""
    counts = Counter(turn.person for turn in turns)
    spellings: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name.islower())):
        spellings.setdefault(name.casefold(), name)
    return tuple(Turn(start, end, spellings[person.casefold()]) for start, end, person in turns)


def activity(turns: Iterable[Turn], people: Sequence[str], times: np.ndarray) -> np.ndarray:
    """Return whether each person speaks at each of the sorted `times`, in seconds: bool (times, people)."""
    active = np.zeros((len(times), len(people)), bool)
    for start, end, person in turns:
        active[slice(*np.searchsorted(times, (start, end))), people.index(person)] = True
    return active


def runs(flags: np.ndarray) -> np.ndarray:
    """Return the start and stop index of each run of true values in a boolean vector, as (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
