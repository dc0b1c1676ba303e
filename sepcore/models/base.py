"""What a model is given and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation
from sepcore.lazy import cached_property
from sepcore.options import Option
from sepcore.plugin_function import Plugin
from sepcore.settings import Presets, Settings, options_named
from sepcore.sources.source import Source
from sepcore.stft import MODEL_BINS, MODEL_FFT, Transform, phase_transform, power

MAX_STEMS = 8


class Enrolment(NamedTuple):
    """What a model keeps of one voice, so that it gives that voice the same stem in every block.

    Attributes:
        sample: (frames, bins), the power of the voice's clearest span.
        exemplars: A codebook of the voice's own frames; empty if it never speaks alone.
        clarity: How loud and undisturbed the sample is, against those of the other voices.
        covariance: (bins, channels, channels), how the voice spreads over the channels; empty for mono.
    """

    sample: np.ndarray
    exemplars: np.ndarray = np.empty((0, 0), np.float32)
    clarity: float = 1
    covariance: np.ndarray = np.empty(0, np.complex64)


@dataclass(frozen=True, eq=False)
class WholeRecording:
    """What a model's `prepare` step is given.

    Attributes:
        audio: (channels, samples), to be read by slices.
        sources: One for each stem. In a conversation, `speech` stands for each speaker.
        diarisation: Who speaks when, if the user asked for a conversation.
        diarise: Finds that out, for a model that wants to know anyway. The first call is slow.
    """

    audio: Signal
    rate: int
    sources: tuple[Source, ...]
    codebook_size: int | None
    diarisation: Diarisation | None
    diarise: Callable[[SpeakerRequest], Diarisation]


@dataclass(frozen=True, eq=False)
class Prepared:
    """What was learnt from a whole recording, and holds for each of its blocks.

    Attributes:
        sources: One for each stem.
        diarisation: Its speakers are the sources that are not backgrounds, in order.
        enrolments: By the speaker's number.
        notes: Reasons to doubt the stems, beyond those of `diarisation`.
    """

    sources: tuple[Source, ...] = ()
    diarisation: Diarisation | None = None
    enrolments: Mapping[int, Enrolment] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class ModelInput:
    """One block of a mixture, as a model sees it.

    Attributes:
        spectrum: (channels, frames, bins), in the model's own transform.
        stems: (sources, channels or 1, frames, bins), spectra of the references or estimates. Only a
            model that needs them gets them.
        start: The block's place in the whole recording, in seconds.
    """

    spectrum: np.ndarray
    transform: Transform
    rate: int
    settings: Settings
    prepared: Prepared = field(default_factory=Prepared)
    stems: np.ndarray | None = None
    start: float = 0

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.prepared.sources

    @property
    def frame_times(self) -> np.ndarray:
        """The middle of each frame, in seconds from the start of the whole recording."""
        return self.start + self.transform.frame_times(self.spectrum.shape[1], self.rate)

    @property
    def whole_frames(self) -> range:
        """The frames that the block's edges do not cut, numbered from the start of the whole recording."""
        first, cut = round(self.start * self.rate) // self.transform.hop, self.transform.cut_frames
        return range(first + cut, first + self.spectrum.shape[1] - cut)

    @cached_property
    def magnitude(self) -> np.ndarray:
        """(frames, bins). Channels add in power, so opposite polarities cannot cancel."""
        return np.sqrt(power(self.spectrum).mean(axis=0))

    @property
    def band(self) -> np.ndarray:
        """The magnitude up to 8 kHz, as it would be at 16 kHz. Lower rates have fewer than 513 bins."""
        return self.magnitude[:, :MODEL_BINS] * np.float32(MODEL_FFT / self.transform.n_fft)

    def widen(self, powers: np.ndarray) -> np.ndarray:
        """Bring powers of `band`, (sources, frames, band's bins), to the scale and width of `spectrum`."""
        known = powers.shape[-1]
        wide = np.empty((len(powers), *self.magnitude.shape), np.float32)
        wide[..., :known] = powers * np.float32((self.transform.n_fft / MODEL_FFT) ** 2)
        wide[..., known:] = high_band_masks(wide[..., :known]) * self.magnitude[:, known:] ** 2
        return wide


