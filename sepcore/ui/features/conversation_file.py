"""What an export holds of a conversation. An excerpt's stems depend on all of the recording, which may be
hours long and is not the visitor's to pass on with ten seconds of it; so what was found in it goes instead.
"""

from dataclasses import fields
from itertools import chain
from pathlib import Path

import numpy as np

from sepcore.models.talk.conversation import Conversation, Voice

NAME = "conversation.npz"

_STEPS = [field.name for field in fields(Conversation) if field.type is np.ndarray]
_MARGIN = 1  # seconds


def save(talk: Conversation, seconds: float, path: Path) -> None:
    """`talk` counts its time from the start of an excerpt of this length."""
    near = (talk.times > -_MARGIN) & (talk.times < seconds + _MARGIN)
    arrays = {name: getattr(talk, name)[near] for name in _STEPS}
    np.savez_compressed(path, *chain.from_iterable(talk.voices), people=talk.people, **arrays)


def load(path: Path) -> Conversation:
    with np.load(path) as saved:
        parts = [saved[name] for name in saved if name.startswith("arr_")]
        voices = tuple(map(Voice, parts[::2], parts[1::2]))
        arrays = {name: saved[name] for name in _STEPS}
        return Conversation(people=tuple(saved["people"]), turns=(), notes=(), voices=voices, **arrays)
