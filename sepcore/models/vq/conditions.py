"""Fitting codebooks to a real recording: its levels, its steady noise and its bandwidth.

The published models assume unit-variance sources in silence, and fail otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import Book
from sepcore.source import LOG_FLOOR, Codebook, Domain, Source

VARIANCE_FLOOR = 0.03
NOISE_VARIANCE = 1.0
SILENCE_PRIOR = 0.05
NOISE_QUANTILE = 0.2
LOG_RANGE = 0.01
FIT_FRAMES = 96
SLACK = 10
RATIOS = (-18, -12, -6, 0, 6, 12, 18)
ROUNDS = 1
SUBTRACT = 1.0


@dataclass(frozen=True, eq=False)
class Conditions:
    """How a recording differs from the training audio.

    Attributes:
        gains: (sources,), the amplitude of each source over that of its codebook.
        noise: (bins,), the power of the steady noise.
        response: (bins,), the amplitude response: 1, except where the recording lacks a band.
    """

    gains: np.ndarray
    noise: np.ndarray
    response: np.ndarray


def plain_book(codebook: Codebook, bins: int) -> Book:
    """The codebook as published."""
    return Book(codebook.codewords[:, :bins], codebook.variances[:bins], -np.log(codebook.priors))


def with_silence(codebook: Codebook) -> tuple[np.ndarray, np.ndarray]:
    """Magnitudes and priors with a last, silent codeword."""
    magnitudes = np.pad(codebook.magnitudes, ((0, 1), (0, 0)))
    return magnitudes, np.append(codebook.priors * (1 - SILENCE_PRIOR), np.float32(SILENCE_PRIOR))


def adapt(
    band: np.ndarray, codebooks: Sequence[Codebook], conditions: Conditions
) -> tuple[np.ndarray, list[Book]]:
    """The frames and the books to search under these conditions."""
    bins = band.shape[1]
    books = []
    if codebooks[0].domain == "linear":
        for codebook, gain in zip(codebooks, conditions.gains, strict=True):
            magnitudes, priors = with_silence(codebook)
            scale = gain * conditions.response
            variances = codebook.variances[:bins] * scale**2
            variances += VARIANCE_FLOOR * gain**2 * codebook.variances.mean()
            variances += NOISE_VARIANCE * conditions.noise / len(codebooks)
            books.append(Book(magnitudes[:, :bins] * scale, variances, -np.log(priors)))
        return np.sqrt(np.maximum(band**2 - SUBTRACT * conditions.noise, 0)), books
    floor = LOG_RANGE**2 * 400 * (conditions.gains**2).sum()
    for codebook, gain in zip(codebooks, conditions.gains, strict=True):
        magnitudes, priors = with_silence(codebook)
        heard = (magnitudes[:, :bins] * (gain * conditions.response)) ** 2
        books.append(
            Book(
                0.5 * np.log(heard + conditions.noise * (SUBTRACT * 0.56 + NOISE_VARIANCE) + floor),
                codebook.variances[:bins],
                -np.log(priors),
            )
        )
    return 0.5 * np.log(band**2 + conditions.noise * NOISE_VARIANCE + floor), books


def fit_conditions(band: np.ndarray, sources: Sequence[Source]) -> Conditions:
    small = [source.codebook("linear", source.sizes[0]) for source in sources]
    bins = band.shape[1]
    powers = band**2
    energy = powers.sum(axis=1)
    spectra = np.stack([c.priors @ c.codewords[:, :bins] ** 2 + c.variances[:bins] for c in small])
    noise = _steady_noise(powers[energy > 1e-8 * energy.max()])
    excess = np.maximum(energy - noise.sum(), 0)
    active = np.flatnonzero(excess >= 0.01 * np.quantile(excess, 0.98))
    heard = np.maximum(powers[active].mean(axis=0) - noise, 0)
    response = _response(heard, spectra)
    expected = spectra @ response**2
    frames = band[active[np.linspace(0, len(active) - 1, min(len(active), FIT_FRAMES)).astype(int)]]
    total = max(heard.sum(), 1e-3 * energy.mean())

    def under(levels_db):
        shares = 10 ** (np.asarray(levels_db) / 10)
        return Conditions(np.sqrt(shares * total / (shares @ expected)).astype(np.float32), noise, response)

    def cost(levels_db):
        return search(*adapt(frames, small, under(levels_db)), "linear").costs.sum()

    costs = [cost([r, 0]) for r in RATIOS]
    k = int(np.argmin(costs))
    r = RATIOS[k]
    if 0 < k < len(RATIOS) - 1:
        a, b, c = costs[k - 1 : k + 2]
        r += 0.5 * (a - c) / (a - 2 * b + c + 1e-9) * (RATIOS[1] - RATIOS[0])
    return under([r, 0])


def _smooth(values, width):
    kernel = np.hanning(width + 2)[1:-1]
    return (np.convolve(values, kernel, "same") / np.convolve(np.ones_like(values), kernel, "same")).astype(
        np.float32
    )


def _steady_noise(powers):
    rank = int(NOISE_QUANTILE * len(powers))
    return np.partition(powers, rank, axis=0)[rank] / np.float32(-np.log(1 - NOISE_QUANTILE))


def _response(heard, spectra):
    ratio = _smooth(heard, 9) / _smooth(spectra.min(axis=0), 9)
    reference = heard[32:192].sum() / spectra.mean(axis=0)[32:192].sum()
    return np.sqrt(np.minimum(1, SLACK * ratio / (reference + 1e-30))).astype(np.float32)
