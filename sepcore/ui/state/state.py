"""The browser holds a visitor's state, and the set-up on screen is derived from it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from sepcore.errors import SepcoreError
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.state.asked import Method
from sepcore.ui.state.checking import Checked, FileId, Name, Record, check, one_of, updated
from sepcore.ui.state.holdings import MAX_VOICES, Holding, Stroke, Voice

Origin = Literal["example", "mix", "upload", "record", "live"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)
OWN_AUDIO = ("upload", "record")
MAX_FILES = 24

Voices = Annotated[tuple[Voice, ...], Field(max_length=MAX_VOICES)]
ExampleName = Annotated[str, one_of(EXAMPLES)]

FIRST_EXAMPLE = next(iter(EXAMPLES))
_MAX_HOLDINGS = 160


def digest(key: object) -> str:
    return hashlib.blake2b(repr(key).encode(), digest_size=12).hexdigest()


class Setup(Holding, Method):
    """A set-up is one mixture and the method asked of it. It is never written back to the `State`.

    Attributes:
        recording: The id of its holding.
        seconds: The excerpt's length, if it is to be shorter than usual.
    """

    origin: Origin = "example"
    example: ExampleName = FIRST_EXAMPLE
    recording: str = FIRST_EXAMPLE
    seconds: float | None = None
    voices: Voices = ()

    def replace(self, /, **changes: Any) -> "Setup":
        """Return a copy with these fields or options changed."""
        fields = {name: value for name, value in changes.items() if name in Setup.model_fields}
        options = {name: value for name, value in changes.items() if name not in fields}
        return updated(self, **{"options": self.options | options} | fields)

    @property
    def own_audio(self) -> bool:
        return self.origin in OWN_AUDIO

    @property
    def is_live(self) -> bool:
        return self.origin == "live"

    @property
    def names_sources(self) -> bool:
        """Return whether the sources are those that the visitor has `chosen`."""
        return self.origin == "mix" or "known" in (self.kind, self.is_live and self.scene)

    @property
    def is_song(self) -> bool:
        return not EXAMPLES[self.example].balanced if self.origin == "example" else self.kind == "song"

    def voice(self, name: str) -> Voice | None:
        return next((voice for voice in self.voices if voice.id == name), None)

    @property
    def counts_people(self) -> bool:
        """Return whether the mixture is a conversation whose number of `people` can be chosen."""
        return bool(EXAMPLES[self.example].turns) if self.origin == "example" else self.kind == "people"

    @property
    def canvas(self) -> str:
        """Return what tells apart the mixes of other voices or utterances, which share one holding."""
        return digest((*self.chosen, self.take)) if self.origin == "mix" else ""

    @property
    def strokes(self) -> tuple[Stroke, ...]:
        return tuple(stroke for stroke in self.painting if stroke.canvas == self.canvas)


class LessonProgress(Checked):
    """This is a lesson's current step, with the visitor's own choices to restore."""

    number: Annotated[int, Field(ge=0)]
    step: Annotated[int, Field(ge=0)]
    origin: Origin
    example: ExampleName
    asked: Method


class Pin(Checked):
    """A pin holds all that made a result, and the `inputs.sound_key` and the subject of its mixture."""

    asked: Method
    holding: Holding
    sound: Name
    subject: Annotated[str, Field(max_length=1000)]


def fresh_holding(recording: str) -> Holding:
    if recording == "mix":
        return Holding(first="allison", second="nsh")
    return Holding(stems=4 if recording.rpartition(":")[2] in EXAMPLES else 2)


class State(Checked):
    """The state is all that a browser holds.

    Attributes:
        origin: Which kind of recording is on screen.
        example, upload, record: The one that is chosen of each kind.
        has: The visitor's work, by each recording's id. That is an example's name, "mix", "live", or a
            file's id. A lesson has recordings of its own, such as "0:woman-man". "upload" and "record" stand
            for a file that is yet to come.
    """

    origin: Origin = Field(default="example", title="Audio")
    example: ExampleName = Field(default=FIRST_EXAMPLE, title="Example")
    upload: FileId | None = None
    record: FileId | None = None
    has: dict[Name, Holding] = Field(default={}, max_length=_MAX_HOLDINGS, title="Recordings")
    asked: Method = Method()
    pin: Pin | None = None
    lesson: LessonProgress | None = None
    voices: Voices = Field(default=(), title="Your voices")

    def chosen(self, origin: Origin) -> str:
        """Return the id of the recording that this origin shows."""
        if origin in ("example", "live"):
            name = self.example if origin == "example" else origin
            return f"{self.lesson.number}:{name}" if self.lesson else name
        return origin if origin == "mix" else getattr(self, origin) or origin

    @property
    def recording(self) -> str:
        return self.chosen(self.origin)

    def holding(self, recording: str) -> Holding:
        return self.has.get(recording) or fresh_holding(recording)

    def with_holding(self, recording: str, holding: Holding) -> "State":
        has = self.has | {recording: holding}
        if holding == fresh_holding(recording):
            del has[recording]
        return updated(self, has=has)

    @property
    def setup(self) -> Setup:
        return Setup(
            **dict(self.holding(self.recording)),
            **dict(self.asked),
            origin=self.origin,
            example=self.example if self.origin == "example" else FIRST_EXAMPLE,
            recording=self.recording,
            voices=self.voices,
        )


def read_state(values: Mapping[str, Any]) -> tuple[State, list[str]]:
    """Return a browser's state, and why any part was dropped, such as a plug-in that has gone."""
    with suppress(SepcoreError):
        return check(State, values), []
    refusals: list[str] = []
    return _valid_parts(State(), values, refusals), refusals


def _valid_parts(record: Record, values: Mapping[str, Any], refusals: list[str]) -> Record:
    for name, value in values.items():
        if isinstance(part := dict(record).get(name), Checked) and isinstance(value, dict):
            value = _valid_parts(part, value, refusals)
        try:
            record = updated(record, **{name: value})
        except SepcoreError as error:
            refusals.append(str(error))
    return record
