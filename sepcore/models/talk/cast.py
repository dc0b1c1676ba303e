"""Which requests are conversations, and the sources that stand for their people."""

import numbers
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from sepcore.audio.signals import Signal
from sepcore.diarisation.turn_files import read_turns
from sepcore.diarisation.turns import check_turns
from sepcore.errors import SepcoreError
from sepcore.models.talk.conversation import Conversation, TalkRequest, is_unnamed
from sepcore.models.talk.people import MAX_PEOPLE
from sepcore.sources.bundled import load_source
from sepcore.sources.source import Source

PeopleLike = int | Literal["auto"]
TurnsLike = str | os.PathLike[str] | Iterable[Sequence[object]]


def parse_people(text: str | None) -> Any:
    """From a flag or a form. `talk_request` refuses what is no number of people."""
    return int(text) if text and text.isdecimal() and len(text) < 9 else text


def talk_request(
    sources: tuple[Source, ...], people: PeopleLike | None, turns: TurnsLike | None
) -> tuple[tuple[Source, ...], TalkRequest | None]:
    """The sources, with `speech` for each person, and what to look for if it is a conversation.

    Until they are counted, two stand for an unknown number of people.
    """
    strangers = sum(source.bundled and source.name == "speech" for source in sources)
    backgrounds = sum(source.is_background for source in sources)
    fits = strangers + backgrounds == len(sources) and backgrounds <= 1
    if people is None and turns is None:
        return sources, TalkRequest(strangers) if fits and 2 <= strangers <= MAX_PEOPLE else None
    if not fits or (strangers and people not in (None, strangers)):
        raise SepcoreError("With people or turns, the only source to name is a background: noise or music.")
    people = strangers or ("auto" if people is None else people)
    is_count = (
        isinstance(people, numbers.Integral) and not isinstance(people, bool) and 1 <= people <= MAX_PEOPLE
    )
    if not is_count and not (isinstance(people, str) and people == "auto"):
        raise SepcoreError(f"The number of people must be from 1 to {MAX_PEOPLE}, or auto, not {people!r}.")
    count = int(people) if is_count else None
    if isinstance(turns, str | os.PathLike):
        request = TalkRequest(count, read_turns(turns), Path(turns))
    else:
        request = TalkRequest(count, check_turns(() if turns is None else turns))
    return sources if strangers else (load_source("speech"),) * (request.count or 2) + sources, request


def with_people(sources: Sequence[Source], people: Sequence[Source]) -> tuple[Source, ...]:
    """Put these people in the places of those in `sources`. A background that came last stays last."""
    cast = list(people)
    for place, source in enumerate(sources):
        if source.is_background:
            cast.insert(len(cast) if place == len(sources) - 1 else place, source)
    return tuple(cast)


def stem_names(sources: Sequence[Source], talk: Conversation) -> tuple[str, ...]:
    names = ("speech" if is_unnamed(person) else person for person in talk.people)
    return tuple(source.name if source.is_background else next(names) for source in sources)


def trained_people(
    mixture: Signal, rate: int, talk: Conversation, size: int | None
) -> tuple[list[Source], Conversation]:
    """Each person's own codebooks, or the general one and a note for someone who says too little."""
    from sepcore.models.talk.voices import train_person

    people, notes = [], []
    for person in range(len(talk.people)):
        try:
            people.append(train_person(mixture, rate, talk, person, size=size))
        except SepcoreError as error:
            people.append(load_source("speech"))
            notes.append(f"{error} The general codebook for speech stands in.")
    return people, replace(talk, notes=(*talk.notes, *notes))