def high_band_masks(powers: np.ndarray) -> np.ndarray:
    """Return masks (sources, frames, 1) for the bins above a model's band: the shares of its top third."""
    top = powers[..., 2 * powers.shape[-1] // 3 :].sum(axis=-1, keepdims=True) + np.float32(1e-30)
    return top / top.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A model's answer.

    Attributes:
        powers: float32 (sources, frames, bins), or (sources, channels, frames, bins) where the model
            tells channels apart; in the scale of |spectrum|².
        details: The model's intermediate results, such as a `VqFit`, for inspection.
        expected: complex64, shaped as `powers`: the expected value of each source's STFT, from a model that
            `gives_phase`. Its angle is the favoured phase, and |expected|/√powers, up to 1, the confidence.
            Without a channel axis, its phases count from that of its sum, in every channel.
    """

    powers: np.ndarray
    details: object = None
    expected: np.ndarray | None = None

    def with_powers(self, powers: np.ndarray) -> "Estimate":
        """Overrule the powers. Less power shrinks the expected value; added power has no known phase."""
        if self.expected is None:
            return replace(self, powers=powers)
        kept = np.divide(powers, self.powers, out=np.ones_like(powers), where=powers < self.powers)
        return replace(self, powers=powers, expected=self.expected * np.sqrt(kept))


@dataclass(frozen=True, kw_only=True)
class Live:
    """How a model runs on a stream: on overlapping blocks, of which only the newest part is kept.

    Attributes:
        past, step, lookahead: The seconds of a block before the part that is kept, in it, and after it.
        follower: Makes a stand-in for `Model.estimate` that remembers the earlier blocks, and so needs
            little `past`. It is given one stream's blocks in order.
        check_sources: Says why these sources need the whole recording, or returns None.
    """

    past: float = 1.8
    step: float = 0.128
    lookahead: float = 0.064
    follower: Callable[[], Callable[[ModelInput], Estimate]] | None = None
    check_sources: Callable[[Sequence[Source]], str | None] = lambda sources: None


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A way to say how loud each source is in each bin.

    Attributes:
        needs: What it reads besides the mixture. "references" makes it a ceiling, not a method.
        stem_names: The stems that it makes when no sources are named.
        for_songs: Whether its sources are the stems of a song, in place of trained ones.
        gives_phase: Whether its estimates have `expected` values, which the default filter then uses.
        external: Whether another tool does the separating, so that sepcore's measured errors do not apply.
        transform: Its STFT, from the rate and the settings.
        prepare: Reads a whole recording once, before any block of it is separated.
        live: How it runs on a stream, or None if it cannot.
        check_sources: Says why it cannot separate these sources, or returns None. `refusal` adds to it.
        splits_any_conversation: Whether turns let it separate more speakers than `check_sources` allows.
        missing_dependency: Says what has to be installed before it can run, or returns None.
        download: Fetches its weights. Only `plan(download=True)` calls it, which a server never asks for.
        options: Those that affect it, by key.
        presets: Its values by default and as published.
        plugin: The user's function that it was made from, if any.
        terms_of_use: Any limit that its author sets on its use, which is said whenever it runs.
    """

    name: str
    title: str
    summary: str
    needs: Literal["sources", "references", "estimates", "nothing"]
    estimate: Callable[[ModelInput], Estimate]
    transform: Callable[[int, Settings], Transform]
    prepare: Callable[[WholeRecording], Prepared] = lambda whole: Prepared(whole.sources, whole.diarisation)
    check_sources: Callable[[Sequence[Source]], str | None] = lambda sources: None
    splits_any_conversation: bool = False
    live: Live | None = None
    missing_dependency: Callable[[], str | None] = lambda: None
    download: Callable[[], None] = lambda: None
    stem_names: tuple[str, ...] = ()
    for_songs: bool = False
    gives_phase: bool = False
    external: bool = False
    options: Mapping[str, Option] = field(default_factory=dict)
    presets: Presets[Any] | None = None
    plugin: Plugin | None = None
    terms_of_use: str = ""

    def refusal(self, sources: Sequence[Source], *, conversation: bool = False) -> str | None:
        """Say why it cannot separate these sources, or return None if it can."""
        stems = [source.name for source in sources if source.is_song_stem]
        if stems and self.needs == "sources" and not self.for_songs:
            return f"The model {self.name!r} does not know a song's {stems[0]!r}. Choose the model 'song'."
        return None if conversation and self.splits_any_conversation else self.check_sources(sources)


TRANSFORM_OPTIONS = options_named("window_ms", "overlap")


def chosen_transform(rate: int, settings: Settings) -> Transform:
    """The `transform` of a model that works in any STFT. Its `options` include `TRANSFORM_OPTIONS`."""
    return phase_transform(rate, window_ms=settings.window_ms, overlap=settings.overlap)
