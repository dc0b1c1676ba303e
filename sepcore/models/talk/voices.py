"""A conversation holds the audio to train its own speakers on: their clear turns."""

import numpy as np

from sepcore.audio import resample
from sepcore.audio.signals import Signal
from sepcore.errors import SepcoreError
from sepcore.models.talk.conversation import Conversation
from sepcore.sources import training
from sepcore.sources.source import Source
from sepcore.stft import MODEL_RATE

_ENOUGH_SECONDS = 120
_SHORTEST_SECONDS = 0.3


def clear_speech(mixture: Signal, rate: int, talk: Conversation, person: int) -> list[np.ndarray]:
    """Up to two minutes of clips at 16 kHz, (channels, samples), in which only this person speaks."""
    clips, left = [], float(_ENOUGH_SECONDS)
    for start, end in talk.clear_spans(person):
        if (seconds := min(end - start, left)) >= _SHORTEST_SECONDS:
            clips.append(
                resample(mixture[:, round(start * rate) : round((start + seconds) * rate)], rate, MODEL_RATE)
            )
            left -= seconds
    return clips


def train_person(
    mixture: Signal, rate: int, talk: Conversation, person: int, *, size: int | None = None
) -> Source:
    """A trained source for one of `talk.people`, by number from 0."""
    name = talk.people[person]
    try:
        return training.train(
            clear_speech(mixture, rate, talk, person), MODEL_RATE, name=name, sizes=(size and [size]) or None
        )
    except SepcoreError:
        wanted = f"{size} codewords" if size else "a codebook"
        raise SepcoreError(f"{name} speaks alone too briefly to train {wanted} on.") from None
