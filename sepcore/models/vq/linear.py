"""Exact pair search for linear-VQ (Peharz & Pernkopf, eq. 3 and 4).

With everything divided by the standard deviation, the pair (i, j) costs

    ½|x|² + (½|aᵢ|² − x·aᵢ − ln πᵢ) + (½|bⱼ|² − x·bⱼ − ln πⱼ) + aᵢ·bⱼ

The last term is the same in every frame. That leaves three matrix products, and K² sums a frame.
"""

from collections.abc import Sequence

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore._numerics.simd import LANES, load, lowest, minimum, padded, splat
from sepcore.models.vq.shortlist import AdaptedCodebook, Held, Shortlist, empty_heaps, from_heaps, offer

_PAIRS_A_THREAD = 2_000_000  # less is done sooner than a thread wakes


def search_pair(
    frames: np.ndarray,
    first: AdaptedCodebook,
    second: AdaptedCodebook,
    held: Sequence[Held] = (),
    *,
    places: int = 1,
) -> Shortlist:
    """The cheapest pairs for each magnitude frame of (frames, bins), on top of the held codewords."""
    variances = first.variances + second.variances + sum(book.variances for book, _ in held)
    scale = 1 / np.sqrt(variances)
    x = (frames - sum(book.codewords[chosen] for book, chosen in held)) * scale
    a, b = first.codewords * scale, second.codewords * scale

    def half_norms(rows: np.ndarray) -> np.ndarray:
        return np.float32(0.5) * np.vecdot(rows, rows)

    first_costs = half_norms(a) + first.prior_costs - x @ a.T
    second_costs = padded(half_norms(b) + second.prior_costs - x @ b.T, np.inf, multiple=2 * LANES)
    cross_costs = padded(a @ b.T, multiple=2 * LANES)
    costs, pairs = empty_heaps(len(x), places)

    def search(start: int, stop: int) -> None:
        span = slice(start, stop)
        _cheapest(first_costs[span], second_costs[span], cross_costs, costs[span], pairs[span])

    in_parallel(search, len(x), grain=-(-_PAIRS_A_THREAD // cross_costs.size))
    shared = half_norms(x) - np.log(scale).sum() + sum(book.prior_costs[chosen] for book, chosen in held)
    return from_heaps(costs + shared[:, None], pairs, cross_costs.shape[1])


@kernel
def _cheapest(
    first: np.ndarray, second: np.ndarray, cross: np.ndarray, costs: np.ndarray, pairs: np.ndarray
) -> None:
    rows, width = cross.shape
    row_least = np.empty(rows, np.float32)
    for frame in range(len(first)):
        best_row = 0
        for i in range(rows):
            even = odd = splat(np.inf)
            for j in range(0, width, 2 * LANES):
                even = minimum(even, load(second, (frame, j)) + load(cross, (i, j)))
                odd = minimum(odd, load(second, (frame, j + LANES)) + load(cross, (i, j + LANES)))
            row_least[i] = first[frame, i] + lowest(minimum(even, odd))
            if row_least[i] < row_least[best_row]:
                best_row = i

        # Rows are revisited cheapest first, until none can hold a pair that belongs on the list.
        while row_least[best_row] < costs[frame, 0]:
            i = best_row
            for start in range(0, width, LANES):
                least = lowest(load(second, (frame, start)) + load(cross, (i, start)))
                if first[frame, i] + least < costs[frame, 0]:
                    for j in range(start, start + LANES):
                        cost = first[frame, i] + (second[frame, j] + cross[i, j])
                        if cost < costs[frame, 0]:
                            offer(costs, pairs, frame, cost, i * width + j)
            row_least[i] = np.inf
            for other in range(rows):
                if row_least[other] < row_least[best_row]:
                    best_row = other
