"""What a file says beside its sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Track:
    """One sound track of a file. They are numbered from 1; the title and language are the file's own text."""

    number: int
    channels: int
    title: str = ""
    language: str = ""

    def __str__(self) -> str:
        channels = {1: "mono", 2: "stereo"}.get(self.channels, f"{self.channels} channels")
        words = (self.title and repr(self.title), self.language, channels)
        return f"{self.number} ({', '.join(filter(None, words))})"


@dataclass(frozen=True)
class Details:
    """What was found in reading a file.

    Attributes:
        speakers: Each channel's place by FFmpeg's name, such as ("FL", "FR", "FC"); empty if none is stated.
        tags: Title, artist and the like.
        tracks: Every sound track, and `track` the number of the one that was read.
        notes: One line for each thing that the user should know, such as a gap that became silence.
    """

    speakers: tuple[str, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    tracks: tuple[Track, ...] = ()
    track: int = 1
    notes: tuple[str, ...] = ()
