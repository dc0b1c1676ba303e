"""Cutting a long recording into overlapping blocks, and joining their stems again."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sepcore.stft import Transform

_BLOCK_SECONDS = 30
_MIN_BLOCK_SECONDS = 6
_BLOCK_VALUES = 6_000_000  # samples × channels × stems, which is what a block's memory follows
_OVERLAP_SECONDS = 2


def block_spans(shape: tuple[int, ...], rate: int, transform: Transform, stems: int) -> list[slice]:
    """Return overlapping spans of equal length, so that the last is not too short to fit levels to."""
    channels, samples = shape
    density = max(1, transform.n_fft / transform.hop / 4)  # against 75 % overlap
    affordable = int(_BLOCK_VALUES / density) // (channels * stems)
    longest = min(_BLOCK_SECONDS * rate, max(_MIN_BLOCK_SECONDS * rate, affordable))
    overlap = _OVERLAP_SECONDS * rate
    count = max(1, -(-(samples - overlap) // (longest - overlap)))
    # Every block starts on the same grid of frames.
    hop = transform.hop
    starts = [(samples - overlap) * number // count // hop * hop for number in range(count)]
    return list(map(slice, starts, [*(start + overlap for start in starts[1:]), samples]))


def crossfaded(
    spans: Sequence[slice], stems_of: Callable[[slice], np.ndarray], rate: int
) -> Iterator[np.ndarray]:
    """Yield the stems of `block_spans` as consecutive pieces, with a crossfade over each overlap."""
    overlap = _OVERLAP_SECONDS * rate
    # A block's first and last half second lack context, so the crossfade leaves them out.
    fade = (np.sin(np.pi / 2 * np.linspace(-0.5, 1.5, overlap).clip(0, 1)) ** 2).astype(np.float32)
    tail = None
    for span in spans:
        block = stems_of(span)
        if tail is not None:
            block[..., :overlap] = tail + fade * (block[..., :overlap] - tail)
        if span is not spans[-1]:
            block, tail = block[..., :-overlap], block[..., -overlap:].copy()
        yield block
