"""Solutions to notebook 1."""

import numpy as np


def binary_mask(powers):
    sources = np.arange(len(powers))[:, None, None]
    return (sources == powers.argmax(axis=0)).astype(float)


def sdr(source, estimate):
    target = estimate @ source / (source @ source) * source
    return 10 * np.log10(np.sum(target**2) / np.sum((estimate - target) ** 2))


def soft_mask(powers, exponent):
    # In float64, because a high exponent takes faint powers below what float32 can hold.
    weights = (powers.astype(float) + 1e-20) ** exponent
    return weights / weights.sum(axis=0)
