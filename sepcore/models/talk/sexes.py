"""A woman and a man who take turns are followed as any two people are, and only then told apart by sex."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.models.neural.network import predict_masks
from sepcore.models.talk.conversation import Conversation, TalkRequest, follow_talk
from sepcore.models.talk.listening import listen
from sepcore.sources.source import Source

_SHORTEST_SECONDS = 12  # less is about one window of the network, which then needs no help
_CLEAR_CONTRAST = 0.3  # between the two voices' shares in the woman's output


def is_woman_and_man(sources: Sequence[Source]) -> bool:
    """With at most one background."""
    people = sorted(source.name for source in sources if not source.is_background)
    return people == ["female", "male"] and len(sources) <= 3 and all(source.bundled for source in sources)


def by_sex(
    mixture: Signal, rate: int, sources: Sequence[Source], progress: Callable[[float], None] | None
) -> Conversation | None:
    """With its people in the order of `sources`. None without clear turns of a woman and of a man."""
    if mixture.shape[1] < _SHORTEST_SECONDS * rate:
        return None
    background = len(sources) > 2
    heard = listen(mixture, rate, background=background, progress=progress)
    talk = follow_talk(mixture, rate, heard, TalkRequest(2), background=background)
    if talk.notes or not talk.voices or not all(voice.sample.any() for voice in talk.voices):
        return None
    first, second = (voice.sample / voice.sample.mean() for voice in talk.voices)
    hers = np.split(predict_masks(np.concatenate([first, second]), ("female", "male"))[0], [len(first)])
    contrast = np.average(hers[0], weights=first) - np.average(hers[1], weights=second)
    if abs(contrast) < _CLEAR_CONTRAST:
        return None
    people = tuple(source.name for source in sources if not source.is_background)
    order = [0, 1] if (contrast > 0) == (people[0] == "female") else [1, 0]
    names = {talk.people[who]: name for who, name in zip(order, people, strict=True)}
    return replace(
        talk,
        people=people,
        turns=tuple(turn._replace(person=names[turn.person]) for turn in talk.turns),
        odds=talk.odds[:, order],
        active=talk.active[:, order],
        voices=tuple(talk.voices[who] for who in order),
    )
