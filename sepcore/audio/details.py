"""What a file holds beside its sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Track:
    """One sound track of a file. Tracks are numbered from 1. The title and language are the file's."""

    number: int
    channels: int
    title: str = ""
    language: str = ""

    def __str__(self) -> str:
        channels = {1: "mono", 2: "stereo"}.get(self.channels, f"{self.channels} channels")
        words = (self.title and repr(self.title), self.language, channels)
        return f"{self.number} ({', '.join(filter(None, words))})"


@dataclass(frozen=True)
class Cover:
    """A cover picture: the bytes of its file, its codec ("mjpeg" or "png"), and its size in pixels."""

    data: bytes = field(repr=False)
    codec: str
    width: int
    height: int


@dataclass(frozen=True)
class Details:
    """A recording's metadata, and the notes from reading it.

    Attributes:
        speakers: The channel layout, as FFmpeg's name for each channel's loudspeaker, such as
            ("FL", "FR", "FC"). It is empty if the file states none.
        tags: The title, artist, lyrics and the like, by their lower-case names.
        tracks: Every sound track of the file.
        track: The number of the track that was read.
        notes: One line for each thing that the user should know, such as a gap that became silence.
        cover: The cover picture, if there is one.
    """

    speakers: tuple[str, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    tracks: tuple[Track, ...] = ()
    track: int = 1
    notes: tuple[str, ...] = ()
    cover: Cover | None = None
