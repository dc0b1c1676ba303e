"""The two masks of Peharz & Pernkopf 2012, section 4. A source's STFT is its mask times the mixture's."""

import numpy as np


def binary_mask(powers: np.ndarray) -> np.ndarray:
    """Give the loudest source in each bin of (sources, ...) a 1, and the others 0 (Peharz & Pernkopf 2012).

    Examples:
        >>> sepcore.reference.binary_mask(np.array([3.0, 1.0]))
        array([1., 0.])
    """
    loudest = powers.argmax(axis=0)  # a tie goes to the first, so that the masks add up to 1
    return np.stack([loudest == j for j in range(len(powers))]).astype(float)  # §4, BM


def continuous_mask(powers: np.ndarray) -> np.ndarray:
    """Compute the Wiener mask v/Σv for powers v of shape (sources, ...) (Peharz & Pernkopf 2012).

    Examples:
        >>> sepcore.reference.continuous_mask(np.array([3.0, 1.0]))
        array([0.75, 0.25])
    """
    v = powers + 1e-30  # so that silence is shared equally
    return v / v.sum(axis=0)  # §4, CM
