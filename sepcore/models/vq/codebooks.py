"""Preparing codebooks for the search, either as published or adapted to a recording's conditions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.models.vq.shortlist import SearchCodebook
from sepcore.sources.source import Codebook, Domain

_SILENCE_PRIOR = 0.05
# This fraction of the mean variance is added to every bin, or nearly empty bins would dominate the cost.
_VARIANCE_FLOOR = 0.5
# The log domain has the same fault, so this power is added before the log, for sources of unit variance.
_LOG_FLOOR_POWER = 0.2
# One log variance serves all sources, or the one with the least would claim the noise. It grows by this
# much every 500 Hz, because the high bins are many and hold little of the energy.
_LOG_VARIANCE = 0.5
_NOISE_LOG_MEAN = 0.56  # exp E[ln p] / E[p], for the power p of Gaussian noise


@dataclass(frozen=True, eq=False)
class Conditions:
    """The ways in which a recording differs from the training audio.

    Attributes:
        gains: (sources,), the amplitude of each source over that of its codebook.
        noise: (bins,), the power of the stationary noise.
        response: (bins,), the channel's frequency response: 1, except where the recording lacks a band.
        strong_bins: The indices of the bins in which the sources are strongest.
    """

    gains: np.ndarray
    noise: np.ndarray
    response: np.ndarray
    strong_bins: np.ndarray

    @property
    def total_variance(self) -> np.float32:
        """The sum of the sources' variances."""
        return (self.gains**2).sum()


def published_codebook(codebook: Codebook, bins: int) -> SearchCodebook:
    """Take the first `bins` bins of a codebook as it was trained."""
    return SearchCodebook(codebook.codewords[:, :bins], codebook.variances[:bins], -np.log(codebook.priors))


def magnitudes_with_silence(codebook: Codebook, gains: np.ndarray) -> np.ndarray:
    """Scale the codewords by `gains` (bins,), and append a silent one, which gives (size + 1, bins)."""
    magnitudes = np.zeros((codebook.size + 1, len(gains)), np.float32)
    np.multiply(codebook.magnitudes[:, : len(gains)], gains, out=magnitudes[:-1])
    return magnitudes


def priors_with_silence(codebook: Codebook) -> np.ndarray:
    """Append the silent codeword's prior probability, which gives (size + 1,)."""
    return np.append(codebook.priors * (1 - _SILENCE_PRIOR), np.float32(_SILENCE_PRIOR))


def adapted_frames(magnitudes: np.ndarray, domain: Domain, conditions: Conditions) -> np.ndarray:
    """Turn magnitudes (frames, bins) into the features that `adapted_codebooks` model."""
    if domain == "linear":
        return np.sqrt(np.maximum(magnitudes**2 - conditions.noise, 0))
    return _floored_log(magnitudes**2, conditions)


def adapted_codebooks(codebooks: Sequence[Codebook], conditions: Conditions) -> list[SearchCodebook]:
    """Give each source's codebook the recording's level, noise and bandwidth, and a silent codeword."""
    bins = len(conditions.noise)
    adapted = []
    for codebook, gain in zip(codebooks, conditions.gains, strict=True):
        gains = gain * conditions.response
        codewords = magnitudes_with_silence(codebook, gains)
        if codebook.domain == "linear":
            variances = codebook.variances[:bins] * gains**2 + conditions.noise / len(codebooks)
            variances += _VARIANCE_FLOOR * gain**2 * codebook.variances.mean()
        else:
            codewords = _floored_log(codewords**2 + _NOISE_LOG_MEAN * conditions.noise, conditions)
            variances = _LOG_VARIANCE * (1 + conditions.strong_bins.astype(np.float32) / 32)
        adapted.append(SearchCodebook(codewords, variances, -np.log(priors_with_silence(codebook))))
    return adapted


def _floored_log(powers: np.ndarray, conditions: Conditions) -> np.ndarray:
    """Take log magnitudes of the strong bins. The others would double max-VQ's time, for about 0.1 dB."""
    return 0.5 * np.log(powers[:, conditions.strong_bins] + _LOG_FLOOR_POWER * conditions.total_variance)
