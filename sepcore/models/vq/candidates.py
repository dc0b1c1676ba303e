"""Keeping the N best pairs of each frame while a search runs.

Pairs under a limit are appended to a row, and the row is pruned from time to time. Unlike a heap, this
takes almost no branches that the processor cannot predict.
"""

import numpy as np

from sepcore._numerics.compiled import inlined
from sepcore._numerics.intrinsics import less_bits, load, minimum, reduce_min, reduce_sum, splat, where_less
from sepcore._numerics.simd import LANES
from sepcore.models.vq.shortlist import Shortlist


def empty_candidates(frames: int, n_best: int) -> tuple[np.ndarray, np.ndarray]:
    """Allocate a row of costs and of pair numbers for each frame. Unused costs are always infinite."""
    shape = frames, (2 * n_best // LANES + 3) * LANES
    return np.full(shape, np.inf, np.float32), np.zeros(shape, np.int32)


@inlined
def append_cheaper(
    costs: np.ndarray,
    pairs: np.ndarray,
    count: int,
    limit: float,
    sums: np.ndarray,
    row: int,
    first_pair: int,
) -> int:
    """Append those of the 16 consecutive pairs in sums[row] that cost under `limit`; return the new count."""
    under = less_bits(load(sums, (row, 0)), limit)
    for lane in range(LANES):
        costs[np.uint64(count)], pairs[np.uint64(count)] = sums[np.uint64(row), lane], first_pair + lane
        count += under >> lane & 1
    costs[np.uint64(count)] = np.inf
    return count


@inlined
def prune(costs: np.ndarray, pairs: np.ndarray, count: int, n_best: int) -> tuple[int, float]:
    """Keep the `n_best` cheapest of `count` candidates, and up to an eighth more.

    Returns their count, and a limit that any other pair must beat.
    """
    minima, negated_maxima = splat(np.inf), splat(np.inf)
    for at in range(0, count, LANES):
        vector = load(costs, at)
        minima = minimum(minima, vector)
        negated_maxima = minimum(negated_maxima, where_less(vector, np.inf, 0.0 - vector, np.inf))
    low, high = reduce_min(minima), np.nextafter(-reduce_min(negated_maxima), np.float32(np.inf))

    # Bisect: fewer than `n_best` cost under `low`, and at least as many under `high`.
    under_low, under_high, capacity = 0, count, n_best + n_best // 8
    while under_high > capacity:
        middle = np.float32(0.5) * low + np.float32(0.5) * high
        if not low < middle < high:
            break
        under = splat(0.0)
        for at in range(0, count, LANES):
            under += where_less(load(costs, at), middle, 1.0, 0.0)
        if reduce_sum(under) < n_best:
            low, under_low = middle, int(reduce_sum(under))
        else:
            high, under_high = middle, int(reduce_sum(under))

    kept, spare = 0, capacity - under_low  # only ties can outnumber the spare entries
    for at in range(count):
        cost = costs[at]
        costs[np.uint64(kept)], pairs[np.uint64(kept)] = cost, pairs[at]
        between = (low <= cost) & (cost < high) & (spare > 0)
        kept += (cost < low) | between
        spare -= between
    for at in range(kept, count):
        costs[at] = np.inf
    return kept, high if under_high <= capacity else low


def to_shortlist(costs: np.ndarray, pairs: np.ndarray, n_best: int, width: int) -> Shortlist:
    """Sort rows that have been pruned, in which the pair (i, j) has the number i·width + j."""
    order = costs[:, : n_best + n_best // 8].argsort(axis=1)[:, :n_best]
    order += np.arange(0, costs.size, costs.shape[1])[:, None]
    costs = costs.take(order)
    pairs = np.where(costs < np.inf, pairs.take(order), 0)
    return Shortlist(np.stack(np.divmod(pairs, np.int32(width)), axis=-1), costs)
