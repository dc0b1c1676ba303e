"""The published solver: conjugate gradients on Σ |S − S⁰|²/v + δ·|S − P·S|² (Le Roux & Vincent 2013)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore._numerics.parallel import in_parallel
from sepcore.filters.consistent.projection import inconsistency
from sepcore.stft import Transform

STEPS = 30
TOLERANCE = 1e-6  # a step's energy, relative to the sources'


def conjugate_gradients(
    start: np.ndarray,
    powers: np.ndarray,
    transform: Transform,
    weight: float,
    *,
    scale: float = 1.0,
    steps: int = STEPS,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """Minimise the cost by preconditioned conjugate gradients, and return S as (sources, frames, bins).

    Every step adds up to zero over the sources, so their sum stays that of `start`.

    Args:
        start: S⁰, complex (sources, frames, bins).
        powers: v, positive and of the same shape, in the scale of `start` / `scale`.
        weight: δ, in that scale too.
    """
    spectra = np.divide(start, np.float32(scale), dtype=np.complex64, order="C")
    residual = inconsistency(spectra, transform)
    residual *= np.float32(-weight)
    direction, inconsistent_part = np.zeros_like(spectra), np.zeros_like(spectra)
    # ω weighs the inner product. DC and Nyquist count half, as other bins stand for a mirror image too.
    omega = np.ones(2 * transform.bins, np.float32)
    omega[:2] = omega[-2:] = 0.5
    precision = np.repeat(1 / powers.astype(np.float32, copy=False), 2, axis=-1)
    state = [each.view(np.float32) for each in (spectra, residual, direction, inconsistent_part)]
    diagonal = weight * (1 - transform.hop / transform.n_fft)

    def run(step: Callable[..., Any], *scalars: float) -> list:
        work = partial(step, *state, precision, omega, *map(np.float32, scalars))
        return in_parallel(work, spectra.shape[1])

    residual_norm, previous_norm = np.sum(run(_take_step, 0, weight, diagonal), axis=0)[0], np.inf
    for _ in range(steps):
        if not residual_norm > 0:
            break
        run(_update_direction, residual_norm / previous_norm, diagonal)
        # The last source's direction is minus the sum of the others, so it needs no transform.
        inconsistency(direction[:-1], transform, inconsistent_part[:-1])
        curvature = sum(run(_curvature, weight))
        if not curvature > 0:
            break
        previous_norm = residual_norm
        alpha = residual_norm / curvature
        residual_norm, step_energy, energy = np.sum(run(_take_step, alpha, weight, diagonal), axis=0)
        if step_energy < tolerance * energy:
            break
    spectra *= np.float32(scale)
    return spectra


# The kernels see real and imaginary parts interleaved, as (sources, frames, 2·bins). `s` is the solution, `r`
# the residual, `p` the direction and `q` its inconsistency. The preconditioner is k = 1/(1/v + diagonal).


@kernel
def _update_direction(
    s: np.ndarray, r: np.ndarray, p: np.ndarray, q: np.ndarray, precision: np.ndarray, omega: np.ndarray,
    beta: float, diagonal: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Set the next search direction, p ← k·r + β·p."""
    for j in range(len(s)):
        for t in range(start, stop):
            for f in range(len(omega)):
                p[j, t, f] = r[j, t, f] / (precision[j, t, f] + diagonal) + beta * p[j, t, f]


@kernel
def _curvature(
    s: np.ndarray, r: np.ndarray, p: np.ndarray, q: np.ndarray, precision: np.ndarray, omega: np.ndarray,
    weight: float, start: int, stop: int,
) -> float:  # fmt: skip
    """Complete the last source's q, and return ⟨p, A·p⟩ for the operator A·p = p/v + δ·q."""
    last, result = len(s) - 1, 0.0
    for t in range(start, stop):
        rest = q[last, t]
        for f in range(len(omega)):
            rest[f] = 0
        for j in range(len(s)):
            q_j, row = q[j, t], np.float32(0)
            for f in range(len(omega)):
                row += omega[f] * p[j, t, f] * (p[j, t, f] * precision[j, t, f] + weight * q_j[f])
            result += float(row)
            if j < last:
                for f in range(len(omega)):
                    rest[f] -= q_j[f]
    return result


@kernel
def _take_step(
    s: np.ndarray, r: np.ndarray, p: np.ndarray, q: np.ndarray, precision: np.ndarray, omega: np.ndarray,
    alpha: float, weight: float, diagonal: float, start: int, stop: int,
) -> tuple[float, float, float]:  # fmt: skip
    """Step along p, then take from r the part that would change the sum of the sources.

    Returns ⟨r, k·r⟩, the step's energy and the sources' energy.
    """
    width = len(omega)
    k_r_mean, k_sum = np.empty(width, np.float32), np.empty(width, np.float32)
    residual_norm = step_energy = energy = 0.0
    for t in range(start, stop):
        for f in range(width):
            k_r_mean[f] = k_sum[f] = 0
        row_norm = row_step_energy = row_energy = np.float32(0)
        for j in range(len(s)):
            for f in range(width):
                step = alpha * p[j, t, f]
                s[j, t, f] += step
                row_step_energy += step * step
                row_energy += s[j, t, f] * s[j, t, f]
            for f in range(width):
                r[j, t, f] -= alpha * (p[j, t, f] * precision[j, t, f] + weight * q[j, t, f])
            for f in range(width):
                k = np.float32(1) / (precision[j, t, f] + diagonal)
                k_r_mean[f] += k * r[j, t, f]
                k_sum[f] += k
        for f in range(width):
            k_r_mean[f] /= k_sum[f]
        for j in range(len(s)):
            for f in range(width):
                r[j, t, f] -= k_r_mean[f]
                row_norm += omega[f] * r[j, t, f] * r[j, t, f] / (precision[j, t, f] + diagonal)
        residual_norm += float(row_norm)
        step_energy += float(row_step_energy)
        energy += float(row_energy)
    return residual_norm, step_energy, energy
