"""The default solver: Douglas-Rachford splitting between consistency and each bin's Gaussian prior.

Conjugate gradients weigh inconsistency alike in all bins, so they converge slowly wherever a bin is much
louder or fainter than the mean. Here the weight follows the power of the interference nearby, and every
region of the spectrogram converges in the same few steps.
"""

from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter

from sepcore._numerics.compiled import kernel
from sepcore._numerics.parallel import in_parallel
from sepcore.filters.consistent.projection import inconsistency
from sepcore.stft import Transform

NEIGHBOURHOOD = 11  # frames and bins; the weight must vary more slowly than P mixes them
WEIGHT = 2.0  # of consistency, over the interference's power
OVER_RELAXATION = 1.7


def interference_power(magnitudes: np.ndarray) -> np.ndarray:
    """Compute the local mean power, (frames, bins), of all sources but the loudest, and 0.1 % of that one."""
    total = np.einsum("jtf,jtf->tf", magnitudes, magnitudes)
    total -= np.float32(0.999) * np.square(magnitudes.max(axis=0))
    return np.maximum(uniform_filter(total, NEIGHBOURHOOD), 0)


def douglas_rachford(
    start: np.ndarray,
    magnitudes: np.ndarray,
    transform: Transform,
    steps: int,
    *,
    magnitude_weight: float = 0.0,
    scale: float = 1.0,
) -> np.ndarray:
    """Find spectra (sources, frames, bins) that are near `start` and near consistency, and have its sum.

    Args:
        magnitudes: √v, positive and shaped as `start`, in the scale of `start` / `scale`.
        magnitude_weight: From 0 to 1. It moves each prior's mean from `start` towards √v at the phase of
            the consistent estimate.
    """
    start = np.ascontiguousarray(start, np.complex64)
    state, sources = start.copy(), np.empty_like(start)
    arrays = [each.view(np.float32) for each in (start, state, sources)]
    tolerance = interference_power(magnitudes) / np.float32(WEIGHT)
    weights = np.float32(1 - magnitude_weight), np.float32(magnitude_weight * scale)
    for _ in range(steps):
        # The last source's inconsistency is minus the sum of the others', so it needs no transform.
        inconsistency(state[:-1], transform, sources[:-1])
        in_parallel(partial(_step, *arrays, magnitudes, tolerance, *weights), start.shape[1], grain=16)
    return sources


@kernel
def _step(
    initial: np.ndarray, state: np.ndarray, out: np.ndarray, magnitudes: np.ndarray, tolerance: np.ndarray,
    initial_weight: float, magnitude_weight: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Take one step. `out` holds I = Z − P·Z for the `state` Z on entry, and the sources S on return.

        C = Z − I, the consistent part        k = v/(v + tolerance), a Wiener gain
        S = m + k·(C − I − m), plus the fraction k/Σk of the residual of ΣS
        Z ← Z + relaxation·(S − C)

    Complex arrays have real and imaginary parts interleaved.
    """
    count, _, bins = magnitudes.shape
    relaxation = np.float32(OVER_RELAXATION)
    residual, total = np.empty(2 * bins, np.float32), np.empty(bins, np.float32)
    gains, scales = np.empty((count, 2 * bins), np.float32), np.empty(2 * bins, np.float32)
    for t in range(start, stop):
        last, local_tolerance = out[count - 1, t], tolerance[t]
        for f in range(2 * bins):
            last[f] = residual[f] = 0
        for f in range(bins):
            total[f] = 0
        for j in range(count):
            s0, z, s, a, k = initial[j, t], state[j, t], out[j, t], magnitudes[j, t], gains[j]
            if j < count - 1:
                for f in range(2 * bins):
                    last[f] -= s[f]
            for f in range(bins):
                k[2 * f] = k[2 * f + 1] = gain = a[f] * a[f] / (a[f] * a[f] + local_tolerance[f])
                total[f] += gain
            for f in range(bins):
                real, imaginary = z[2 * f] - s[2 * f], z[2 * f + 1] - s[2 * f + 1]
                modulus = np.sqrt(real * real + imaginary * imaginary + np.float32(1e-36))
                scales[2 * f] = scales[2 * f + 1] = magnitude_weight * a[f] / modulus
            for f in range(2 * bins):
                consistent = z[f] - s[f]
                mean = initial_weight * s0[f] + scales[f] * consistent
                s[f] = mean + k[f] * (consistent - s[f] - mean)
                z[f] -= relaxation * consistent
            for f in range(2 * bins):
                residual[f] += s0[f] - s[f]
        for f in range(bins):
            residual[2 * f] /= total[f]
            residual[2 * f + 1] /= total[f]
        for j in range(count):
            z, s, k = state[j, t], out[j, t], gains[j]
            for f in range(2 * bins):
                s[f] += k[f] * residual[f]
                z[f] += relaxation * s[f]
