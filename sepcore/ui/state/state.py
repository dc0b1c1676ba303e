"""The browser holds a visitor's state, and the set-up on screen is derived from it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from sepcore.errors import SepcoreError
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.state.asked import Asked, Method
from sepcore.ui.state.checking import Checked, Record, check, updated
from sepcore.ui.state.holdings import MAX_VOICES, Holding, Stroke, Voice

Origin = Literal["example", "mix", "upload", "record"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)
OWN_AUDIO = ("upload", "record")

Voices = Annotated[tuple[Voice, ...], Field(max_length=MAX_VOICES)]


def digest(key: object) -> str:
    return hashlib.blake2b(repr(key).encode(), digest_size=12).hexdigest()


class Setup(Holding, Method):
    """A set-up is one mixture and the method asked of it. It is never written back to the `State`."""

    origin: Origin = "example"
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
        """Return a key that is equal for set-ups of one mixture with the same spectrograms to paint on."""
        if self.counts_people:
            return digest(
                (self.start, self.example, (self.people, self.background if self.own_audio else ""))
            )
        if self.origin == "example":
            return f"{self.example} {self.stems}" if self.is_song else self.example
        if self.origin == "mix":
            return digest((*self.chosen, self.take))
        given = [stem.id for stem in self.estimates]
        parts = {"known": self.chosen, "stems": given, "song": [str(self.stems)]}.get(self.kind or "", [])
        return digest((self.start, self.kind, *parts))

    @property
    def strokes(self) -> tuple[Stroke, ...]:
        return self.paintings.get(self.canvas, ())


class Holdings(Checked):
    example: Holding = Holding(stems=4)
    mix: Holding = Holding(first="allison", second="nsh")
    upload: Holding = Holding()
    record: Holding = Holding()


class LessonProgress(Checked):
    """This is a lesson's current step, with the visitor's own example and settings to restore."""

    number: Annotated[int, Field(ge=0)]
    step: Annotated[int, Field(ge=0)]
    origin: Origin
    example: Holding
    asked: Asked


class State(Checked):
    """The state is all that a browser holds. `origin` names the mixture on screen."""

    origin: Origin = Field(default="example", title="Mixture")
    has: Holdings = Holdings()
    asked: Asked = Asked()
    lesson: LessonProgress | None = None
    voices: Voices = Field(default=(), title="Your voices")

    def holding(self, origin: Origin) -> Holding:
        return getattr(self.has, origin)

    def with_holding(self, origin: Origin, holding: Holding) -> "State":
        return updated(self, has=updated(self.has, **{origin: holding}))

    @property
    def setup(self) -> Setup:
        holding, asked = self.holding(self.origin), self.asked
        has_truth = len(holding.references) >= 2 if self.origin in OWN_AUDIO else not holding.hide_truth
        true_powers = asked.filter == "anisotropic" and asked.true_powers and has_truth
        return Setup(
            **dict(holding),
            origin=self.origin,
            voices=self.voices,
            model="oracle" if true_powers else asked.model,
            filter=asked.filter or asked.mask,
            options=asked.options,
            show=asked.show,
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
