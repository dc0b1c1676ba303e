"""Keeping each frame's cheapest pairs while a search runs.

Pairs under a limit are appended to a row, and the row is thinned from time to time. Unlike a heap, this
takes almost no branches that the processor cannot foresee.
"""

import numpy as np

from sepcore._numerics.compiled import inlined
from sepcore._numerics.intrinsics import less_bits, load, minimum, reduce_min, reduce_sum, splat, where_less
from sepcore._numerics.simd import LANES
from sepcore.models.vq.shortlist import Shortlist


def empty_candidates(frames: int, places: int) -> tuple[np.ndarray, np.ndarray]:
    """Costs and pair numbers, a row for each frame. Unused entries of `costs` are always infinite."""
    shape = frames, (2 * places // LANES + 3) * LANES
    return np.full(shape, np.inf, np.float32), np.zeros(shape, np.int32)


@inlined
def offer(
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
def thin(costs: np.ndarray, pairs: np.ndarray, count: int, places: int) -> tuple[int, float]:
    """Keep the `places` cheapest of more than as many, and perhaps a few more.

    Returns their count, and a limit that any other pair must beat.
    """
    least, negated_most = splat(np.inf), splat(np.inf)
    for at in range(0, count, LANES):
        some = load(costs, at)
        least = minimum(least, some)
        negated_most = minimum(negated_most, where_less(some, np.inf, 0.0 - some, np.inf))
    low, high = reduce_min(least), np.nextafter(-reduce_min(negated_most), np.float32(np.inf))

    # Bisect: fewer than `places` cost under `low`, and at least as many under `high`.
    under_low, under_high, most = 0, count, places + places // 8
    while under_high > most:
        middle = np.float32(0.5) * low + np.float32(0.5) * high
        if not low < middle < high:
            break
        under = splat(0.0)
        for at in range(0, count, LANES):
            under += where_less(load(costs, at), middle, 1.0, 0.0)
        if reduce_sum(under) < places:
            low, under_low = middle, int(reduce_sum(under))
        else:
            high, under_high = middle, int(reduce_sum(under))

    kept, spare = 0, most - under_low  # only ties can outnumber the spare places
    for at in range(count):
        cost = costs[at]
        costs[np.uint64(kept)], pairs[np.uint64(kept)] = cost, pairs[at]
        between = (low <= cost) & (cost < high) & (spare > 0)
        kept += (cost < low) | between
        spare -= between
    for at in range(kept, count):
        costs[at] = np.inf
    return kept, high if under_high <= most else low


def shortlist_of(costs: np.ndarray, pairs: np.ndarray, places: int, width: int) -> Shortlist:
    """Sort rows that have been thinned, in which the pair (i, j) has the number i·width + j."""
    order = costs[:, : places + places // 8].argsort(axis=1)[:, :places]
    order += np.arange(0, costs.size, costs.shape[1])[:, None]
    costs = costs.take(order)
    pairs = np.where(costs < np.inf, pairs.take(order), 0)
    return Shortlist(np.stack(np.divmod(pairs, np.int32(width)), axis=-1), costs)
