"""Factorial VQ (Peharz & Pernkopf 2012), by trying every combination of one codeword per source."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from sepcore.sources.source import LOG_FLOOR, Codebook

Interaction = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def linear_vq(mixture: np.ndarray, codebooks: Sequence[Codebook]) -> tuple[np.ndarray, np.ndarray]:
    """Explain each frame's magnitudes as a sum of codewords (Peharz & Pernkopf 2012).

    Args:
        mixture: (frames, 513), the STFT of sources of unit variance at 16 kHz.
        codebooks: One "linear" codebook per source.

    Returns:
        The powers, (sources, frames, 513), and the chosen codewords, (sources, frames).
    """

    def interaction(w: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return w.sum(axis=0), v.sum(axis=0)  # eq. 4: means add, and so do variances

    z = most_probable(np.abs(mixture), codebooks, interaction)
    s = np.stack([codebook.codewords[k] for codebook, k in zip(codebooks, z, strict=True)])  # §4
    return s**2, z


def max_vq(mixture: np.ndarray, codebooks: Sequence[Codebook]) -> tuple[np.ndarray, np.ndarray]:
    """Explain each frame's log-magnitudes as the maximum of codewords (Roweis 2003).

    Args:
        mixture: (frames, 513), the STFT of sources of unit variance at 16 kHz.
        codebooks: One "log" codebook per source.

    Returns:
        The powers, (sources, frames, 513), and the chosen codewords, (sources, frames).
    """

    def interaction(w: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        a, d = w.argmax(axis=0), np.arange(w.shape[1])  # the loudest source a in each bin d
        return w[a, d], v[a, d]  # eq. 1: it alone gives the mean and the variance

    z = most_probable(np.log(np.abs(mixture) + LOG_FLOOR), codebooks, interaction)
    s = np.exp([codebook.codewords[k] for codebook, k in zip(codebooks, z, strict=True)])  # §4
    return s**2, z


def most_probable(x: np.ndarray, codebooks: Sequence[Codebook], interaction: Interaction) -> np.ndarray:
    """Find the combination of codewords that best explains each frame of x, as (sources, frames)."""
    variances = np.array([codebook.variances for codebook in codebooks], float)
    combinations = list(product(*(range(codebook.size) for codebook in codebooks)))
    log_posteriors = []
    for z in combinations:
        chosen = list(zip(codebooks, z, strict=True))
        mean, variance = interaction(
            np.array([codebook.codewords[k] for codebook, k in chosen], float), variances
        )
        log_likelihood = -((x - mean) ** 2 / variance + np.log(variance)).sum(axis=1) / 2  # eqs. 1 and 2
        log_prior = sum(np.log(codebook.priors[k]) for codebook, k in chosen)
        log_posteriors.append(log_likelihood + log_prior)
    return np.array(combinations)[np.argmax(log_posteriors, axis=0)].T  # eq. 3
