"""Exact pair search for max-VQ (Peharz & Pernkopf, eq. 1 to 3).

In each bin the louder codeword alone explains the frame, at a cost ½(x − w)²/v + ½ ln v. So a pair costs

    Σ (costs of aᵢ in the bins where aᵢ ≥ bⱼ) + Σ (costs of bⱼ in the other bins) − ln πᵢ − ln πⱼ

Which bins those are does not depend on the frame, and is kept as bits. For one codeword, the sums over
all 64 subsets of six bins are tabulated; each partner then takes one look-up for six bins (the method of
Four Russians). The 16 lanes of a vector are 16 frames.
"""

from collections.abc import Sequence

import numpy as np

from sepcore._numerics.compiled import in_parallel, inlined, kernel
from sepcore._numerics.simd import LANES, aligned, less_bits, load, padded, splat, store, where_less
from sepcore.models.vq.shortlist import AdaptedCodebook, Held, Shortlist, empty_heaps, from_heaps, offer

_GROUP = 6  # bins a look-up
_GROUPS = 8  # their tables take 32 kB, and so stay in the first-level cache
_BLOCK = _GROUP * _GROUPS  # bins a word of bits
_SUBSETS = 1 << _GROUP


def search_pair(
    frames: np.ndarray,
    first: AdaptedCodebook,
    second: AdaptedCodebook,
    held: Sequence[Held] = (),
    *,
    places: int = 1,
) -> Shortlist:
    """The cheapest pairs for each log-magnitude frame of (frames, bins), beside the held codewords."""
    count = len(frames)
    # A held codeword takes over the bins in which it is louder than both of the pair.
    floor, floor_costs = np.full_like(frames, -np.inf), np.zeros_like(frames)
    for book, chosen in held:
        codewords = book.codewords[chosen]
        own_costs = 0.5 * ((frames - codewords) ** 2 / book.variances + np.log(book.variances))
        floor_costs = np.where(codewords > floor, own_costs, floor_costs)
        floor = np.maximum(floor, codewords)
    batches = _in_lanes(np.stack([frames, floor, floor_costs]))

    a, b = padded(first.codewords, multiple=_BLOCK), padded(second.codewords, multiple=_BLOCK)
    sides = [
        (a, _weights(first), first.prior_costs, _louder_bins(a, b, wins_ties=True)),
        (b, _weights(second), second.prior_costs, _louder_bins(b, a, wins_ties=False)),
    ]
    costs, pairs = empty_heaps(len(batches) * LANES, places)

    def search(start: int, stop: int) -> None:
        tables = aligned((_GROUPS * _SUBSETS * LANES,))  # flat, so that its strides are constants
        first_shares, second_share = aligned((len(a), len(b), LANES)), aligned((1, len(a), LANES))
        for batch in range(start, stop):
            span = slice(batch * LANES, (batch + 1) * LANES)
            _search_batch(
                batches[batch], *sides, tables, first_shares, second_share, costs[span], pairs[span]
            )

    in_parallel(search, len(batches))
    costs[:count] += sum(book.prior_costs[chosen, None] for book, chosen in held)
    return from_heaps(costs[:count], pairs[:count], len(b))


def _in_lanes(planes: np.ndarray) -> np.ndarray:
    """(planes, frames, bins) as (batches, planes, padded bins, 16 frames)."""
    by_bin = padded(padded(planes, multiple=_BLOCK).swapaxes(1, 2))
    return padded(by_bin.reshape(*by_bin.shape[:2], -1, LANES).transpose(2, 0, 1, 3))


def _weights(book: AdaptedCodebook) -> np.ndarray:
    """½/v and ½ ln v; zeros in the padding, which therefore costs nothing."""
    return padded(0.5 * np.stack([1 / book.variances, np.log(book.variances)]), multiple=_BLOCK)


