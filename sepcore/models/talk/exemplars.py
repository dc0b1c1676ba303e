"""A second opinion on overlaps, from codebooks whose codewords are frames of each person's own clear turns.

The network knows speech in general, and these know the very voices. An overlap is explained as a sparse sum
of codewords, and the two opinions' odds are multiplied. The constants were chosen on conversations of the
validation speakers.
"""

from collections.abc import Sequence

import numpy as np

CODEWORDS = 600

_BINS = 192  # up to 3 kHz, where harmonics tell voices apart
_CONTEXT = np.array([-2, 0, 2])  # frames that a codeword spans
_LEAST_CODEWORDS = 100
_COMPRESSION = 0.7  # of the power
_STEPS = 12
_SPARSITY = 1.04
_NETWORK_EXPONENT, _CODEBOOK_EXPONENT = 0.78, 0.45
_LEAST_SHARE = 0.002
_TINY = np.float32(1e-12)


def codebook(spans: Sequence[np.ndarray]) -> np.ndarray:
    """(codewords, values) from the power (frames, bins) of a person's clear spans, but for faint frames."""
    frames = np.concatenate([_in_context(span, np.arange(len(span))) for span in spans])
    loudness = frames.sum(axis=1)
    frames = frames[loudness > 0.2 * np.median(loudness)]
    frames = frames[np.linspace(0, len(frames), min(CODEWORDS, len(frames)), endpoint=False).astype(int)]
    return frames / frames.sum(axis=1, keepdims=True) + _TINY


def reconsider(shares: np.ndarray, power: np.ndarray, gates: np.ndarray, books: Sequence[np.ndarray]) -> None:
    """Change `shares` (people, frames, bins) wherever `gates` (people, frames) let several be heard."""
    known = np.array([len(book) >= _LEAST_CODEWORDS for book in books])
    is_open = gates > 0
    frames = np.flatnonzero((is_open.sum(axis=0) > 1) & ~is_open[~known].any(axis=0))
    if not len(frames):
        return
    people = np.flatnonzero(is_open[:, frames].any(axis=1))
    own = np.ix_(people, frames, np.arange(_BINS))
    parts = explain(
        _in_context(power, frames), [books[who] for who in people.tolist()], is_open[np.ix_(people, frames)]
    )
    middle = parts.reshape(*parts.shape[:2], -1, _BINS)[:, :, len(_CONTEXT) // 2] + _TINY**2
    odds = (
        shares[own] ** _NETWORK_EXPONENT * (middle / middle.sum(axis=0) + _LEAST_SHARE) ** _CODEBOOK_EXPONENT
    )
    shares[own] = odds / odds.sum(axis=0)


def explain(frames: np.ndarray, books: Sequence[np.ndarray], allowed: np.ndarray) -> np.ndarray:
    """Each book's part (books, frames, values) of the frames, by multiplicative steps on KL divergence."""
    codewords, sizes = np.concatenate(books), [len(book) for book in books]
    frames = frames / (frames.sum(axis=1, keepdims=True) + np.float32(1e-30)) + _TINY
    weights = np.repeat((allowed.T / sizes).astype(np.float32), sizes, axis=1)
    for _ in range(_STEPS):
        weights *= frames / (weights @ codewords) @ codewords.T
        weights = (weights + _TINY) ** np.float32(_SPARSITY)
    parts = np.split(weights, np.cumsum(sizes)[:-1], axis=1)
    return np.stack([own @ book for own, book in zip(parts, books, strict=True)])


def _in_context(power: np.ndarray, frames: np.ndarray) -> np.ndarray:
    around = (frames[:, None] + _CONTEXT).clip(0, len(power) - 1)
    return (power[:, :_BINS][around] ** np.float32(_COMPRESSION)).reshape(len(frames), -1)
