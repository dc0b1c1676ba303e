"""The anisotropic filter for a model that gives a phase.

A source of power v has the expected value E, and so the confidence c = |E|/√v. Its prior is a circular
Gaussian of mean λ·√v·z and variance (1 − λ²)·v. κ sets λ from c, and τ pulls z from E's phase towards that
of a steady sinusoid. The model has already seen the mixture, so there is nothing for EM to fit.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.simd import aligned
from sepcore.filters.anisotropic import kernels
from sepcore.filters.anisotropic.bin_groups import cached_bin_groups, from_groups, to_groups
from sepcore.filters.base import Filtered, FilterInput
from sepcore.filters.phase_model import BinPrior, PhaseFit, PhaseRecipe

NEUTRAL_KAPPA = 5.0  # the κ at which λ = c, so that the mean is the model's expected value

_MIN_VARIANCE = 1e-4  # relative to v, so that sources that are all certain share the residual by power
_ROUNDING_ERROR = 1e-10  # relative to a frame's energy
_TINY = np.finfo(np.float32).tiny


@dataclass(eq=False)
class PriorFit(PhaseFit):
    """Favoured phases that come from the model.

    Attributes:
        expected: complex64 (sources, frames, bins), the model's expected values, rotated as τ asks.
        powers: v, of the same shape.
    """

    expected: np.ndarray = field(repr=False)
    powers: np.ndarray = field(repr=False)

    @property
    def phasors(self) -> np.ndarray:
        return np.exp(1j * np.angle(self.expected))

    def prior(self, frame: int, bin: int) -> BinPrior:
        expected, v = self.expected[:, frame, bin], self.powers[:, frame, bin]
        c, (w, s) = confidence_of(expected, v), _confidence_weights(self.kappa)
        gain = w * s / np.sqrt(1 + (s**2 - 1) * c**2)  # λ/c
        variance = v * np.maximum(1 - (gain * c) ** 2, _MIN_VARIANCE)
        return BinPrior(np.sqrt(v), np.angle(expected), gain * expected, variance / 2, variance / 2)


def confidence_of(expected: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Compute c = |E|/√v, from 0 where the phase is unknown to 1 where it is certain."""
    return np.minimum(np.abs(expected) / np.sqrt(powers + _TINY), 1)


def follow_prior(channel: FilterInput, recipe: PhaseRecipe) -> Filtered:
    """Estimate the sources under priors that are centred on the model's expected values."""
    assert channel.expected is not None
    expected = np.ascontiguousarray(channel.expected, np.complex64)
    if recipe.kappa and recipe.tau and recipe.iterations:
        expected = _smooth_phases(channel, expected, recipe)
    elif recipe.kappa == NEUTRAL_KAPPA and _adds_up(expected, channel.mixture):
        # The prior means leave no residual, so they are the posterior means.
        return Filtered(expected, PriorFit(recipe, expected, channel.powers))
    spectra = np.empty_like(expected)
    mixture = np.ascontiguousarray(channel.mixture, np.complex64)
    work = partial(
        _posterior_means,
        *(each.view(np.float32) for each in (mixture, expected, spectra)),
        np.ascontiguousarray(channel.powers, np.float32),
        *map(np.float32, _confidence_weights(recipe.kappa)),
    )
    in_parallel(work, len(mixture), grain=max(1, 2**16 // mixture.shape[1]))
    return Filtered(spectra, PriorFit(recipe, expected, channel.powers))


def _confidence_weights(kappa: float) -> tuple[float, float]:
    """Compute w and s of λ = w·s·c / √(1 + (s² − 1)·c²).

    Up to `NEUTRAL_KAPPA`, w fades the model's mean in. Beyond it, s multiplies the model's own concentration.
    """
    ratio = kappa / NEUTRAL_KAPPA
    return 1 - max(1 - ratio, 0) ** 2, max(ratio, 1.0)


def _adds_up(expected: np.ndarray, mixture: np.ndarray) -> bool:
    """Tell whether the expected values add up to the mixture, and are all 0 in its silent frames."""
    residual = expected.sum(axis=0)
    residual -= mixture
    error, energy = (np.vecdot(each, each).real for each in (residual, mixture))
    return bool((error <= _ROUNDING_ERROR * energy).all()) and not expected[:, energy == 0].any()


def _smooth_phases(channel: FilterInput, expected: np.ndarray, recipe: PhaseRecipe) -> np.ndarray:
    """Rotate `expected` to the phasors z that maximise κ·Σ Re(z·E*)/√v + τ·Σ Re(z[t]·z[t−1]*·u[t]*)."""
    if "anchors" not in channel.cache:
        magnitudes = np.abs(expected)
        anchors = expected / np.maximum(magnitudes, np.sqrt(channel.powers + _TINY))  # c at E's phase
        channel.cache["anchors"] = magnitudes, to_groups(np.stack([anchors.real, anchors.imag], axis=1))
    magnitudes, anchors = channel.cache["anchors"]
    u, z = cached_bin_groups(channel, recipe.frequency_estimator).advances, aligned(anchors.shape)
    parameters = recipe.kappa, recipe.tau, recipe.iterations
    in_parallel(partial(kernels.smooth_phases, anchors, u, z, *parameters), len(z))
    parts, rotated = from_groups(z, magnitudes.shape[-1]), np.empty_like(expected)
    np.multiply(magnitudes, parts[:, 0], out=rotated.real)
    np.multiply(magnitudes, parts[:, 1], out=rotated.imag)
    return rotated


@kernel
def _posterior_means(
    mixture: np.ndarray, expected: np.ndarray, out: np.ndarray, powers: np.ndarray,
    w: float, s: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Write m′ = m + (x − Σm)·γ/Σγ to `out`. Complex arrays have real and imaginary parts interleaved."""
    sources, _, bins = powers.shape
    one, floor = np.float32(1), np.float32(_MIN_VARIANCE)
    variances = np.empty((sources, bins), np.float32)
    total, residual = np.empty(bins, np.float32), np.empty(2 * bins, np.float32)
    for t in range(start, stop):
        active = False
        for f in range(2 * bins):
            residual[f] = mixture[t, f]
            active |= mixture[t, f] != 0
        for f in range(bins):
            total[f] = 0
        scale = w * s if active else np.float32(0)  # a silent frame must not get sounds that cancel
        for j in range(sources):
            e, v, m, gamma = expected[j, t], powers[j, t], out[j, t], variances[j]
            for f in range(bins):
                real, imaginary = e[2 * f], e[2 * f + 1]
                e_squared = real * real + imaginary * imaginary
                c_squared = e_squared / max(v[f], e_squared, _TINY)
                gain = scale / np.sqrt(one + (s * s - one) * c_squared)
                gamma[f] = v[f] * max(one - gain * gain * c_squared, floor)
                m[2 * f], m[2 * f + 1] = gain * real, gain * imaginary
            for f in range(bins):
                total[f] += gamma[f]
            for f in range(2 * bins):
                residual[f] -= m[f]
        for j in range(sources):
            m, gamma = out[j, t], variances[j]
            for f in range(bins):
                mask = gamma[f] / total[f] if total[f] > _TINY else np.float32(1 / sources)
                m[2 * f] += mask * residual[2 * f]
                m[2 * f + 1] += mask * residual[2 * f + 1]
