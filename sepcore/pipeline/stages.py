"""The two stages of separating one block: a model finds powers, then a filter makes stems.

They are apart so that a caller who changes only the filter's settings can keep the analysis.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from sepcore._numerics.parallel import in_parallel
from sepcore.filters import FILTERS, apply_filter, get_filter
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.lazy import cached_property
from sepcore.models.base import Estimate, Model, ModelInput, Prepared
from sepcore.settings import Settings
from sepcore.sources.bundled import SOURCES
from sepcore.stft import Transform, power

_CLICK_SAMPLES = 8
_MIN_BINS_PER_THREAD = 500_000

Keeper = Callable[[Callable[[], Estimate]], Estimate]
"""It is given the way to a block's estimate, and may return one that it has kept instead."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """A block of a mixture and each source's power in it.

    Attributes:
        mixture: float32 (channels, samples).
        spectrum: (channels, frames, bins), without the DC offset.
        keeps_offset: Whether the offset was left in after all, as the papers leave it.
        general: See `FilterInput`.
        estimates: (sources, channels, samples), any stems of another tool whose DC offsets were taken out.
    """

    mixture: np.ndarray
    rate: int
    model: Model
    transform: Transform
    spectrum: np.ndarray
    estimate: Estimate
    true_powers: bool
    keeps_offset: bool = False
    general: bool = False
    estimates: np.ndarray | None = None

    def spectrum_of(self, signal: np.ndarray) -> np.ndarray:
        """The STFT of (..., samples), such as the true sources, made as `spectrum` was."""
        return _spectrum(signal, self.transform, self.keeps_offset)

    @cached_property
    def channels(self) -> list[FilterInput]:
        """The filter's input for each channel."""
        return [
            FilterInput(
                mixture,
                np.ascontiguousarray(powers),
                self.transform,
                self.true_powers,
                self.estimate.details,
                None if expected is None else np.ascontiguousarray(expected),
                self.general,
            )
            for mixture, (powers, expected) in zip(self.spectrum, self._by_channel(), strict=True)
        ]

    def _by_channel(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Each channel's powers and expected values."""
        powers, expected = self.estimate.powers, self.estimate.expected
        if powers.ndim == 4:
            numbers = range(len(self.spectrum))
            return [(powers[:, n], None if expected is None else expected[:, n]) for n in numbers]
        if len(self.spectrum) == 1:
            return [(powers, expected)]
        # The model saw the mean over channels; a bin's sources are taken to be panned as the bin is.
        channel_power = power(self.spectrum) + np.float32(1e-30)
        mean = channel_power.mean(axis=0)
        if expected is None:
            return [(powers * pan, None) for pan in channel_power / mean]
        rotations = self.spectrum * (np.sign(expected.sum(axis=0)).conj() / np.sqrt(mean))
        return [
            (powers * pan, expected * turn) for pan, turn in zip(channel_power / mean, rotations, strict=True)
        ]

    def with_powers(self, powers: np.ndarray) -> "Analysis":
        return replace(self, estimate=self.estimate.with_powers(powers))


@dataclass(frozen=True, eq=False)
class Rendering:
    """A filter's result: float32 stems (sources, channels, samples), and each channel's spectra."""

    stems: np.ndarray
    filtered: list[Filtered] = field(repr=False)


def filter_for(model: Model, settings: Settings) -> Filter:
    """Return the filter that the settings name, or else the best for this model."""
    if settings.filter is not None:
        return get_filter(settings.filter)
    return FILTERS["anisotropic" if model.gives_phase and not settings.published else "continuous"]


def transform_for(model: Model, rate: int, settings: Settings) -> Transform:
    """The model's STFT. A filter that uses phase gets 75 % overlap, unless the user chose another."""
    overlap = settings.overlap if "overlap" in model.options else None
    if overlap is None and (settings.consistent or filter_for(model, settings).uses_phase):
        overlap = 0.75
    return model.transform(rate, replace(settings, overlap=overlap))


def analysis_key(model: Model, rate: int, settings: Settings) -> Hashable:
    """Equal for two settings when `analyse` gives the same result for both."""
    options = tuple(map(settings.value_of, model.options.values()))
    transform = transform_for(model, rate, settings)
    return model.name, transform, options, settings.published, settings.power_error_db


def analyse(
    mixture: np.ndarray,
    rate: int,
    model: Model,
    settings: Settings,
    prepared: Prepared | None = None,
    *,
    stems: np.ndarray | None = None,
    start: float = 0,
    kept: Keeper | None = None,
) -> Analysis:
    """Run a model on a checked block, float32 (channels, samples), from `start` seconds into its recording.

    `stems`, (sources, channels, samples), are the references or estimates of a model that reads them.
    """
    transform, keeps_offset = transform_for(model, rate, settings), settings.published
    spectrum = _spectrum(mixture, transform, keeps_offset)
    given = None if stems is None else _spectrum(stems, transform, keeps_offset)
    block = ModelInput(spectrum, transform, rate, settings, prepared or Prepared(), given, start)
    estimate = kept(lambda: model.estimate(block)) if kept else model.estimate(block)
    if settings.power_error_db:
        estimate = estimate.with_powers(corrupt(estimate.powers, settings.power_error_db))
    true_powers = model.needs == "references"
    general = model.needs == "sources" and any(
        each.bundled and SOURCES[each.name].kind != "voice" for each in block.sources
    )
    estimates = stems if model.needs == "estimates" and not keeps_offset else None
    return Analysis(
        mixture, rate, model, transform, spectrum, estimate, true_powers, keeps_offset, general, estimates
    )


def _spectrum(signal: np.ndarray, transform: Transform, keeps_offset: bool) -> np.ndarray:
    return transform.forward(signal if keeps_offset else without_offset(signal))


def without_offset(signal: np.ndarray) -> np.ndarray:
    """Subtract the mean, but leave digital silence (two or more zeros in a row) silent.

    Clicks between silences have no offset: their mean is the clicks themselves.
    """
    zero_pairs = (signal[..., 1:] == 0) & (signal[..., :-1] == 0)
    sounding = np.ones(signal.shape, bool)
    sounding[..., 1:] &= ~zero_pairs
    sounding[..., :-1] &= ~zero_pairs
    count = np.maximum(sounding.sum(axis=-1, keepdims=True), 1)
    offset = signal.sum(axis=-1, keepdims=True, dtype=np.float64) / count
    stretches = 1 + (sounding[..., 1:] > sounding[..., :-1]).sum(axis=-1, keepdims=True)
    offset[count < _CLICK_SAMPLES * stretches] = 0
    return signal - offset.astype(np.float32) * sounding


def corrupt(powers: np.ndarray, error_db: float, *, seed: int = 0) -> np.ndarray:
    """Multiply each bin by an independent log-normal error with this standard deviation."""
    error = np.random.default_rng(seed).standard_normal(powers.shape, np.float32)
    return powers * np.exp(error * np.float32(error_db * np.log(10) / 10))


def render(analysis: Analysis, settings: Settings) -> Rendering:
    """Run the filter on each channel and return to the time domain."""
    samples = analysis.mixture.shape[-1]
    settings = replace(settings, filter=filter_for(analysis.model, settings).name)
    filtered = [apply_filter(channel, settings) for channel in analysis.channels]
    stems = np.stack([_inverse(each.spectra, analysis.transform, samples) for each in filtered], axis=1)
    weights = np.float32(1 / len(stems)) if analysis.estimates is None else _restore_offsets(stems, analysis)
    stems += weights * (analysis.mixture - stems.sum(axis=0))  # what is left is a DC offset, and rounding
    return Rendering(stems, filtered)


def _inverse(spectra: np.ndarray, transform: Transform, samples: int) -> np.ndarray:
    grain = -(-_MIN_BINS_PER_THREAD // spectra[0].size)
    return np.concatenate(
        in_parallel(
            lambda start, stop: transform.inverse(spectra[start:stop], samples), len(spectra), grain=grain
        )
    )


def _restore_offsets(stems: np.ndarray, analysis: Analysis) -> np.ndarray:
    """Give each stem the DC offset that its estimate had, and return its share of any offset that is left.

    The stems with the largest offsets take the most of that, so a false one goes back to where it came from.
    """
    assert analysis.estimates is not None
    centred = without_offset(analysis.estimates)
    gains = np.vecdot(stems, centred) / (np.vecdot(centred, centred) + np.float32(1e-30))
    stems += (offsets := gains[..., None] * (analysis.estimates - centred))
    left = (analysis.mixture - stems.sum(axis=0)).mean(axis=-1, keepdims=True)
    weights = offsets.mean(axis=-1, keepdims=True) ** 2 + 1e-3 * left**2 + 1e-30
    return weights / weights.sum(axis=0)
