"""The anisotropic model when the model of the sources has a phase to offer.

A source of power v has the expected value E, and so the confidence c = |E|/√v. Its prior is a circular
Gaussian of mean λ·√v·z and variance (1 − λ²)·v. κ sets λ from c, and τ bends z from E's phase towards that
of a steady sinusoid. The model has already heard the mixture, so there is nothing for EM to fit.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore._numerics.simd import aligned
from sepcore.filters.anisotropic import kernels
from sepcore.filters.anisotropic.model import PhaseRecipe
from sepcore.filters.anisotropic.strips import cut, join, strips_of
from sepcore.filters.base import Filtered, FilterInput

FULL_TRUST = 5.0  # the κ at which λ = c, so that the mean is the model's expected value
LEAST_VARIANCE = 1e-4  # against v; sources that are all certain share by power what their sum lacks

_ROUNDING = 1e-10  # of a frame's energy
_TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True, eq=False)
class PriorFit:
    """The `details` of the anisotropic filter where it followed the model's phase.

    Attributes:
        favoured: complex64 (sources, frames, bins): the model's expected values, turned as τ asks.
    """

    recipe: PhaseRecipe
    favoured: np.ndarray = field(repr=False)
    objective = None

    @property
    def kappa(self) -> float:
        return self.recipe.kappa

    @property
    def tau(self) -> float:
        return self.recipe.tau


def confidence_of(expected: np.ndarray, powers: np.ndarray) -> np.ndarray:
    return np.minimum(np.abs(expected) / np.sqrt(powers + _TINY), 1)


def trust(kappa: float) -> tuple[float, float]:
    """w and s of λ = w·s·c / √(1 + (s² − 1)·c²).

    Up to `FULL_TRUST`, w fades the model's mean in. Beyond it, s multiplies the model's own concentration.
    """
    ratio = kappa / FULL_TRUST
    return 1 - max(1 - ratio, 0) ** 2, max(ratio, 1.0)


def follow_prior(channel: FilterInput, recipe: PhaseRecipe) -> Filtered:
    assert channel.expected is not None
    favoured = np.ascontiguousarray(channel.expected, np.complex64)
    if recipe.kappa and recipe.tau and recipe.iterations:
        favoured = _steadied(channel, favoured, recipe)
    elif recipe.kappa == FULL_TRUST and _need_no_change(favoured, channel.mixture):
        return Filtered(favoured, PriorFit(recipe, favoured))
    spectra = np.empty_like(favoured)
    mixture = np.ascontiguousarray(channel.mixture, np.complex64)
    work = partial(
        _posterior_means,
        *(each.view(np.float32) for each in (mixture, favoured, spectra)),
        np.ascontiguousarray(channel.powers, np.float32),
        *map(np.float32, trust(recipe.kappa)),
    )
    in_parallel(work, len(mixture), grain=max(1, 2**16 // mixture.shape[1]))
    return Filtered(spectra, PriorFit(recipe, favoured))


def _need_no_change(expected: np.ndarray, mixture: np.ndarray) -> bool:
    """Whether they add up and are silent in pauses. Then no kernel runs, and numba need not even load."""
    lack = expected.sum(axis=0)
    lack -= mixture
    missed, heard = (np.vecdot(each, each).real for each in (lack, mixture))
    return bool((missed <= _ROUNDING * heard).all()) and not expected[:, heard == 0].any()


def _steadied(channel: FilterInput, expected: np.ndarray, recipe: PhaseRecipe) -> np.ndarray:
    """`expected`, turned to the z that maximise κ·Σ Re(z·E*)/√v + τ·Σ Re(z[t]·z[t−1]*·u[t]*)."""
    if "anchors" not in channel.cache:
        sizes = np.abs(expected)
        anchors = expected / np.maximum(sizes, np.sqrt(channel.powers + _TINY))
        channel.cache["anchors"] = sizes, cut(np.stack([anchors.real, anchors.imag], axis=1))
    sizes, anchors = channel.cache["anchors"]
    turns, z = strips_of(channel, recipe.tracking).turns, aligned(anchors.shape)
    numbers = recipe.kappa, recipe.tau, recipe.iterations
    in_parallel(partial(kernels.steady_phases, anchors, turns, z, *numbers), len(z))
    parts, turned = join(z, sizes.shape[-1]), np.empty_like(expected)
    np.multiply(sizes, parts[:, 0], out=turned.real)
    np.multiply(sizes, parts[:, 1], out=turned.imag)
    return turned


@kernel
def _posterior_means(
    mixture: np.ndarray, expected: np.ndarray, out: np.ndarray, powers: np.ndarray,
    weight: float, sharpness: float, start: int, stop: int,
) -> None:  # fmt: skip
    """m′ = m + (x − Σm)·γ/Σγ. Complex arrays come as real and imaginary parts side by side."""
    sources, _, bins = powers.shape
    one, floor = np.float32(1), np.float32(LEAST_VARIANCE)
    variances = np.empty((sources, bins), np.float32)
    total, lack = np.empty(bins, np.float32), np.empty(2 * bins, np.float32)
    for t in range(start, stop):
        sounding = False
        for f in range(2 * bins):
            lack[f] = mixture[t, f]
            sounding |= mixture[t, f] != 0
        for f in range(bins):
            total[f] = 0
        scale = weight * sharpness if sounding else np.float32(0)  # no sounds that cancel in a pause
        for j in range(sources):
            given, power, mean, variance = expected[j, t], powers[j, t], out[j, t], variances[j]
            for f in range(bins):
                real, imaginary = given[2 * f], given[2 * f + 1]
                size = real * real + imaginary * imaginary
                confidence_squared = size / max(power[f], size, _TINY)
                gain = scale / np.sqrt(one + (sharpness * sharpness - one) * confidence_squared)
                variance[f] = power[f] * max(one - gain * gain * confidence_squared, floor)
                mean[2 * f], mean[2 * f + 1] = gain * real, gain * imaginary
            for f in range(bins):
                total[f] += variance[f]
            for f in range(2 * bins):
                lack[f] -= mean[f]
        for j in range(sources):
            mean, variance = out[j, t], variances[j]
            for f in range(bins):
                share = variance[f] / total[f] if total[f] > _TINY else np.float32(1 / sources)
                mean[2 * f] += share * lack[2 * f]
                mean[2 * f + 1] += share * lack[2 * f + 1]
