"""Turning codebooks into what the search compares with a recording, as published or adapted to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.models.vq.shortlist import AdaptedCodebook
from sepcore.sources.source import Codebook, Domain

_SILENCE_PRIOR = 0.05
# Share of the mean variance that every bin gets. Nearly empty bins would otherwise rule the cost.
_VARIANCE_FLOOR = 0.5
# The log domain has the same fault, so it is cut off at this power, for sources of unit variance.
_LOG_FLOOR_POWER = 0.2
# One log variance serves all sources, or the one with the least would claim the noise. It grows by this
# much every 500 Hz, because the high bins are many and hold little of the energy.
_LOG_VARIANCE = 0.5
_NOISE_LOG_MEAN = 0.56  # exp E[ln p] / E[p], for the power p of Gaussian noise


@dataclass(frozen=True, eq=False)
class Conditions:
    """How a recording differs from the training audio, in float32.

    Attributes:
        gains: (sources,), the amplitude of each source over that of its codebook.
        noise: (bins,), the power of the steady noise.
        response: (bins,), the amplitude response: 1, except where the recording lacks a band.
        core: Indices of the bins in which the sources are strongest.
    """

    gains: np.ndarray
    noise: np.ndarray
    response: np.ndarray
    core: np.ndarray

    @property
    def level(self) -> np.float32:
        """The sources' summed variance."""
        return (self.gains**2).sum()


def published_book(codebook: Codebook, bins: int) -> AdaptedCodebook:
    return AdaptedCodebook(codebook.codewords[:, :bins], codebook.variances[:bins], -np.log(codebook.priors))


def magnitudes_with_silence(codebook: Codebook, gains: np.ndarray) -> np.ndarray:
    """(size + 1, bins): the codewords times a gain for each bin, then silence, so that a source can stop."""
    magnitudes = np.zeros((codebook.size + 1, len(gains)), np.float32)
    np.multiply(codebook.magnitudes[:, : len(gains)], gains, out=magnitudes[:-1])
    return magnitudes


def priors_with_silence(codebook: Codebook) -> np.ndarray:
    return np.append(codebook.priors * (1 - _SILENCE_PRIOR), np.float32(_SILENCE_PRIOR))


def adapted_frames(band: np.ndarray, domain: Domain, conditions: Conditions) -> np.ndarray:
    """Magnitudes (frames, bins) as `adapted_books` describe them."""
    if domain == "linear":
        return np.sqrt(np.maximum(band**2 - conditions.noise, 0))
    return _floored_log(band**2, conditions)


def adapted_books(codebooks: Sequence[Codebook], conditions: Conditions) -> list[AdaptedCodebook]:
    bins = len(conditions.noise)
    books = []
    for codebook, gain in zip(codebooks, conditions.gains, strict=True):
        gains = gain * conditions.response
        codewords = magnitudes_with_silence(codebook, gains)
        if codebook.domain == "linear":
            variances = codebook.variances[:bins] * gains**2 + conditions.noise / len(codebooks)
            variances += _VARIANCE_FLOOR * gain**2 * codebook.variances.mean()
        else:
            codewords = _floored_log(codewords**2 + _NOISE_LOG_MEAN * conditions.noise, conditions)
            variances = _LOG_VARIANCE * (1 + conditions.core.astype(np.float32) / 32)
        books.append(AdaptedCodebook(codewords, variances, -np.log(priors_with_silence(codebook))))
    return books


def _floored_log(powers: np.ndarray, conditions: Conditions) -> np.ndarray:
    """Of the core bins only: searching the rest would double max-VQ's time, for about 0.1 dB."""
    return 0.5 * np.log(powers[:, conditions.core] + _LOG_FLOOR_POWER * conditions.level)
