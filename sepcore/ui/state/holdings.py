"""A holding is what a visitor has for one mixture. Only a gesture on that mixture changes it."""

from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from sepcore.diarisation.request import MAX_SPEAKERS
from sepcore.models.base import MAX_STEMS
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.examples import EXAMPLES
from sepcore.sources.source import BACKGROUNDS
from sepcore.ui.state.checking import Checked, FileId, Fraction, Name, one_of
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.marks import Marks, Names

MAX_VOICES = 12
MAX_TRACKS = 64
MAX_STROKES = 200
MAX_DABS = 50_000  # in all of a visitor's paintings, which every request carries

# These are each slider's lowest value, highest value and step.
RANGES = {"take": (1, 10, 1), "ratio_db": (-12, 12, 1), "level_db": (-60, 0, 5), "start": (0, 1e5, 0.5)}
NOISE_LEVELS = (0, 20, 10, 5)  # signal-to-noise ratios in dB, where 0 stands for no noise
SONG_STEMS = {2: TWO_STEMS, 4: FOUR_STEMS}
SLOTS = ("first", "second", "third")

SourceName = Annotated[str, Field(pattern=rf"^([0-9a-f]{{32}}|{'|'.join(SOURCES)}|)$")]
"""A source is named by its bundled name or a voice's id. An empty name means none."""


class Upload(Checked):
    id: FileId
    name: Name


class MixtureFile(Upload):
    """This is a mixture's file. `tracks` describes its sound tracks, and `notes` come from reading it."""

    track: Annotated[int, Field(ge=1)] = 1
    tracks: Annotated[tuple[Name, ...], Field(max_length=MAX_TRACKS)] = ()
    notes: tuple[Annotated[str, Field(max_length=2000)], ...] = ()


class Voice(Upload):
    """A voice is a source that the visitor trained. `kept` is the id of its held-out audio."""

    kept: FileId | None = None


class Stroke(Checked):
    """A stroke is a set of ellipses on the spectrogram, in fractions of it from the bottom left.

    `source` counts among the stems of `model`, which was on screen; another model may order them otherwise.
    """

    source: Annotated[int, Field(ge=0, lt=MAX_STEMS)]
    model: Name | None = None
    radius: tuple[Fraction, Fraction]
    points: Annotated[tuple[tuple[Fraction, Fraction], ...], Field(max_length=MAX_DABS)]


Strokes = Annotated[tuple[Stroke, ...], Field(max_length=MAX_STROKES)]


class Holding(Checked):
    """A holding describes one mixture. Each of the four origins reads the fields that apply to it.

    Attributes:
        first, second, third: The sources of a mix, or of a file whose `kind` is "known".
        take: Which test utterance a bundled voice brings to a mix.
        start: Of the excerpt, in seconds.
        people: How many speak in a conversation, or 0 to count them.
        stems: How many a song is split into.
        hide_truth: An example or a mix is taken as an upload is, without its true sources.
        paintings: By `Setup.canvas`, so that each comes back with the picture that it was made on.
    """

    example: Annotated[str, one_of(EXAMPLES)] = Field(default=next(iter(EXAMPLES)), title="Example")
    first: SourceName = Field(default="", title="First source")
    second: SourceName = Field(default="", title="Second source")
    third: SourceName = Field(default="", title="Third source")
    take: int = Field(default=1, title="Utterance")
    ratio_db: float = Field(default=0, title="First source louder by (dB)")
    snr_db: Annotated[int, one_of(NOISE_LEVELS)] = Field(
        default=0, title="Added noise (signal-to-noise ratio)"
    )
    level_db: float = Field(default=0, title="Input level (dB)")
    file: MixtureFile | None = Field(default=None, title="The file")
    start: float = Field(default=0, title="Excerpt starts at (s)")
    kind: Annotated[str, one_of(KINDS)] | None = Field(default=None, title="What is in it?")
    stems: Annotated[int, one_of(SONG_STEMS)] = Field(default=2, title="Stems")
    hide_truth: bool = Field(default=False, title="Hide the true sources")
    references: tuple[Upload, ...] = Field(default=(), max_length=MAX_STEMS, title="True sources")
    estimates: tuple[Upload, ...] = Field(default=(), max_length=MAX_STEMS, title="The other tool's stems")
    paintings: dict[Name, Strokes] = Field(default={}, title="Painting")
    people: Annotated[int, one_of(range(MAX_SPEAKERS + 1))] = Field(default=0, title="How many people?")
    background: Annotated[str, one_of(("", *BACKGROUNDS))] = Field(default="", title="Background")
    marks: Marks = Field(default=(), title="Marks")
    names: Names = Field(default=(), title="Names")

    @field_validator(*RANGES)
    @classmethod
    def _within_range(cls, value: float, info: ValidationInfo) -> float:
        # A slider's box lets any number be typed.
        low, high, _ = RANGES[str(info.field_name)]
        return type(value)(min(max(value, low), high))

    @property
    def chosen(self) -> list[str]:
        return [name for slot in SLOTS if (name := getattr(self, slot))]
