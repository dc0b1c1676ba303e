"""Everything that a visitor has chosen. It comes from the browser, so every value is checked here."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlencode

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.models.vq.options import DECODINGS, MAX_CODEBOOK_SIZE
from sepcore.pipeline import MAX_STEMS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.state.contents import CONTENTS

LINK_VERSION = 1
MAX_VOICES = 12
MAX_STROKES = 60
MAX_STROKE_POINTS = 1000

# Each slider's lowest value, highest value and step.
RANGES = {
    "take": (1, 10, 1),
    "ratio_db": (-12, 12, 1),
    "level_db": (-60, 0, 5),
    "start": (0, 1e5, 0.5),
    "kappa": (0, 20, 0.1),
    "tau": (0, 10, 0.05),
    "iterations": (0, 300, 5),
    "power_error_db": (0, 20, 0.5),
}
NOISE_LEVELS = (0, 20, 10, 5)  # signal-to-noise ratios in dB, where 0 stands for no noise

_UPLOADED = {"upload", "recording", "references", "estimates", "content", "start"}


def _one_of(names: Collection[Any]) -> AfterValidator:
    def check(value: Any) -> Any:
        if value not in names:
            raise ValueError(f"choose from {', '.join(map(str, names))}")
        return value

    return AfterValidator(check)


FileId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Name = Annotated[str, Field(min_length=1, max_length=255)]
Share = Annotated[float, Field(ge=0, le=1)]
SourceName = Annotated[str, Field(pattern=rf"^([0-9a-f]{{32}}|{'|'.join(SOURCES)}|)$")]
"""A bundled source's name, the id of one of the visitor's voices, or empty for none."""


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


Form = TypeVar("Form", bound=Checked)


def check(kind: type[Form], values: Mapping[str, Any] | bytes) -> Form:
    """Values or JSON as a `kind`, or a one-line refusal."""
    try:
        return kind.model_validate_json(values) if isinstance(values, bytes) else kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:60] or "request"
        raise SepcoreError(
            f"{where!r} is not valid: {first['msg'].removeprefix('Value error, ')}."
        ) from error


class Upload(Checked):
    id: FileId
    name: Name


class Voice(Upload):
    """A trained source. `kept` is the audio that training left aside."""

    kept: FileId | None = None


class Stroke(Checked):
    """Elliptic dabs on the spectrogram, as shares of its width and height from the bottom left."""

    source: Annotated[int, Field(ge=0, lt=MAX_STEMS)]
    radius: tuple[Share, Share]
    points: Annotated[tuple[tuple[Share, Share], ...], Field(max_length=MAX_STROKE_POINTS)]


class Setup(Checked):
    """The mixture, then the fields of `Settings`, then the display.

    Attributes:
        first, second, third: The sources of a mix, or of an upload whose `content` is "known".
        take: Which test utterance a bundled voice brings to a mix.
        start: Of the excerpt, in seconds.
        model: The one last asked for. Where it cannot work, or is None, a fitting one stands in.
    """

    origin: Literal["example", "mix", "upload", "record"] = "example"
    example: Annotated[str, _one_of(EXAMPLES)] = next(iter(EXAMPLES))
    first: SourceName = "allison"
    second: SourceName = "nsh"
    third: SourceName = ""
    take: int = 1
    ratio_db: float = 0
    snr_db: Annotated[int, _one_of(NOISE_LEVELS)] = 0
    level_db: float = 0
    upload: Upload | None = None
    recording: Upload | None = None
    start: float = 0
    content: Annotated[str, _one_of(CONTENTS)] | None = None
    references: Annotated[tuple[Upload, ...], Field(max_length=MAX_STEMS)] = ()
    estimates: Annotated[tuple[Upload, ...], Field(max_length=MAX_STEMS)] = ()
    voices: Annotated[tuple[Voice, ...], Field(max_length=MAX_VOICES)] = ()

    model: Annotated[str, _one_of(MODELS)] | None = None
    filter: Annotated[str, _one_of(FILTERS)] = "continuous"
    size: Annotated[int, Field(ge=0, le=MAX_CODEBOOK_SIZE)] = 0  # 0 is each source's largest
    decoding: Annotated[str, _one_of(DECODINGS)] | None = None
    kappa: float | None = None
    tau: float | None = None
    iterations: int | None = None
    auto_phase: bool = False
    update_powers: bool = False
    monotone: bool = False
    consistent: bool = False
    published: bool = False
    power_error_db: float = 0

    strokes: Annotated[tuple[Stroke, ...], Field(max_length=MAX_STROKES)] = ()
    # Not "view", which Gradio reads from the address.
    show: Literal["estimate", "mask", "truth", "error"] = "estimate"

    @field_validator(*RANGES)
    @classmethod
    def _within_range(cls, value: float | None, info: ValidationInfo) -> float | None:
        # A slider's box lets any number be typed.
        low, high, _ = RANGES[str(info.field_name)]
        return None if value is None else type(value)(min(max(value, low), high))

    def but(self, **changes: Any) -> "Setup":
        return check(Setup, dict(self) | changes)

    @property
    def own_audio(self) -> bool:
        return self.origin in ("upload", "record")

    @property
    def file(self) -> Upload | None:
        """The visitor's mixture, if there is one in use."""
        return {"upload": self.upload, "record": self.recording}.get(self.origin)

    @property
    def chosen(self) -> list[str]:
        return [name for name in (self.first, self.second, self.third) if name]

    def voice(self, name: str) -> Voice | None:
        return next((voice for voice in self.voices if voice.id == name), None)

    def link(self) -> str:
        """A query string of what differs from the defaults, without anything of the visitor's own."""
        private = {
            *_UPLOADED,
            "voices",
            "strokes",
            *(("origin", "first", "second", "third") if self.own_audio else ()),
        }
        values = self.model_dump(exclude_defaults=True, exclude=private)
        values = {name: value for name, value in values.items() if not self.voice(value)}
        text = {
            name: f"{value:g}" if isinstance(value, int | float) else value for name, value in values.items()
        }
        return urlencode({"v": LINK_VERSION, **text}) if text else ""


def parse_setup(values: Mapping[str, Any]) -> Setup:
    """A set-up from the browser, which may have come from a link."""
    if str(values.get("v", LINK_VERSION)) != str(LINK_VERSION):
        raise SepcoreError("It was made by another version of sepcore.")
    # Sites add parameters of their own to a link that is shared.
    return check(Setup, {name: value for name, value in values.items() if name in Setup.model_fields})
