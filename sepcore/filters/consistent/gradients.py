"""The published solver: conjugate gradients on Σ |S − S⁰|²/v + δ·|S − P·S|² (Le Roux & Vincent 2013)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore.filters.consistent.projection import inconsistency
from sepcore.stft import Transform

STEPS = 30
TOLERANCE = 1e-6  # a step's energy, against the sources'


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
