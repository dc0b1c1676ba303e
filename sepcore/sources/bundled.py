"""The trained sources that ship with sepcore."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from sepcore.errors import SepcoreError, check_type
from sepcore.paths import PRETRAINED
from sepcore.sources.file import read_source
from sepcore.sources.source import Source


@dataclass(frozen=True)
class SourceInfo:
    """The description of a bundled source.

    Attributes:
        kind: A "voice" is trained on one person, and a "general" source on a whole class of sounds. A "song"
            source is a stem that the song models know by name, and has no file and no codebooks.
    """

    name: str
    title: str
    summary: str
    kind: Literal["voice", "general", "song"]

    @property
    def path(self) -> Path:
        return PRETRAINED / "sources" / f"{self.name}.npz"


SOURCES = {
    info.name: info
    for info in (
        SourceInfo("allison", "Allison", "One woman, speaking English.", "voice"),
        SourceInfo("june", "June", "One woman, speaking French.", "voice"),
        SourceInfo("ivr", "IVR", "One woman, speaking Russian.", "voice"),
        SourceInfo("carlo", "Carlo", "One man, speaking Italian.", "voice"),
        SourceInfo("nsh", "Nickolay", "One man, speaking Russian.", "voice"),
        SourceInfo("female", "Woman", "Any woman's speech.", "general"),
        SourceInfo("male", "Man", "Any man's speech.", "general"),
        SourceInfo("speech", "Speech", "Anyone's speech; name it once for each stranger.", "general"),
        SourceInfo("noise", "Noise", "Rain, waves, fire, engines and the like.", "general"),
        SourceInfo("music", "Music", "Instrumental music.", "general"),
        SourceInfo(
            "vocals",
            "Vocals",
            "A song's singers; name it with backing, or with drums, bass and other.",
            "song",
        ),
        SourceInfo("backing", "Backing", "All of a song but its vocals.", "song"),
        SourceInfo("drums", "Drums", "A song's drums and percussion.", "song"),
        SourceInfo("bass", "Bass", "A song's bass line.", "song"),
        SourceInfo("other", "Other", "The rest of a song: guitars, keyboards and so on.", "song"),
    )
}


def load_source(name: str) -> Source:
    """Load a bundled source, by a name from `sepcore list`. It never opens a path, so any text is safe.

    Examples:
        >>> sepcore.load_source("allison").codebook("linear", 50).codewords.shape
        (50, 513)
    """
    check_type("name", name, str, "a string")
    return _load(name)


@cache
def _load(name: str) -> Source:
    if name not in SOURCES:
        raise SepcoreError(f"Unknown source {name!r}: choose from {', '.join(SOURCES)}.")
    if SOURCES[name].kind == "song":
        return Source(name, codebooks={}, dictionary=np.empty((0, 0), np.float32), seconds=0, bundled=True)
    return replace(read_source(SOURCES[name].path), name=name, bundled=True)


def find_source(source: Source | str | os.PathLike[str]) -> Source:
    """Load a source by its bundled name, or from a file, which it is then named after."""
    check_type("Each of sources", source, Source | str | os.PathLike, "a name, a path or a Source")
    if isinstance(source, Source):
        return source
    if isinstance(source, str) and source in SOURCES:
        return load_source(source)
    path = Path(source)
    if not path.exists():
        raise SepcoreError(
            f"{str(source)!r} is neither a trained file nor a bundled source ({', '.join(SOURCES)})."
        )
    return replace(read_source(path), name=path.stem)
