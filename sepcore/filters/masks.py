"""Binary and continuous masks (Peharz & Pernkopf, §4)."""

import numpy as np

from sepcore.filters.base import Filter, Filtered


def binary_mask(powers: np.ndarray) -> np.ndarray:
    """1 for the loudest source in each bin of (sources, ...). A tie goes to the first."""
    loudest = powers.argmax(axis=0)
    return np.stack([loudest == source for source in range(len(powers))]).astype(powers.dtype)


def continuous_mask(powers: np.ndarray) -> np.ndarray:
    """Each source's share of the power in each bin of (sources, ...). Silence is shared equally."""
    floored = powers + np.finfo(powers.dtype).tiny
    floored /= floored.sum(axis=0)
    return floored


CONTINUOUS = Filter(
    name="continuous",
    title="Continuous",
    summary="The Wiener mask: each source gets its share of the power in each bin.",
    apply=lambda channel, _: Filtered(continuous_mask(channel.powers) * channel.mixture),
)

BINARY = Filter(
    name="binary",
    title="Binary",
    summary="Each bin goes wholly to its loudest source.",
    apply=lambda channel, _: Filtered(binary_mask(channel.powers) * channel.mixture),
)
