"""Choosing κ from the mixture and the powers alone.

Sources of magnitudes a₁ ≥ a₂ ≥ … add up to between a₁ − a₂ − … and a₁ + a₂ + …, as their phases decide. The
cancellation depth is where the mixture's magnitude lies in that range: 0 at the top and 1 at the bottom.

With true magnitudes the depth varies over the whole range, and its mean is a little under ½. Magnitudes that
are too large raise the mean, and a strong phase prior would then make up sounds that cancel. Magnitudes from
a mask give an almost constant depth, so they say nothing about phase. Either way κ should fall.
"""

import math

import numpy as np

from sepcore.filters.base import FilterInput

# These were fitted to speech and music under true, corrupted and modelled powers; see docs/filters.md.
MAX_KAPPA, _MIN_KAPPA = 5.0, 0.25
_MAX_GENERAL_KAPPA = 0.5
# ln κ falls at these slopes as the depth's mean passes its maximum, and its deviation its minimum.
_MAX_MEAN, _MEAN_SLOPE = 0.52, 16.0
_MIN_DEVIATION, _DEVIATION_SLOPE = 0.2, 20.0
_SAMPLED_FRAMES = 100


def cancellation_depth(mixture: np.ndarray, powers: np.ndarray) -> tuple[float, float]:
    """Compute the mean and the standard deviation of the cancellation depth.

    Each bin is weighted by how loud it is and how much its sources overlap.

    Args:
        mixture: Complex (frames, bins).
        powers: (sources, frames, bins).
    """
    tiny = np.float32(1e-30)
    magnitudes, observed = np.sqrt(powers), np.abs(mixture)
    top = magnitudes.sum(axis=0)
    span = np.minimum(2 * (top - magnitudes.max(axis=0)), top) + tiny
    depths = np.clip(top - observed, 0, span) / span
    weights = span / (top + observed + tiny) * span
    total = weights.sum(dtype=np.float64) + 1e-300
    mean = float((weights * depths).sum(dtype=np.float64) / total)
    return mean, math.sqrt((weights * (depths - mean) ** 2).sum(dtype=np.float64) / total)


def _cached_depth(channel: FilterInput) -> tuple[float, float]:
    if "depth" not in channel.cache:
        step = max(1, len(channel.mixture) // _SAMPLED_FRAMES)
        channel.cache["depth"] = cancellation_depth(channel.mixture[::step], channel.powers[:, ::step])
    return channel.cache["depth"]


def has_masked_powers(channel: FilterInput) -> bool:
    """Tell whether the sources' powers are merely the mixture's power under a mask."""
    return _cached_depth(channel)[1] < _MIN_DEVIATION


def automatic_kappa(channel: FilterInput) -> float:
    """Choose κ: 5 for powers that behave like true ones, and down to 0.25 for others."""
    mean, deviation = _cached_depth(channel)
    penalty = _MEAN_SLOPE * max(0.0, mean - _MAX_MEAN)
    penalty += _DEVIATION_SLOPE * max(0.0, _MIN_DEVIATION - deviation)
    kappa = MAX_KAPPA * math.exp(-penalty)
    if channel.general:  # such powers can pass both tests, and yet give a sound to the wrong source
        kappa = min(kappa / 4, _MAX_GENERAL_KAPPA)
    return round(max(_MIN_KAPPA, kappa), 2)
