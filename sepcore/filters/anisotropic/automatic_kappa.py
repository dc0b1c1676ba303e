"""Choosing κ from the mixture and the powers alone.

Sources of magnitudes a₁ ≥ a₂ ≥ … add up to between a₁ − a₂ − … and a₁ + a₂ + …, as their phases decide.
With true magnitudes |x| wanders over that whole range, and lies a little under halfway down it on average.
Magnitudes that are too large put it further down, and a strong phase prior would then make up sounds that
cancel. Magnitudes from a mask pin it to one place, so they say nothing about phase. Either way κ should fall.
"""

import math

import numpy as np

from sepcore.filters.base import FilterInput

# Fitted to speech and music under true, corrupted and modelled powers; see docs/filters.md.
MOST_KAPPA, _LEAST_KAPPA = 5.0, 0.25
_MOST_IF_GENERAL = 0.5
_TRUSTED_DEPTH, _FALL_WITH_DEPTH = 0.52, 16.0
_TRUSTED_SPREAD, _FALL_WITH_SPREAD = 0.2, 20.0
_SAMPLED_FRAMES = 100


def cancellation_depth(mixture: np.ndarray, powers: np.ndarray) -> tuple[float, float]:
    """How far down its possible range |mixture| lies, from 0 to 1: the mean and the standard deviation.

    A bin counts by how loud it is and how much its sources overlap.
    """
    tiny = np.float32(1e-30)
    magnitudes, heard = np.sqrt(powers), np.abs(mixture)
    highest = magnitudes.sum(axis=0)
    room = np.minimum(2 * (highest - magnitudes.max(axis=0)), highest) + tiny
    depths = np.clip(highest - heard, 0, room) / room
    weights = room / (highest + heard + tiny) * room
    whole = weights.sum(dtype=np.float64) + 1e-300
    mean = float((weights * depths).sum(dtype=np.float64) / whole)
    return mean, math.sqrt((weights * (depths - mean) ** 2).sum(dtype=np.float64) / whole)


def _depth_of(channel: FilterInput) -> tuple[float, float]:
    if "depth" not in channel.cache:
        step = max(1, len(channel.mixture) // _SAMPLED_FRAMES)
        channel.cache["depth"] = cancellation_depth(channel.mixture[::step], channel.powers[:, ::step])
    return channel.cache["depth"]


def come_from_a_mask(channel: FilterInput) -> bool:
    """Whether the powers are mere shares of the mixture's."""
    return _depth_of(channel)[1] < _TRUSTED_SPREAD


def automatic_kappa(channel: FilterInput) -> float:
    depth, spread = _depth_of(channel)
    doubt = _FALL_WITH_DEPTH * max(0.0, depth - _TRUSTED_DEPTH)
    doubt += _FALL_WITH_SPREAD * max(0.0, _TRUSTED_SPREAD - spread)
    kappa = MOST_KAPPA * math.exp(-doubt)
    if channel.general:  # such powers can pass both tests, and yet give a sound to the wrong source
        kappa = min(kappa / 4, _MOST_IF_GENERAL)
    return round(max(_LEAST_KAPPA, kappa), 2)