def _louder_bins(own: np.ndarray, other: np.ndarray, *, wins_ties: bool) -> np.ndarray:
    """(own size, blocks, other size) words, with a bit set for each bin that the own codeword explains."""
    blocks = padded(other.reshape(len(other), -1, _BLOCK).swapaxes(0, 1))
    words = np.empty((len(own), *blocks.shape[:2]), np.int64)
    rivals = np.nextafter(own, np.float32(np.inf)) if wins_ties else own
    in_parallel(lambda start, stop: _compare(rivals[start:stop], blocks, words[start:stop]), len(own))
    return words


@kernel
def _compare(own: np.ndarray, blocks: np.ndarray, words: np.ndarray) -> None:
    for i in range(len(own)):
        for block in range(len(blocks)):
            low = load(own, (i, block * _BLOCK))
            middle = load(own, (i, block * _BLOCK + LANES))
            high = load(own, (i, block * _BLOCK + 2 * LANES))
            for j in range(blocks.shape[1]):
                words[i, block, np.uint64(j)] = (
                    less_bits(load(blocks, (block, j, 0)), low)
                    | less_bits(load(blocks, (block, j, LANES)), middle) << LANES
                    | less_bits(load(blocks, (block, j, 2 * LANES)), high) << 2 * LANES
                )


@kernel
def _add_shares(
    batch: np.ndarray, side: tuple[np.ndarray, ...], i: int, tables: np.ndarray, shares: np.ndarray, row: int
) -> None:
    """Add to shares[row, j] what codeword i pays when its partner is j."""
    codewords, weights, _, words = side
    for block in range(words.shape[1]):
        for group in range(_GROUPS):
            table = group * _SUBSETS
            store(tables, table * LANES, splat(0))
            for bit in range(_GROUP):
                d = block * _BLOCK + group * _GROUP + bit
                error = load(batch, (0, d, 0)) - codewords[i, d]
                cost = error * error * weights[0, d] + weights[1, d]
                cost = where_less(codewords[i, d], load(batch, (1, d, 0)), load(batch, (2, d, 0)), cost)
                for subset in range(table, table + (1 << bit)):
                    store(tables, (subset + (1 << bit)) * LANES, load(tables, subset * LANES) + cost)
        for j in range(words.shape[2]):
            word = words[i, block, np.uint64(j)]
            share = load(shares, (row, j, 0))
            for group in range(_GROUPS):
                subset = (word >> (group * _GROUP)) & (_SUBSETS - 1)
                share += load(tables, (group * _SUBSETS + subset) * LANES)
            store(shares, (row, j, 0), share)


@inlined
def _fill(shares: np.ndarray, row: int, value: float) -> None:
    for j in range(shares.shape[1]):
        store(shares, (row, j, 0), splat(value))


@kernel
def _search_batch(
    batch: np.ndarray,
    first: tuple[np.ndarray, ...],
    second: tuple[np.ndarray, ...],
    tables: np.ndarray,
    first_shares: np.ndarray,
    second_share: np.ndarray,
    costs: np.ndarray,
    pairs: np.ndarray,
) -> None:
    first_size, second_size, _ = first_shares.shape
    for i in range(first_size):
        _fill(first_shares, i, first[2][i])
        _add_shares(batch, first, i, tables, first_shares, i)

    only_row = np.int64(0)
    limits = np.empty(LANES, np.float32)
    store(limits, 0, splat(np.inf))
    for j in range(second_size):
        for i in range(first_size):
            store(second_share, (only_row, i, 0), load(first_shares, (i, j, 0)) + second[2][j])
        _add_shares(batch, second, j, tables, second_share, only_row)
        for i in range(first_size):
            if less_bits(load(second_share, (only_row, i, 0)), load(limits, 0)):
                for frame in range(LANES):
                    if second_share[only_row, i, frame] < limits[frame]:
                        offer(costs, pairs, frame, second_share[only_row, i, frame], i * second_size + j)
                        limits[frame] = costs[frame, 0]
