"""The kinds of audio on which the estimate is measured, and how to tell them apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.diarisation.result import is_anonymous
from sepcore.metrics.matching import plain_name
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.source import BACKGROUNDS, Source

KINDS = {
    "voices": "people talking at once",
    "background": "speech over noise or music",
    "trained": "sources that you trained",
    "song": "songs",
}

_SONG_NAMES = {*FOUR_STEMS, "backing", "harmonic"}


@dataclass(frozen=True)
class Content:
    """The content of a recording is what its stems' names say that it holds.

    Attributes:
        kind: One of `KINDS`.
        names: Each stem's plain name.
        sources: Those into which the pseudo-references are separated.
    """

    kind: str
    names: tuple[str, ...]
    sources: tuple[Source | str, ...]

    @property
    def is_voice(self) -> np.ndarray:
        """This says of each stem whether it is known to be speech. A trained source may be anything."""
        return np.array([self.kind in ("voices", "background") and n not in BACKGROUNDS for n in self.names])


def content_of(sources: Sequence[Source | str]) -> Content | None:
    """Tell the content from each stem's source or name. Return None if they do not say what it is."""
    plain = (plain_name(each if isinstance(each, str) else each.name) for each in sources)
    names = tuple("speech" if is_anonymous(name) else name for name in plain)
    if any(isinstance(each, Source) and not each.bundled for each in sources):
        return Content("trained", names, tuple(sources))
    if set(names) <= _SONG_NAMES and len(names) <= len(FOUR_STEMS):
        return Content("song", names, FOUR_STEMS)
    if set(names) <= set(SOURCES) - _SONG_NAMES and sum(name in BACKGROUNDS for name in names) <= 1:
        return Content("background" if set(names) & set(BACKGROUNDS) else "voices", names, names)
    return None
