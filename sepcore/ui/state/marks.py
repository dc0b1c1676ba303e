"""Marks say who speaks in a span of a conversation."""

from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.turns import Turn, check_turns
from sepcore.errors import SepcoreError
from sepcore.ui.state.checking import Checked

MAX_MARKINGS = 300
MAX_MARKS = 8000  # in all markings of one mixture, which every request carries

_MARKED_AT_ONCE = 20  # a span for two people, and three samples of everyone
_NO_ROOM = "There is no room for more marks. Undo some first."


class Marking(Checked):
    """A marking is one step of Undo. If it starts `afresh`, the earlier ones no longer apply."""

    turns: Annotated[tuple[tuple[float, float, str], ...], Field(max_length=MAX_MARKS)]
    afresh: bool = False

    @field_validator("turns")
    @classmethod
    def _checked_turns(cls, turns: Any) -> Any:
        # To the millisecond, as a file of turns holds them.
        rounded = ((round(start, 3), round(end, 3), person) for start, end, person in turns)
        return tuple(map(tuple, check_turns(rounded)))


@lru_cache(maxsize=8)  # a state is checked anew at each step of a gesture
def fixed_turns(markings: tuple[Marking, ...]) -> tuple[Turn, ...]:
    """Return the marked turns. Where two markings overlap, the later one wins."""
    fixed: list[Turn] = []
    for marking in markings:
        fixed = [] if marking.afresh else fixed
        for start, end, _ in marking.turns:
            fixed = [piece for turn in fixed for piece in _outside(turn, start, end)]
        fixed += map(Turn._make, marking.turns)
        if len(fixed) > MAX_MARKS:
            raise SepcoreError(_NO_ROOM)
    return tuple(sorted(fixed))


def _outside(turn: Turn, start: float, end: float) -> list[Turn]:
    if turn.end <= start or turn.start >= end:
        return [turn]
    return [piece for piece in (turn._replace(end=start), turn._replace(start=end)) if piece[0] < piece[1]]


def _within_limits(markings: tuple[Marking, ...]) -> tuple[Marking, ...]:
    if len(markings) > MAX_MARKINGS or sum(len(each.turns) for each in markings) > MAX_MARKS:
        raise SepcoreError(_NO_ROOM)
    # Cutting turns out of earlier marks is slow, so only a marking that starts afresh may have many.
    if any(len(each.turns) > _MARKED_AT_ONCE and not each.afresh for each in markings):
        raise SepcoreError(f"At most {_MARKED_AT_ONCE} spans can be marked at once.")
    SpeakerRequest(None, fixed_turns(markings))  # refuses too many people
    return markings


Marks = Annotated[tuple[Marking, ...], AfterValidator(_within_limits)]
