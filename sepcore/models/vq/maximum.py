"""Exact pair search for max-VQ (Peharz & Pernkopf, eq. 1 to 3), by branch and bound.

In each bin the louder codeword alone explains the frame, at a cost ½(x − w)²/v + ½ ln v. So a pair costs

    Σ (costs of aᵢ in the bins where aᵢ ≥ bⱼ) + Σ (costs of bⱼ in the other bins) − ln πᵢ − ln πⱼ

A partner can only make a bin louder, so each codeword alone sets a least cost for every bin. Pairs are summed
a chunk of 16 bins at a time, and dropped once the sum and the least cost of the rest pass the shortlist's
limit. The 16 lanes of a vector are 16 codewords of the second book, which resemble each other.
"""

from collections.abc import Sequence

import numpy as np

from sepcore._numerics.compiled import in_parallel
from sepcore._numerics.simd import LANES, aligned, padded
from sepcore.models.vq import maximum_kernels
from sepcore.models.vq.candidates import empty_candidates, shortlist_of
from sepcore.models.vq.shortlist import AdaptedCodebook, Held, Shortlist


def search_pair(
    frames: np.ndarray,
    first: AdaptedCodebook,
    second: AdaptedCodebook,
    held: Sequence[Held] = (),
    *,
    places: int = 1,
) -> Shortlist:
    """The cheapest pairs for each log-magnitude frame of (frames, bins), beside the held codewords."""
    return counted_search(frames, first, second, held, places)[0]


def counted_search(
    frames: np.ndarray, first: AdaptedCodebook, second: AdaptedCodebook, held: Sequence[Held], places: int
) -> tuple[Shortlist, int]:
    """Also the number of bins of pairs that had to be summed."""
    # A held codeword takes over the bins in which it is louder than both of the pair.
    floor, floor_costs = np.full_like(frames, -np.inf), np.zeros_like(frames)
    for book, chosen in held:
        codewords = book.codewords[chosen]
        own_costs = 0.5 * ((frames - codewords) ** 2 / book.variances + np.log(book.variances))
        floor_costs = np.where(codewords > floor, own_costs, floor_costs)
        floor = np.maximum(floor, codewords)
    heard = padded(np.stack([frames, floor, floor_costs], axis=1))
    # ½/v and ½ ln v of each book; zeros in the padding, which therefore costs nothing.
    variances = np.stack([first.variances, second.variances])
    weights = padded(0.5 * np.concatenate([1 / variances, np.log(variances)]))

    alike = all(
        np.array_equal(first.variances, book.variances) for book in [second, *(book for book, _ in held)]
    )

    grouped = _group_similar(second.codewords, np.arange(len(second.codewords)))
    a = padded(padded(first.codewords).reshape(len(first.codewords), -1, LANES).swapaxes(0, 1))
    b = padded(padded(second.codewords[grouped]).T)
    b = padded(b.reshape(len(b), -1, LANES).swapaxes(0, 1))
    priors = padded(first.prior_costs), padded(second.prior_costs[grouped], np.inf)
    shared = sum(book.prior_costs[chosen, None] for book, chosen in held)
    if alike:
        shared, weights[2:] = shared + weights[2].sum(), 0
        heard[:, 2] = np.sqrt(weights[0])

    # The bounds know nothing of a pair that is too quiet, so the chunks that would show it go first.
    typical = np.maximum(first.codewords.mean(axis=0), second.codewords.mean(axis=0))
    telling = padded(np.maximum(frames - typical, 0) ** 2) * weights[0]
    orders = (-telling.reshape(len(frames), -1, LANES).sum(axis=-1)).argsort(axis=1)
    costs, pairs = empty_candidates(len(frames), places)

    def search(start: int, stop: int) -> int:
        span, (chunks, rows, _) = slice(start, stop), a.shape
        shapes = a.shape, (chunks + 1, rows), (1, *b.shape[1:]), (chunks + 1, LANES), (rows, LANES)
        scratch = *map(aligned, shapes), np.empty(rows, np.uint32)
        found = costs[span], pairs[span], places
        return maximum_kernels.search(
            heard[span], orders[span], weights, alike, a, b, *priors, *scratch, *found
        )

    steps = sum(in_parallel(search, len(frames), grain=4))
    found = shortlist_of(costs, pairs, places, len(b) * LANES)
    found.indices[..., 1] = grouped[found.indices[..., 1]]
    found.costs[:] += shared
    return found, steps * LANES * LANES


def _group_similar(codewords: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """An order of `rows` in which each 16 resemble each other, by halving along the widest direction."""
    if len(rows) <= LANES:
        return rows
    centred = codewords[rows] - codewords[rows].mean(axis=0)
    along = centred.sum(axis=1)
    for _ in range(2):  # power iteration
        along = centred @ (along / (np.abs(along).max() + np.float32(1e-30)) @ centred)
    rows, half = rows[along.argsort()], -(-len(rows) // (2 * LANES)) * LANES
    return np.concatenate([_group_similar(codewords, rows[:half]), _group_similar(codewords, rows[half:])])
