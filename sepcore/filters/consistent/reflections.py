"""The default solver: Douglas-Rachford reflections between the STFTs of signals and each bin's prior.

Conjugate gradients weigh inconsistency alike in all bins, so they crawl wherever a bin is much louder or
fainter than the mean. Here the weight follows the power that the sources contest nearby, and every region
of the spectrogram settles in the same few steps.
"""

from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore.filters.consistent.projection import inconsistency
from sepcore.stft import Transform

NEIGHBOURHOOD = 11  # frames and bins; the weight must vary more slowly than P mixes them
WEIGHT = 2.0
RELAXATION = 1.7


def contested_power(magnitudes: np.ndarray) -> np.ndarray:
    """(frames, bins): the local mean of the power of all but the loudest source, and a little of that one."""
    total = np.einsum("jtf,jtf->tf", magnitudes, magnitudes)
    total -= np.float32(0.999) * np.square(magnitudes.max(axis=0))
    return np.maximum(uniform_filter(total, NEIGHBOURHOOD), 0)


def reflect(
    start: np.ndarray,
    magnitudes: np.ndarray,
    transform: Transform,
    steps: int,
    *,
    magnitude_trust: float = 0.0,
    scale: float = 1.0,
) -> np.ndarray:
    """Sources near `start` and near consistency, with the same sum. `magnitudes` are positive, over `scale`.

    `magnitude_trust`, from 0 to 1, moves each prior's mean from `start` to the given magnitude at the phase
    of the consistent estimate.
    """
    start = np.ascontiguousarray(start, np.complex64)
    state, sources = start.copy(), np.empty_like(start)
    arrays = [each.view(np.float32) for each in (start, state, sources)]
    slack = contested_power(magnitudes) / np.float32(WEIGHT)
    numbers = np.float32(1 - magnitude_trust), np.float32(magnitude_trust * scale)
    for _ in range(steps):
        # The last source's inconsistency is minus the sum of the others', so it needs no transform.
        inconsistency(state[:-1], transform, sources[:-1])
        in_parallel(partial(_step, *arrays, magnitudes, slack, *numbers), start.shape[1], grain=16)
    return sources


@kernel
def _step(
    given: np.ndarray, state: np.ndarray, out: np.ndarray, magnitudes: np.ndarray, slack: np.ndarray,
    of_given: float, of_magnitude: float, start: int, stop: int,
) -> None:  # fmt: skip
    """`out` comes in as I = Z − P·Z for the `state` Z, and leaves as the sources S.

    With C = Z − I and k = v/(v + slack): S = m + k·(C − I − m), plus a share k/Σk of what ΣS then lacks,
    and Z ← Z + relaxation·(S − C). Complex arrays come as real and imaginary parts side by side.
    """
    count, _, bins = magnitudes.shape
    relaxation = np.float32(RELAXATION)
    lack, total = np.empty(2 * bins, np.float32), np.empty(bins, np.float32)
    freedoms, radii = np.empty((count, 2 * bins), np.float32), np.empty(2 * bins, np.float32)
    for t in range(start, stop):
        last, local = out[count - 1, t], slack[t]
        for f in range(2 * bins):
            last[f] = lack[f] = 0
        for f in range(bins):
            total[f] = 0
        for j in range(count):
            first, z, s, a, k = given[j, t], state[j, t], out[j, t], magnitudes[j, t], freedoms[j]
            if j < count - 1:
                for f in range(2 * bins):
                    last[f] -= s[f]
            for f in range(bins):
                k[2 * f] = k[2 * f + 1] = freedom = a[f] * a[f] / (a[f] * a[f] + local[f])
                total[f] += freedom
            for f in range(bins):
                real, imaginary = z[2 * f] - s[2 * f], z[2 * f + 1] - s[2 * f + 1]
                size = np.sqrt(real * real + imaginary * imaginary + np.float32(1e-36))
                radii[2 * f] = radii[2 * f + 1] = of_magnitude * a[f] / size
            for f in range(2 * bins):
                consistent = z[f] - s[f]
                mean = of_given * first[f] + radii[f] * consistent
                s[f] = mean + k[f] * (consistent - s[f] - mean)
                z[f] -= relaxation * consistent
            for f in range(2 * bins):
                lack[f] += first[f] - s[f]
        for f in range(bins):
            lack[2 * f] /= total[f]
            lack[2 * f + 1] /= total[f]
        for j in range(count):
            z, s, k = state[j, t], out[j, t], freedoms[j]
            for f in range(2 * bins):
                s[f] += k[f] * lack[f]
                z[f] += relaxation * s[f]
