"""Finding how a real recording differs from the training audio: its levels, steady noise and bandwidth.

The published models assume unit-variance sources in silence, and fail otherwise. Constants here were
chosen on utterances held out of training, never on test audio.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sepcore.models.vq.books import Conditions, adapted_books, adapted_frames
from sepcore.models.vq.linear import products_of
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import AdaptedCodebook
from sepcore.sources.source import Codebook, Source

_NOISE_QUANTILE = 0.1
_QUIET_SHARE = 0.05  # of a source's mean energy
_STEADY_PAUSES = 0.15  # share of quiet frames; speech has 0.25 or more
_ACTIVE_SHARE = 0.003  # of the loud frames' energy
_SPEECH_BINS = slice(32, 192)  # 500 to 3000 Hz, which every channel passes
_FIT_FRAMES = 64
_CORE_BINS = 240
_RATIOS_DB = (-18, -12, -6, 0, 6, 12, 18)
_LEVELS_DB = (-3, 0, 3)


def fit_conditions(band: np.ndarray, sources: Sequence[Source]) -> Conditions:
    """Fit magnitudes (frames, bins), all above zero, with each source's smallest linear codebook."""
    codebooks = [source.codebook("linear", source.sizes[0]) for source in sources]
    bins = band.shape[1]
    powers = band**2
    energy = powers.sum(axis=1)
    if any(map(_is_steady, codebooks)):
        # A fan, say, is a source here: what is steady in the recording is its to explain.
        noise = np.zeros(bins, np.float32)
    else:
        noise = _steady_noise(powers[energy > 1e-9 * energy.max()])

    excess = np.maximum(energy - noise.sum(), 0)
    active = np.flatnonzero(excess >= _ACTIVE_SHARE * np.quantile(excess, 0.98))
    mean = powers[active].mean(axis=0)
    heard = np.maximum(mean - noise, 1e-6 * mean)
    spectra = np.stack([(book.priors @ book.codewords**2 + book.variances)[:bins] for book in codebooks])
    response = _response(heard, spectra)
    # The gain at which each source alone would have all the power that is heard.
    full_gains = np.sqrt(heard.sum() / (spectra @ response**2))

    shares = (spectra * (full_gains[:, None] * response) ** 2).sum(axis=0)
    core = np.sort(shares.argsort()[-_CORE_BINS:])

    equal = Conditions(full_gains / np.float32(len(sources) ** 0.5), noise, response, core)
    picked = active[np.linspace(0, len(active) - 1, min(len(active), _FIT_FRAMES)).astype(int)]
    frames = adapted_frames(band[picked], "linear", equal).take(core, axis=1)
    books = [
        AdaptedCodebook(book.codewords.take(core, axis=1), book.variances[core], book.prior_costs)
        for book in adapted_books(codebooks, equal)
    ]
    return replace(equal, gains=equal.gains * _fit_scales(frames, books))


def _fit_scales(frames: np.ndarray, books: Sequence[AdaptedCodebook]) -> np.ndarray:
    """The factor on each book's codewords that fits best: first at constant total power, then overall."""

    def scales(levels_db: np.ndarray) -> np.ndarray:
        shares = 10 ** (levels_db[:-1] / 10)
        return (np.sqrt(shares / shares.mean()) * 10 ** (levels_db[-1] / 20)).astype(np.float32)

    products = products_of(frames, books[0], books[1]) if len(books) == 2 else None

    def cost(levels_db: np.ndarray) -> float:
        if products:  # they only need scaling
            return products.least_total(*scales(levels_db))
        # Variances stay as they are: scaling them too would favour whichever source is quantised worse.
        scaled = zip(books, scales(levels_db), strict=True)
        candidates = [replace(book, codewords=book.codewords * scale) for book, scale in scaled]
        return float(search(frames, candidates, "linear").costs.sum())

    # One level a source, then the overall level. With two sources, one ratio says it all.
    levels = np.zeros(len(books) + 1)
    *free, overall = np.eye(len(levels))[len(books) == 2 :]
    for direction in free:
        levels = _line_search(cost, levels, direction, _RATIOS_DB)
    return scales(_line_search(cost, levels, overall, _LEVELS_DB))


def _line_search(
    cost: Callable[[np.ndarray], float], start: np.ndarray, direction: np.ndarray, steps: Sequence[float]
) -> np.ndarray:
    """The cheapest of evenly spaced steps, moved to the vertex of the parabola through its neighbours."""
    costs = [cost(start + step * direction) for step in steps]
    best = int(np.argmin(costs))
    step = steps[best]
    if 0 < best < len(steps) - 1:
        before, here, after = costs[best - 1 : best + 2]
        step += (steps[1] - steps[0]) * (before - after) / (2 * (before - 2 * here + after))
    return start + step * direction


def _is_steady(codebook: Codebook) -> bool:
    energy = np.vecdot(codebook.codewords, codebook.codewords)
    return bool(codebook.priors[energy < _QUIET_SHARE * (codebook.priors @ energy)].sum() < _STEADY_PAUSES)


def _steady_noise(powers: np.ndarray) -> np.ndarray:
    """Each bin's noise power from a low quantile over time; Gaussian noise has exponential power."""
    rank = int(_NOISE_QUANTILE * len(powers))
    return np.partition(powers.T.copy(), rank)[:, rank] / np.float32(-np.log(1 - _NOISE_QUANTILE))


def _response(heard: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Below 1 only where the recording is weaker than even its weakest source would make it."""

    def smoothed(spectrum: np.ndarray) -> np.ndarray:
        return np.convolve(spectrum, np.hanning(11), "same")

    level = heard[_SPEECH_BINS].sum() / spectra[:, _SPEECH_BINS].mean(axis=0).sum()
    passed = smoothed(heard) / (level * smoothed(spectra.min(axis=0)))
    return np.sqrt(np.minimum(1, passed)).astype(np.float32)
