"""What kind of audio a separation is, and whom to ask for a second opinion on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sepcore.evaluation.matching import plain_name
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.source import Source

KINDS = {
    "voices": "people talking at once",
    "conversation": "people talking in turns",
    "background": "speech over noise or music",
    "trained": "sources that you trained",
    "song": "songs",
    "outside": "another tool's stems",
}
BACKGROUNDS = ("noise", "music")

_SONG_NAMES = {*FOUR_STEMS, "backing", "harmonic"}


@dataclass(frozen=True)
class Subject:
    """A recording's kind, the names of its stems, and the sources of its second opinion.

    Names cannot tell a conversation from other "voices"; `SecondOpinion.kind` does.
    """

    kind: str
    names: tuple[str, ...]
    sources: tuple[Source | str, ...]


def subject_of(sources: Sequence[Source | str]) -> Subject | None:
    """From each stem's trained source or name. None if they do not say what the audio is."""
    names = tuple(plain_name(each if isinstance(each, str) else each.name) for each in sources)
    if any(isinstance(each, Source) and not each.bundled for each in sources):
        return Subject("trained", names, tuple(sources))
    if set(names) <= _SONG_NAMES and len(names) <= len(FOUR_STEMS):
        return Subject("song", names, FOUR_STEMS)
    if set(names) <= set(SOURCES) - _SONG_NAMES and sum(name in BACKGROUNDS for name in names) <= 1:
        return Subject("background" if set(names) & set(BACKGROUNDS) else "voices", names, names)
    return None
