"""What kind of audio a separation is, and whom to ask for a second opinion on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.metrics.matching import plain_name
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
_IN_TURNS_DB = 8  # how unlike the voices' envelopes are; talking at once rarely reaches it
_ENVELOPE_STEP = 1024  # samples


@dataclass(frozen=True)
class Subject:
    """A recording's kind as far as names tell it, those names, and the sources of its second opinion."""

    kind: str
    names: tuple[str, ...]
    sources: tuple[Source | str, ...]

    @property
    def people(self) -> list[bool]:
        """For speech, which stems are voices."""
        return [name not in BACKGROUNDS for name in self.names]

    @property
    def may_take_turns(self) -> bool:
        return self.kind in ("voices", "background") and sum(self.people) > 1

    def kind_of(self, stems: np.ndarray) -> str:
        """One of `KINDS`. Only the stems, (stems, samples) at 16 kHz, can tell a conversation."""
        if not self.may_take_turns:
            return self.kind
        voices = stems[self.people, : stems.shape[1] // _ENVELOPE_STEP * _ENVELOPE_STEP]
        own = np.square(voices.reshape(len(voices), -1, _ENVELOPE_STEP), dtype=float).sum(axis=-1)
        rest = (own.sum(axis=0) - own).clip(0)
        shared = np.sqrt(own * rest).sum(axis=1) ** 2 / (own.sum(axis=1) * rest.sum(axis=1) + 1e-300)
        apart = 10 * np.log10((1.001 - shared) / (shared + 0.001))
        return "conversation" if apart.mean() > _IN_TURNS_DB else self.kind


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
