"""Estimating how a recording differs from the training audio: its levels, stationary noise and bandwidth.

The published models assume unit-variance sources in silence, and fail otherwise. Constants here were
chosen on utterances held out of training, never on test audio.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sepcore.models.vq.codebooks import Conditions, adapted_codebooks, adapted_frames
from sepcore.models.vq.linear_search import cost_terms, pair_tables
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import SearchCodebook
from sepcore.sources.source import Codebook, Source

_NOISE_QUANTILE = 0.1
_QUIET_ENERGY = 0.05  # relative to a source's mean energy
_MAX_STATIONARY_PAUSES = 0.15  # the fraction of quiet frames; speech has 0.25 or more
ACTIVE_ENERGY = 0.003  # relative to the loud frames' energy
_SPEECH_BINS = slice(32, 192)  # 500 to 3000 Hz, which every channel passes
_FIT_FRAMES = 64
_STRONG_BINS = 240
_RATIOS_DB = (-18, -12, -6, 0, 6, 12, 18)
_LEVELS_DB = (-3, 0, 3)


def fit_conditions(magnitudes: np.ndarray, sources: Sequence[Source], trust: float = 1) -> Conditions:
    """Estimate the conditions of positive magnitudes (frames, bins), from the smallest linear codebooks.

    A `trust` below 1 draws them towards equal levels, no noise and full bandwidth. That suits the start of a
    stream, where one vowel would pass for a narrow band, and its speaker for the only one.
    """
    codebooks = [source.codebook("linear", source.sizes[0]) for source in sources]
    bins = magnitudes.shape[1]
    powers = magnitudes**2
    energy = powers.sum(axis=1)
    if any(map(_is_stationary, codebooks)):
        # A fan, say, is a source here: what is stationary in the recording is its to explain.
        noise = np.zeros(bins, np.float32)
    else:
        noise = _stationary_noise(powers[energy > 1e-9 * energy.max()]) * np.float32(trust**2)

    excess = np.maximum(energy - noise.sum(), 0)
    active = np.flatnonzero(excess >= ACTIVE_ENERGY * np.quantile(excess, 0.98))
    mean = powers[active].mean(axis=0)
    signal_power = np.maximum(mean - noise, 1e-6 * mean)
    spectra = np.stack([(each.priors @ each.codewords**2 + each.variances)[:bins] for each in codebooks])
    response = _frequency_response(signal_power, spectra) ** np.float32(trust)
    # The gain at which each source alone would have all the power above the noise.
    full_gains = np.sqrt(signal_power.sum() / (spectra @ response**2))

    expected_power = (spectra * (full_gains[:, None] * response) ** 2).sum(axis=0)
    strong_bins = np.sort(expected_power.argsort()[-_STRONG_BINS:])

    equal_levels = Conditions(full_gains / np.float32(len(sources) ** 0.5), noise, response, strong_bins)
    picked = active[np.linspace(0, len(active) - 1, min(len(active), _FIT_FRAMES)).astype(int)]
    frames = adapted_frames(magnitudes[picked], "linear", equal_levels).take(strong_bins, axis=1)
    reduced = [
        SearchCodebook(
            each.codewords.take(strong_bins, axis=1), each.variances[strong_bins], each.prior_costs
        )
        for each in adapted_codebooks(codebooks, equal_levels)
    ]
    return replace(equal_levels, gains=equal_levels.gains * _fit_gains(frames, reduced) ** np.float32(trust))


def _fit_gains(frames: np.ndarray, codebooks: Sequence[SearchCodebook]) -> np.ndarray:
    """Fit a gain on each codebook: first their ratios at constant total power, and then the overall level."""

    def gains(levels_db: np.ndarray) -> np.ndarray:
        powers = 10 ** (levels_db[:-1] / 10)
        return (np.sqrt(powers / powers.mean()) * 10 ** (levels_db[-1] / 20)).astype(np.float32)

    terms = cost_terms(frames, pair_tables(codebooks[0], codebooks[1])) if len(codebooks) == 2 else None

    def cost(levels_db: np.ndarray) -> float:
        if terms:  # two sources need no new search: scaling the terms is enough
            return terms.total_cost(*gains(levels_db))
        # Variances stay as they are: scaling them too would favour whichever source is quantised worse.
        scaled = zip(codebooks, gains(levels_db), strict=True)
        candidates = [replace(codebook, codewords=codebook.codewords * gain) for codebook, gain in scaled]
        return float(search(frames, candidates, "linear").costs.sum())

    # There is a level for each source, and then the overall one. Two sources need only one ratio.
    levels = np.zeros(len(codebooks) + 1)
    *free, overall = np.eye(len(levels))[len(codebooks) == 2 :]
    for direction in free:
        levels = _line_search(cost, levels, direction, _RATIOS_DB)
    return gains(_line_search(cost, levels, overall, _LEVELS_DB))


def _line_search(
    cost: Callable[[np.ndarray], float], start: np.ndarray, direction: np.ndarray, steps: Sequence[float]
) -> np.ndarray:
    """Take the cheapest of evenly spaced steps, and refine it by parabolic interpolation."""
    costs = [cost(start + step * direction) for step in steps]
    best = int(np.argmin(costs))
    step = steps[best]
    if 0 < best < len(steps) - 1:
        before, here, after = costs[best - 1 : best + 2]
        step += (steps[1] - steps[0]) * (before - after) / (2 * (before - 2 * here + after))
    return start + step * direction


def _is_stationary(codebook: Codebook) -> bool:
    """Tell whether a source hardly ever pauses."""
    energy = np.vecdot(codebook.codewords, codebook.codewords)
    quiet = energy < _QUIET_ENERGY * (codebook.priors @ energy)
    return bool(codebook.priors[quiet].sum() < _MAX_STATIONARY_PAUSES)


def _stationary_noise(powers: np.ndarray) -> np.ndarray:
    """Estimate each bin's noise power from a low quantile over time. Gaussian noise has exponential power."""
    rank = int(_NOISE_QUANTILE * len(powers))
    return np.partition(powers.T.copy(), rank)[:, rank] / np.float32(-np.log(1 - _NOISE_QUANTILE))


def _frequency_response(signal_power: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Estimate a response (bins,) that is below 1 only where even the weakest source would be louder."""

    def smoothed(spectrum: np.ndarray) -> np.ndarray:
        return np.convolve(spectrum, np.hanning(11), "same")

    level = signal_power[_SPEECH_BINS].sum() / spectra[:, _SPEECH_BINS].mean(axis=0).sum()
    power_ratio = smoothed(signal_power) / (level * smoothed(spectra.min(axis=0)))
    return np.sqrt(np.minimum(1, power_ratio)).astype(np.float32)
