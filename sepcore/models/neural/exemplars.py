"""Refining overlaps with exemplar codebooks, whose codewords are frames of each speaker's own clear turns.

The network knows speech in general, and these know the very voices. An overlap is decomposed into a sparse
sum of codewords, and the resulting masks are multiplied with the network's. The constants were chosen on
conversations of the validation speakers.
"""

from collections.abc import Sequence

import numpy as np

CODEWORDS = 600

_BINS = 192  # up to 3 kHz, where harmonics tell voices apart
_CONTEXT = np.array([-2, 0, 2])  # frames that a codeword spans
_LEAST_CODEWORDS = 100
_COMPRESSION = 0.7  # of the power
_ITERATIONS = 4
_SPARSITY = 1.15
_NETWORK_EXPONENT, _CODEBOOK_EXPONENT = 0.78, 0.45
_LEAST_MASK = 0.002
_TINY = np.float32(1e-12)


def codebook(spans: Sequence[np.ndarray]) -> np.ndarray:
    """Return (codewords, values), from the loud frames of a speaker's clear spans of power (frames, bins)."""
    frames = np.concatenate([_in_context(span, np.arange(len(span))) for span in spans])
    loudness = frames.sum(axis=1)
    frames = frames[loudness > 0.2 * np.median(loudness)]
    frames = frames[np.linspace(0, len(frames), min(CODEWORDS, len(frames)), endpoint=False).astype(int)]
    return frames / frames.sum(axis=1, keepdims=True) + _TINY


def refine_overlaps(
    masks: np.ndarray, power: np.ndarray, gates: np.ndarray, codebooks: Sequence[np.ndarray]
) -> None:
    """Change `masks` (speakers, frames, bins) wherever `gates` (speakers, frames) let several be heard."""
    known = np.array([len(each) >= _LEAST_CODEWORDS for each in codebooks])
    is_open = gates > 0
    frames = np.flatnonzero((is_open.sum(axis=0) > 1) & ~is_open[~known].any(axis=0))
    if not len(frames):
        return
    speakers = np.flatnonzero(is_open[:, frames].any(axis=1))
    own = np.ix_(speakers, frames, np.arange(_BINS))
    parts = decompose(
        _in_context(power, frames),
        [codebooks[speaker] for speaker in speakers.tolist()],
        is_open[np.ix_(speakers, frames)],
    )
    middle = parts.reshape(*parts.shape[:2], -1, _BINS)[:, :, len(_CONTEXT) // 2] + _TINY**2
    product = (
        masks[own] ** _NETWORK_EXPONENT * (middle / middle.sum(axis=0) + _LEAST_MASK) ** _CODEBOOK_EXPONENT
    )
    masks[own] = product / product.sum(axis=0)


def decompose(frames: np.ndarray, codebooks: Sequence[np.ndarray], allowed: np.ndarray) -> np.ndarray:
    """Return each codebook's part (codebooks, frames, values), by NMF's updates for the KL divergence."""
    codewords, sizes = np.concatenate(codebooks), [len(each) for each in codebooks]
    frames = frames / (frames.sum(axis=1, keepdims=True) + np.float32(1e-30)) + _TINY
    activations = np.repeat((allowed.T / sizes).astype(np.float32), sizes, axis=1)
    for _ in range(_ITERATIONS):
        # Squaring an update doubles its stride, which saves most of the iterations.
        activations *= (frames / (activations @ codewords) @ codewords.T) ** 2
        activations = (activations + _TINY) ** np.float32(_SPARSITY)
    parts = np.split(activations, np.cumsum(sizes)[:-1], axis=1)
    return np.stack([own @ each for own, each in zip(parts, codebooks, strict=True)])


def _in_context(power: np.ndarray, frames: np.ndarray) -> np.ndarray:
    around = (frames[:, None] + _CONTEXT).clip(0, len(power) - 1)
    return (power[:, :_BINS][around] ** np.float32(_COMPRESSION)).reshape(len(frames), -1)
