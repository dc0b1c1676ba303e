"""Exact pair search for linear-VQ (Peharz & Pernkopf, eq. 3 and 4).

With everything divided by the standard deviation, the pair (i, j) costs

    ½|x|² + (½|aᵢ|² − x·aᵢ − ln πᵢ) + (½|bⱼ|² − x·bⱼ − ln πⱼ) + aᵢ·bⱼ

The last term is the same in every frame. That leaves three matrix products, and K² sums a frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore._numerics.intrinsics import less_bits, load, minimum, splat, store
from sepcore._numerics.simd import LANES, aligned, padded
from sepcore.models.vq.candidates import empty_candidates, offer, shortlist_of, thin
from sepcore.models.vq.shortlist import AdaptedCodebook, Held, Shortlist

_PAIRS_A_THREAD = 2_000_000  # less is done sooner than a thread wakes


class Products(NamedTuple):
    """The terms of the cost. Both books and the frames are padded to whole vectors.

    Attributes:
        norms: ½|codeword|² of each book, (size,).
        priors: −ln π, infinite in the padding.
        matches: codeword·x, (size, frames).
        cross: aᵢ·bⱼ.
        shared: What all pairs pay, (frames,), without padding.
    """

    norms: list[np.ndarray]
    priors: list[np.ndarray]
    matches: list[np.ndarray]
    cross: np.ndarray
    shared: np.ndarray

    def own_costs(self, book: int, gain: float = 1.0) -> np.ndarray:
        """(size, frames), for the book's codewords times `gain`."""
        return (gain * gain * self.norms[book] + self.priors[book])[:, None] - gain * self.matches[book]

    def least_total(self, first_gain: float, second_gain: float) -> float:
        """The best pairs' costs, summed over the frames, with each book's codewords times a gain."""
        first, second = self.own_costs(0, first_gain), self.own_costs(1, second_gain)
        first += _least_with_partner(second, first_gain * second_gain * self.cross)
        return float((first.min(axis=0)[: len(self.shared)] + self.shared).sum())


def products_of(
    frames: np.ndarray, first: AdaptedCodebook, second: AdaptedCodebook, held: Sequence[Held] = ()
) -> Products:
    variances = first.variances + second.variances + sum(book.variances for book, _ in held)
    scale = 1 / np.sqrt(variances)

    def scaled(rows: np.ndarray) -> np.ndarray:
        result = np.zeros((-(-len(rows) // LANES) * LANES, len(scale)), np.float32)
        np.multiply(rows, scale, out=result[: len(rows)])
        return result

    if held:
        frames = frames - sum(book.codewords[chosen] for book, chosen in held)
    x, a, b = scaled(frames), scaled(first.codewords), scaled(second.codewords)
    shared, *norms = (np.float32(0.5) * np.vecdot(rows, rows) for rows in (x[: len(frames)], a, b))
    shared += sum(book.prior_costs[chosen] for book, chosen in held) - np.log(scale).sum()
    priors = [padded(book.prior_costs, np.inf) for book in (first, second)]
    cross = np.matmul(a, b.T, out=aligned((len(a), len(b))))
    return Products(norms, priors, [a @ x.T, b @ x.T], cross, shared)


def search_pair(
    frames: np.ndarray,
    first: AdaptedCodebook,
    second: AdaptedCodebook,
    held: Sequence[Held] = (),
    *,
    places: int = 1,
) -> Shortlist:
    """The cheapest pairs for each magnitude frame of (frames, bins), on top of the held codewords."""
    products, count = products_of(frames, first, second, held), len(frames)
    cross, first_costs, second_costs = products.cross, products.own_costs(0), products.own_costs(1)
    row_least = _least_with_partner(second_costs, cross)
    row_least += first_costs
    row_least, first_costs, second_costs = (
        padded(each.T[:count]) for each in (row_least, first_costs, second_costs)
    )
    orders = row_least.argmin(axis=1)[:, None] if places == 1 else row_least.argsort(axis=1)
    costs, pairs = empty_candidates(count, places)

    def search(start: int, stop: int) -> None:
        arrays = row_least, orders, first_costs, second_costs, costs, pairs
        _revisit(*(each[start:stop] for each in arrays), cross, aligned((1, LANES)), places)

    in_parallel(search, count, grain=-(-_PAIRS_A_THREAD // cross.size))
    found = shortlist_of(costs, pairs, places, cross.shape[1])
    found.costs[:] += products.shared[:, None]
    return found


def _least_with_partner(second: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """(first size, frames): the least of second[j, frame] + cross[i, j] over j."""
    batches = padded(second.reshape(len(second), -1, LANES).swapaxes(0, 1))
    least = np.empty((len(cross), second.shape[1]), np.float32)
    grain = -(-_PAIRS_A_THREAD // (LANES * cross.size))
    in_parallel(
        lambda start, stop: _row_minima(batches, cross, least, start, stop), len(batches), grain=grain
    )
    return least


@kernel
def _row_minima(batches: np.ndarray, cross: np.ndarray, least: np.ndarray, start: int, stop: int) -> None:
    """The lanes are 16 frames. Four rows at a time share each load, and keep the adders busy."""
    rows, width = cross.shape
    for batch in range(start, stop):
        for i in range(0, rows, 4):
            p = q = r = s = splat(np.inf)
            for j in range(width):
                second = load(batches, (batch, 0, j * LANES))
                p, q = minimum(p, second + cross[i, j]), minimum(q, second + cross[i + 1, j])
                r, s = minimum(r, second + cross[i + 2, j]), minimum(s, second + cross[i + 3, j])
            store(least, (i, batch * LANES), p)
            store(least, (i + 1, batch * LANES), q)
            store(least, (i + 2, batch * LANES), r)
            store(least, (i + 3, batch * LANES), s)


@kernel
def _revisit(
    row_least: np.ndarray, orders: np.ndarray, first: np.ndarray, second: np.ndarray,
    all_costs: np.ndarray, all_pairs: np.ndarray, cross: np.ndarray, lanes: np.ndarray, places: int,
) -> None:  # fmt: skip
    """Go through each frame's rows, cheapest first, until none can hold a pair that belongs on the list."""
    width = cross.shape[1]
    for t in range(len(first)):
        costs, pairs, count, limit = all_costs[t], all_pairs[t], np.int64(0), np.float32(np.inf)
        for place in range(orders.shape[1]):
            i = orders[t, place]
            if not row_least[t, i] < limit:
                break
            for j in range(0, width, LANES):
                sums = (load(second, (t, j)) + load(cross, (i, j))) + first[t, i]
                if less_bits(sums, limit):
                    store(lanes, (0, 0), sums)
                    count = offer(costs, pairs, count, limit, lanes, np.int64(0), i * width + j)
                    if count > 2 * places:
                        count, limit = thin(costs, pairs, count, places)
        if count > places:
            thin(costs, pairs, count, places)
