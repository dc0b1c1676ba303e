"""A person keeps their id, and with it the visitor's work, though each mark can renumber the speakers."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sepcore.diarisation.result import Diarisation
from sepcore.diarisation.turns import MAX_NAME_LENGTH, Turn, activity
from sepcore.ui.state.checking import Checked, Name

_MAX_KNOWN = 48
_SPANS = 8
_LEAST_SHARE = 0.3  # of a known person's spans, in which a speaker must be active to be that person

Spans = tuple[tuple[float, float], ...]
Speakers = Annotated[tuple[Annotated[Spans, Field(max_length=_SPANS)], ...], Field(max_length=_MAX_KNOWN)]
"""Each person is known by where they spoke when they were first found."""


class Naming(Checked):
    """A name that the visitor typed also replaces `instead_of`, the person's name in a file of turns."""

    name: Annotated[str, Field(max_length=MAX_NAME_LENGTH, pattern=r"^\S+( \S+)*$")]
    instead_of: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None


Names = Annotated[dict[Name, Naming], Field(max_length=_MAX_KNOWN)]


def person_id(place: int) -> str:
    return f"speaker{place + 1}"


def clearest_spans(diarisation: Diarisation, speaker: int) -> Spans:
    """Return where a speaker is alone for longest, or else their first turns."""
    turns = [turn[:2] for turn in diarisation.turns if turn.person == diarisation.speakers[speaker]]
    spans = diarisation.clear_spans(speaker)[:_SPANS] or turns[:_SPANS]
    return tuple((round(float(start), 3), round(float(end), 3)) for start, end in spans)


def recognise(diarisation: Diarisation, known: Sequence[Spans]) -> tuple[list[int], tuple[Spans, ...]]:
    """Return each speaker's place among the known people, and those people with any newcomers added."""
    from scipy.optimize import linear_sum_assignment

    found = [clearest_spans(diarisation, speaker) for speaker in range(len(diarisation.speakers))]
    shares = np.zeros((len(found), len(known)))
    for place, spans in enumerate(known):
        inside = activity((Turn(*span, "") for span in spans), [""], diarisation.times)[:, 0]
        shares[:, place] = diarisation.active[inside].sum(axis=0) / max(1, inside.sum())
        shares[:, place] += [spans == own for own in found]  # even if they have no turn at all
    pairs = zip(*linear_sum_assignment(shares, maximize=True), strict=True)
    places = {int(speaker): int(place) for speaker, place in pairs if shares[speaker, place] > _LEAST_SHARE}
    everyone = dict(enumerate(known))
    for speaker, spans in enumerate(found):
        if speaker not in places:
            free = set(range(min(len(everyone) + 1, _MAX_KNOWN))) - set(places.values())
            everyone[places.setdefault(speaker, max(free))] = spans
    return [places[speaker] for speaker in range(len(found))], tuple(everyone.values())
