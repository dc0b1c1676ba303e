"""Consistent Wiener filtering (Le Roux & Vincent 2013).

Overlapping frames make most arrays of complex numbers the STFT of no signal. With P = STFT∘iSTFT,
this filter minimises Σ |S − S⁰|²/v + δ·|S − P·S|² over sources S that add up to the mixture.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore.filters.anisotropic.strips import unit_scale
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.masks import wiener
from sepcore.settings import Presets, Settings
from sepcore.stft import Transform

STEPS = 30
TOLERANCE = 1e-6  # a step's energy, against the sources'
_CHUNK = 2**18  # samples of frames that are transformed together


@dataclass(frozen=True, kw_only=True)
class ConsistentRecipe:
    """Whether the sources are solved for together, or one at a time against the rest."""

    jointly: bool


PRESETS = Presets(
    default=ConsistentRecipe(jointly=True),
    published=ConsistentRecipe(jointly=False),
    departures="The consistent filter takes one source at a time, with a weight that depends on the level.",
)


def inconsistency(spectra: np.ndarray, transform: Transform, out: np.ndarray | None = None) -> np.ndarray:
    """S − P·S for (sources, frames, bins), a few frames at a time so that they stay in the cache."""
    result = np.empty_like(spectra) if out is None else out
    frames = spectra.shape[1]
    reach = transform.padding // transform.hop
    length = max(16 * reach, _CHUNK // transform.n_fft)

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, length):
            last = min(first + length, stop)
            low, high = max(0, first - reach), min(frames, last + reach)
            for source, own in zip(spectra, result, strict=True):
                signal = transform.inverse(source[low:high], (high - low - reach) * transform.hop)
                projected = transform.forward(signal)[first - low : last - low]
                np.subtract(source[first:last], projected, out=own[first:last])

    in_parallel(work, frames, grain=16)
    return result


def solve(
    start: np.ndarray,
    powers: np.ndarray,
    transform: Transform,
    weight: float,
    *,
    scale: float = 1.0,
    steps: int = STEPS,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """Preconditioned conjugate gradients from S⁰ = `start`, with δ = `weight` and positive `powers`.

    Every step adds up to zero over the sources, so their sum stays that of `start`. `powers` and δ are
    those of `start` / `scale`.
    """
    spectra = np.divide(start, np.float32(scale), dtype=np.complex64, order="C")
    residual = inconsistency(spectra, transform)
    residual *= np.float32(-weight)
    direction, penalty = np.zeros_like(spectra), np.zeros_like(spectra)
    # DC and Nyquist count half, since every other bin stands for its mirror image too.
    counts = np.ones(2 * transform.bins, np.float32)
    counts[:2] = counts[-2:] = 0.5
    precision = np.repeat(1 / powers.astype(np.float32, copy=False), 2, axis=-1)
    state = [each.view(np.float32) for each in (spectra, residual, direction, penalty)]
    diagonal = weight * (1 - transform.hop / transform.n_fft)

    def run(step: Callable[..., Any], *numbers: float) -> list:
        work = partial(step, *state, precision, counts, *map(np.float32, numbers))
        return in_parallel(work, spectra.shape[1])

    progress, previous = np.sum(run(_advance, 0, weight, diagonal), axis=0)[0], np.inf
    for _ in range(steps):
        if not progress > 0:
            break
        run(_turn, progress / previous, diagonal)
        # The last source's direction is minus the sum of the others, so it needs no transform.
        inconsistency(direction[:-1], transform, penalty[:-1])
        curvature = sum(run(_curvature, weight))
        if not curvature > 0:
            break
        previous = progress
        progress, moved, energy = np.sum(run(_advance, progress / curvature, weight, diagonal), axis=0)
        if moved < tolerance * energy:
            break
    spectra *= np.float32(scale)
    return spectra


# The kernels see real and imaginary parts side by side: (sources, frames, 2·bins). `s` is the solution, `r`
# the residual, `p` the direction and `q` its inconsistency. The preconditioner is k = 1/(1/v + diagonal).


@kernel
def _turn(
    s: np.ndarray, r: np.ndarray, p: np.ndarray, q: np.ndarray, precision: np.ndarray, counts: np.ndarray,
    momentum: float, diagonal: float, start: int, stop: int,
) -> None:  # fmt: skip
    """p ← k·r + momentum·p."""
    for j in range(len(s)):
        for t in range(start, stop):
            for f in range(len(counts)):
                p[j, t, f] = r[j, t, f] / (precision[j, t, f] + diagonal) + momentum * p[j, t, f]


@kernel
def _curvature(
    s: np.ndarray, r: np.ndarray, p: np.ndarray, q: np.ndarray, precision: np.ndarray, counts: np.ndarray,
    weight: float, start: int, stop: int,
) -> float:  # fmt: skip
    """Complete the last source's q, and return ⟨p, A·p⟩ for the operator A·p = p/v + δ·q."""
    last, result = len(s) - 1, 0.0
    for t in range(start, stop):
        rest = q[last, t]
        for f in range(len(counts)):
            rest[f] = 0
        for j in range(len(s)):
            own, row = q[j, t], np.float32(0)
            for f in range(len(counts)):
                row += counts[f] * p[j, t, f] * (p[j, t, f] * precision[j, t, f] + weight * own[f])
            result += float(row)
            if j < last:
                for f in range(len(counts)):
                    rest[f] -= own[f]
    return result


