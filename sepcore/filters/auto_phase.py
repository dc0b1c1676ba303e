"""Choosing κ from the mixture and the powers alone.

Sources of magnitudes a₁ ≥ a₂ ≥ … add up to between a₁ − a₂ − … and a₁ + a₂ + …, as their phases decide.
Over many bins, true magnitudes put |x| a little under halfway down that range. Magnitudes that are too
large put it further down, and a strong phase prior would then make up sound that cancels. Magnitudes
from a mask leave it at the top, where they say nothing about phase. Either way κ should fall.
"""

import math

import numpy as np

from sepcore.filters.base import Channel

# Fitted to speech and music under true, corrupted and modelled powers; see docs/filters.md.
_MOST_KAPPA, _LEAST_KAPPA = 5.0, 0.25
_TRUSTED_DEPTHS = 0.35, 0.52
_FALL_BELOW, _FALL_ABOVE = 8.0, 16.0


def cancellation_depth(mixture: np.ndarray, powers: np.ndarray) -> float:
    """How far down its possible range |mixture| lies, from 0 to 1, in the bins where sources overlap."""
    magnitudes, heard = np.sqrt(powers), np.abs(mixture)
    highest = magnitudes.sum(axis=0)
    room = np.minimum(2 * (highest - magnitudes.max(axis=0)), highest)
    weights = room / (highest + heard + np.float32(1e-30))
    whole = (weights * room).sum(dtype=np.float64)
    return (
        float((weights * np.clip(highest - heard, 0, room)).sum(dtype=np.float64) / whole) if whole else 0.0
    )


def automatic_kappa(channel: Channel) -> float:
    if "depth" not in channel.cache:
        channel.cache["depth"] = cancellation_depth(channel.mixture, channel.powers)
    depth, (low, high) = channel.cache["depth"], _TRUSTED_DEPTHS
    doubt = _FALL_BELOW * max(0.0, low - depth) + _FALL_ABOVE * max(0.0, depth - high)
    return round(max(_LEAST_KAPPA, _MOST_KAPPA * math.exp(-doubt)), 2)
