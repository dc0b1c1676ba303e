"""Binary and continuous masks (Peharz & Pernkopf, §4)."""

from functools import partial

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore.filters.base import Filter, Filtered

_SILENCE = np.finfo(np.float32).tiny
_FEW_VALUES = 2**20  # NumPy masks these in a hundredth of the time that loading a kernel takes


def binary_mask(powers: np.ndarray) -> np.ndarray:
    """1 for the loudest source in each bin of (sources, ...). A tie goes to the first."""
    loudest = powers.argmax(axis=0)
    return np.stack([loudest == source for source in range(len(powers))]).astype(powers.dtype)


def continuous_mask(powers: np.ndarray) -> np.ndarray:
    """Each source's share of the power in each bin of (sources, ...). Silence is shared equally."""
    floored = powers + np.finfo(powers.dtype).tiny
    floored /= floored.sum(axis=0)
    return floored


def wiener(mixture: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """`continuous_mask(powers) * mixture` in one pass over memory: complex64 (sources, frames, bins)."""
    spectra = np.empty(powers.shape, np.complex64)
    parts = np.ascontiguousarray(mixture, np.complex64).view(np.float32)
    work = partial(_share_out, parts, np.ascontiguousarray(powers, np.float32), spectra.view(np.float32))
    in_parallel(work, len(mixture), grain=max(1, 2**17 // mixture.shape[1]))
    return spectra


def _masked(mixture: np.ndarray, powers: np.ndarray) -> np.ndarray:
    if powers.size > _FEW_VALUES:
        return wiener(mixture, powers)
    return np.multiply(continuous_mask(powers), mixture, dtype=np.complex64)


@kernel
def _share_out(mixture: np.ndarray, powers: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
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
                share = powers[j, t, f] / total[f] if total[f] > _SILENCE else np.float32(1 / sources)
                out[j, t, 2 * f] = share * mixture[t, 2 * f]
                out[j, t, 2 * f + 1] = share * mixture[t, 2 * f + 1]


CONTINUOUS = Filter(
    name="continuous",
    title="Continuous",
    summary="The Wiener mask: each source gets its share of the power in each bin.",
    apply=lambda channel, _: Filtered(_masked(channel.mixture, channel.powers)),
)

BINARY = Filter(
    name="binary",
    title="Binary",
    summary="Each bin goes wholly to its loudest source.",
    apply=lambda channel, _: Filtered(binary_mask(channel.powers) * channel.mixture),
)