@kernel
def _advance(
    s: np.ndarray, r: np.ndarray, p: np.ndarray, q: np.ndarray, precision: np.ndarray, counts: np.ndarray,
    length: float, weight: float, diagonal: float, start: int, stop: int,
) -> tuple[float, float, float]:  # fmt: skip
    """Step along p, then take from r the part that would change the sum of the sources.

    Returns ⟨r, k·r⟩, the step's energy and the sources' energy.
    """
    width = len(counts)
    common, k_sum = np.empty(width, np.float32), np.empty(width, np.float32)
    progress = moved = energy = 0.0
    for t in range(start, stop):
        for f in range(width):
            common[f] = k_sum[f] = 0
        row_progress = row_moved = row_energy = np.float32(0)
        for j in range(len(s)):
            for f in range(width):
                step = length * p[j, t, f]
                s[j, t, f] += step
                row_moved += step * step
                row_energy += s[j, t, f] * s[j, t, f]
            for f in range(width):
                r[j, t, f] -= length * (p[j, t, f] * precision[j, t, f] + weight * q[j, t, f])
            for f in range(width):
                k = np.float32(1) / (precision[j, t, f] + diagonal)
                common[f] += k * r[j, t, f]
                k_sum[f] += k
        for f in range(width):
            common[f] /= k_sum[f]
        for j in range(len(s)):
            for f in range(width):
                r[j, t, f] -= common[f]
                row_progress += counts[f] * r[j, t, f] * r[j, t, f] / (precision[j, t, f] + diagonal)
        progress += float(row_progress)
        moved += float(row_moved)
        energy += float(row_energy)
    return progress, moved, energy


def make_consistent(channel: FilterInput, spectra: np.ndarray) -> np.ndarray:
    """Pull any filter's `spectra` towards the STFTs of real signals, hardest where the powers are true."""
    _, magnitudes, scale = unit_scale(channel)
    if scale <= 1e-30 or len(spectra) == 1:
        return spectra
    weight = 10.0 if channel.true_powers else 3.0
    return solve(spectra, np.square(magnitudes, out=magnitudes), channel.transform, weight, scale=scale)


def _peel(channel: FilterInput) -> np.ndarray:
    """The published form: each source in turn against all that follow, with δ = 4 for a window over √N."""
    rest, magnitudes, scale = unit_scale(channel)
    powers = magnitudes**2
    # The penalty is on the peeled source alone. The rest is as inconsistent, so each bears half.
    weight = min(4 * scale**2 / channel.transform.n_fft / 2, 1e12)
    spectra = []
    for source in range(len(powers) - 1):
        pair = np.stack([powers[source], powers[source + 1 :].sum(axis=0)])
        peeled, rest = solve(wiener(rest, pair), pair, channel.transform, weight)
        spectra.append(peeled)
    return np.stack([*spectra, rest]) * np.float32(scale)


def consistent_wiener(channel: FilterInput, settings: Settings) -> Filtered:
    if not PRESETS.pick(settings).jointly:
        return Filtered(_peel(channel))
    return Filtered(make_consistent(channel, wiener(channel.mixture, channel.powers)))


CONSISTENT = Filter(
    name="consistent",
    title="Consistent Wiener",
    summary="The Wiener estimate, pulled towards spectra that a real signal could have.",
    apply=consistent_wiener,
    uses_phase=True,
    presets=PRESETS,
)
