"""The binary mask and the continuous (Wiener) mask (Peharz & Pernkopf 2012, §4)."""

from functools import partial

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore._numerics.parallel import in_parallel
from sepcore.filters.base import Filter, Filtered

_TINY = np.finfo(np.float32).tiny
_MAX_NUMPY_SIZE = 2**20  # NumPy masks this many values in a hundredth of the time that loading a kernel takes


def binary_mask(powers: np.ndarray) -> np.ndarray:
    """Give each bin of (sources, ...) to its loudest source, as a 1. A tie goes to the first."""
    loudest = powers.argmax(axis=0)
    return np.stack([loudest == source for source in range(len(powers))]).astype(powers.dtype)


def continuous_mask(powers: np.ndarray) -> np.ndarray:
    """Compute the Wiener mask v/Σv for powers v of shape (sources, ...). Silence is shared equally."""
    floored = powers + np.finfo(powers.dtype).tiny
    floored /= floored.sum(axis=0)
    return floored


def wiener(mixture: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Compute `continuous_mask(powers) * mixture` in one pass, as complex64 (sources, frames, bins)."""
    spectra = np.empty(powers.shape, np.complex64)
    interleaved = np.ascontiguousarray(mixture, np.complex64).view(np.float32)
    work = partial(
        _wiener_kernel, interleaved, np.ascontiguousarray(powers, np.float32), spectra.view(np.float32)
    )
    in_parallel(work, len(mixture), grain=max(1, 2**17 // mixture.shape[1]))
    return spectra


def _apply_continuous_mask(mixture: np.ndarray, powers: np.ndarray) -> np.ndarray:
    if powers.size > _MAX_NUMPY_SIZE:
        return wiener(mixture, powers)
    return np.multiply(continuous_mask(powers), mixture, dtype=np.complex64)


@kernel
def _wiener_kernel(mixture: np.ndarray, powers: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    """Write x·v/Σv to `out`. Complex arrays have real and imaginary parts interleaved."""
    sources, _, bins = powers.shape
    total = np.empty(bins, np.float32)
    for t in range(start, stop):
        for f in range(bins):
            total[f] = 0
        for j in range(sources):
            for f in range(bins):
                total[f] += powers[j, t, f]
        for j in range(sources):
            for f in range(bins):
                mask = powers[j, t, f] / total[f] if total[f] > _TINY else np.float32(1 / sources)
                out[j, t, 2 * f] = mask * mixture[t, 2 * f]
                out[j, t, 2 * f + 1] = mask * mixture[t, 2 * f + 1]


CONTINUOUS = Filter(
    name="continuous",
    title="Continuous",
    summary="Shares each spot of the spectrogram out among the sources, by their power.",
    apply=lambda channel, _: Filtered(_apply_continuous_mask(channel.mixture, channel.powers)),
)

BINARY = Filter(
    name="binary",
    title="Binary",
    summary="Gives each spot of the spectrogram wholly to its loudest source.",
    apply=lambda channel, _: Filtered(binary_mask(channel.powers) * channel.mixture),
)
