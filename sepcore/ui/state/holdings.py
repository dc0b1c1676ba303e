"""A holding is what a visitor has for one recording. Only a gesture on that recording changes it."""

from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from sepcore.diarisation.request import MAX_SPEAKERS
from sepcore.models.base import MAX_STEMS
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.source import BACKGROUNDS
from sepcore.ui.state.checking import Checked, FileId, Fraction, Name, one_of
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.marks import Marks
from sepcore.ui.state.people import Names, Speakers
from sepcore.ui.state.scenes import FIRST_SCENE, SCENES

MAX_VOICES = 12
MAX_TRACKS = 64
MAX_STROKES = 500
MAX_FADERS = 64
MAX_DABS = 50_000  # in all of a visitor's paintings, which every request carries

# These are each slider's lowest value, highest value and step.
RANGES = {"take": (1, 10, 1), "ratio_db": (-12, 12, 1), "level_db": (-60, 0, 5)}
NOISE_LEVELS = (0, 20, 10, 5)  # signal-to-noise ratios in dB, where 0 stands for no noise
SONG_STEMS = {2: TWO_STEMS, 4: FOUR_STEMS}
SLOTS = ("first", "second", "third")

SourceName = Annotated[str, Field(pattern=rf"^([0-9a-f]{{32}}|{'|'.join(SOURCES)}|)$")]
"""A source is named by its bundled name or a voice's id. An empty name means none."""


class Upload(Checked):
    id: FileId
    name: Name


class MixtureFile(Upload):
    """This is one sound track of a file. `tracks` describes all of them, and `notes` come from reading it."""

    track: Annotated[int, Field(ge=1)] = 1
    tracks: Annotated[tuple[Name, ...], Field(max_length=MAX_TRACKS)] = ()
    notes: tuple[Annotated[str, Field(max_length=2000)], ...] = ()


class Voice(Upload):
    """A voice is a source that the visitor trained. `kept` is the id of its held-out audio."""

    kept: FileId | None = None


Seconds = Annotated[float, Field(ge=0, le=1e6)]


class Stroke(Checked):
    """A stroke gives some ellipses of the spectrogram to the stem with this id.

    Its radius and points are in seconds, and in fractions of the frequency axis from the bottom. `canvas` is
    the `Setup.canvas` that it was made on.
    """

    stem: Name
    canvas: Annotated[str, Field(max_length=32)] = ""
    radius: tuple[Seconds, Fraction]
    points: Annotated[tuple[tuple[Seconds, Fraction], ...], Field(max_length=MAX_DABS)]


class Fader(Checked):
    """A fader sets one stem in the remix. Its `level` is in dB."""

    level: Annotated[int, Field(ge=-30, le=12)] = 0
    muted: bool = False
    solo: bool = False


class Holding(Checked):
    """A holding describes one recording: an example, the mix, live audio, or a visitor's sound track.

    Attributes:
        first, second, third: The sources of a mix, or of a file or a scene that is "known".
        you: The source for the visitor's own voice in a live `scene`.
        take: Which test utterance a bundled voice brings to a mix.
        start: Of the excerpt, in seconds.
        people: How many speak in a conversation, or 0 to count them.
        stems: How many a song is split into.
        hide_truth: An example or a mix is taken as an upload is, without its true sources.
        speakers: Everyone whom the lab has found in it so far. No gesture sets this.
        names, remix: By the stems' ids.
    """

    first: SourceName = Field(default="", title="First source")
    second: SourceName = Field(default="", title="Second source")
    third: SourceName = Field(default="", title="Third source")
    scene: Annotated[str, one_of(SCENES)] = Field(default=FIRST_SCENE, title="What is separated?")
    you: SourceName = Field(default="speech", title="Your voice")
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
    painting: tuple[Stroke, ...] = Field(default=(), max_length=MAX_STROKES, title="Painting")
    remix: dict[Name, Fader] = Field(default={}, max_length=MAX_FADERS, title="Remix")
    people: Annotated[int, one_of(range(MAX_SPEAKERS + 1))] = Field(default=0, title="How many people?")
    background: Annotated[str, one_of(("", *BACKGROUNDS))] = Field(default="", title="Background")
    marks: Marks = Field(default=(), title="Marks")
    speakers: Speakers = ()
    names: Names = Field(default={}, title="Names")

    @field_validator(*RANGES)
    @classmethod
    def _within_range(cls, value: float, info: ValidationInfo) -> float:
        # A slider's box lets any number be typed.
        low, high, _ = RANGES[str(info.field_name)]
        return type(value)(min(max(value, low), high))

    @field_validator("start")
    @classmethod
    def _within_any_recording(cls, start: float) -> float:
        return min(max(start, 0), 1e6)

    @property
    def chosen(self) -> list[str]:
        return [name for slot in SLOTS if (name := getattr(self, slot))]
