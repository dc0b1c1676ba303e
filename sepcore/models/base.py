"""What a model is given and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sepcore.options import Option
from sepcore.plugins.plugin import Plugin
from sepcore.settings import Presets, Settings, options_named
from sepcore.sources.source import Source
from sepcore.stft import MODEL_BINS, MODEL_FFT, Transform, phase_transform, power

if TYPE_CHECKING:
    from sepcore.models.nmf import NmfFit
    from sepcore.models.vq.model import VqFit

    ModelDetails = VqFit | NmfFit | None


@dataclass(frozen=True, eq=False)
class ModelInput:
    """One block of a mixture, as a model sees it.

    Attributes:
        spectrum: (channels, frames, bins), in the model's own transform.
        stems: (sources, channels or 1, frames, bins), spectra of the references or estimates. Only a
            model that needs them gets them.
        memory: Carried from each block of a long recording to the next; the model's to fill.
    """

    spectrum: np.ndarray
    transform: Transform
    rate: int
    settings: Settings
    sources: Sequence[Source] = ()
    stems: np.ndarray | None = None
    memory: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def magnitude(self) -> np.ndarray:
        """(frames, bins). Channels add in power, so opposite polarities cannot cancel."""
        return np.sqrt(power(self.spectrum).mean(axis=0))

    @property
    def band(self) -> np.ndarray:
        """The magnitude up to 8 kHz, as it would be at 16 kHz. Lower rates have fewer than 513 bins."""
        return self.magnitude[:, :MODEL_BINS] * np.float32(MODEL_FFT / self.transform.n_fft)

    def widen(self, powers: np.ndarray, known: int | None = None) -> np.ndarray:
        """Powers of `band`, (sources, frames, band's bins), in the scale and width of `spectrum`.

        Above the `known` bins, the mixture is shared as the sources share the top third of those.
        """
        known = known or powers.shape[-1]
        wide = np.empty((len(powers), *self.magnitude.shape), np.float32)
        wide[..., :known] = powers[..., :known] * np.float32((self.transform.n_fft / MODEL_FFT) ** 2)
        top = wide[..., 2 * known // 3 : known].sum(axis=-1, keepdims=True) + np.float32(1e-30)
        wide[..., known:] = top / top.sum(axis=0) * self.magnitude[:, known:] ** 2
        return wide


@dataclass(frozen=True, eq=False)
class Estimate:
    """A model's answer.

    Attributes:
        powers: float32 (sources, frames, bins), or (sources, channels, frames, bins) where the model
            tells channels apart; in the scale of |spectrum|².
        details: The model's working, for inspection.
        expected: complex64, shaped as `powers`: the expected value of each source's STFT, from a model that
            `gives_phase`. Its angle is the favoured phase, and |expected|/√powers, up to 1, the confidence.
            Without a channel axis, its phases count from that of its sum, in every channel.
    """

    powers: np.ndarray
    details: "ModelDetails" = None
    expected: np.ndarray | None = None

    def with_powers(self, powers: np.ndarray) -> "Estimate":
        """Overrule the powers. Less power shrinks the expected value; added power has no known phase."""
        if self.expected is None:
            return replace(self, powers=powers)
        kept = np.divide(powers, self.powers, out=np.ones_like(powers), where=powers < self.powers)
        return replace(self, powers=powers, expected=self.expected * np.sqrt(kept))


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A way to say how loud each source is in each bin.

    Attributes:
        needs: What it reads besides the mixture. "references" makes it a ceiling, not a method.
        stem_names: The stems that it makes when no sources are named.
        for_songs: Whether its sources are the stems of a song, in place of trained ones.
        gives_phase: Whether its estimates have `expected` values, which the default filter then uses.
        transform: Its STFT, from the rate and the settings.
        objection: Why it cannot separate these sources, or None if it can. Ask `refusal`, which adds to it.
        lacking: What has to be installed before it can run, in words for users, or None.
        download: Fetches what it lacks. Only `plan(download=True)` calls it, which a server never asks for.
        options: Those that affect it, by key.
        presets: Its values by default and as published.
        plugin: The user's function that it was made from, if any.
    """

    name: str
    title: str
    summary: str
    needs: Literal["sources", "references", "estimates", "nothing"]
    estimate: Callable[[ModelInput], Estimate]
    transform: Callable[[int, Settings], Transform]
    objection: Callable[[Sequence[Source]], str | None] = lambda sources: None
    lacking: Callable[[], str | None] = lambda: None
    download: Callable[[], None] = lambda: None
    stem_names: tuple[str, ...] = ()
    for_songs: bool = False
    gives_phase: bool = False
    options: Mapping[str, Option] = field(default_factory=dict)
    presets: Presets[Any] | None = None

    def refusal(self, sources: Sequence[Source]) -> str | None:
        """Why it cannot separate these sources, or None if it can."""
        stems = [source.name for source in sources if source.of_song]
        if stems and self.needs == "sources" and not self.for_songs:
            return f"The model {self.name!r} does not know a song's {stems[0]!r}. Choose the model 'song'."
        return self.objection(sources)

    plugin: Plugin | None = None


TRANSFORM_OPTIONS = options_named("window_ms", "overlap")


def chosen_transform(rate: int, settings: Settings) -> Transform:
    """The `transform` of a model that works in any STFT. Its `options` include `TRANSFORM_OPTIONS`."""
    return phase_transform(rate, window_ms=settings.window_ms, overlap=settings.overlap)
