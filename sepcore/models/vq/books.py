"""Turning codebooks into what the search compares with a recording, as published or adapted to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.models.vq.shortlist import Book
from sepcore.source import Codebook

_SILENCE_PRIOR = 0.05
# Share of the mean variance that every bin gets. Nearly empty bins would otherwise rule the cost.
_VARIANCE_FLOOR = 0.5
_NOISE_VARIANCE = 1.0
_SUBTRACT = 1.0
# The log domain has the same fault, so it is cut off at this power, for sources of unit variance.
_LOG_FLOOR_POWER = 4.0
_LOG_VARIANCE_FLOOR = 0.1
_LOG_NOISE=1.0
_LOG_POOL=0.0


@dataclass(frozen=True, eq=False)
class Conditions:
    """How a recording differs from the training audio, in float32.

    Attributes:
        gains: (sources,), the amplitude of each source over that of its codebook.
        noise: (bins,), the power of the steady noise.
        response: (bins,), the amplitude response: 1, except where the recording lacks a band.
    """

    gains: np.ndarray
    noise: np.ndarray
    response: np.ndarray

    @property
    def level(self) -> np.float32:
        """The sources' summed variance."""
        return (self.gains**2).sum()


def published_book(codebook: Codebook, bins: int) -> Book:
    return Book(codebook.codewords[:, :bins], codebook.variances[:bins], -np.log(codebook.priors))


def magnitudes_with_silence(codebook: Codebook, gains: np.ndarray) -> np.ndarray:
    """(size + 1, bins): the codewords times a gain for each bin, then silence, so that any source can stop."""
    magnitudes = np.zeros((codebook.size + 1, len(gains)), np.float32)
    np.multiply(codebook.magnitudes[:, : len(gains)], gains, out=magnitudes[:-1])
    return magnitudes


def priors_with_silence(codebook: Codebook) -> np.ndarray:
    return np.append(codebook.priors * (1 - _SILENCE_PRIOR), np.float32(_SILENCE_PRIOR))


def adapted_books(codebooks: Sequence[Codebook], conditions: Conditions) -> list[Book]:
    """Books for the frames that `denoised` (linear) or `floored_log` (log) gives."""
    bins = len(conditions.noise)
    books = []
    for codebook, gain in zip(codebooks, conditions.gains, strict=True):
        gains = gain * conditions.response
        codewords = magnitudes_with_silence(codebook, gains)
        if codebook.domain == "linear":
            variances = codebook.variances[:bins] * gains**2 + _NOISE_VARIANCE*conditions.noise / len(codebooks)
            variances += _VARIANCE_FLOOR * gain**2 * codebook.variances.mean()
        else:
            codewords = floored_log(np.sqrt(codewords**2+.56*conditions.noise), conditions)
            variances = np.maximum(codebook.variances[:bins], _LOG_VARIANCE_FLOOR)
            variances = variances*np.float32(1-_LOG_POOL)+np.float32(_LOG_POOL*.5)
        books.append(Book(codewords, variances, -np.log(priors_with_silence(codebook))))
    return books


def denoised(band: np.ndarray, conditions: Conditions) -> np.ndarray:
    return np.sqrt(np.maximum(band**2 - _SUBTRACT*conditions.noise, 0))


def floored_log(magnitudes: np.ndarray, conditions: Conditions) -> np.ndarray:
    return 0.5 * np.log(magnitudes**2 + (_LOG_NOISE*conditions.noise + _LOG_FLOOR_POWER * conditions.level))
