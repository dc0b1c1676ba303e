"""Exact pair search for linear-VQ (Peharz & Pernkopf 2012, eqs. 3 and 4).

With everything divided by the standard deviation, the pair of codewords aᵢ and bⱼ in frame x costs

    ½|x|² + (½|aᵢ|² − x·aᵢ − ln πᵢ) + (½|bⱼ|² − x·bⱼ − ln πⱼ) + aᵢ·bⱼ

The last term is the same in every frame. That leaves three matrix products, and K² sums per frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore._numerics.intrinsics import less_bits, load, minimum, splat, store
from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.simd import LANES, aligned, padded
from sepcore.models.vq.candidates import append_cheaper, empty_candidates, prune, to_shortlist
from sepcore.models.vq.shortlist import FixedSource, SearchCodebook, Shortlist

_MIN_PAIRS_PER_THREAD = 40_000_000  # fewer are done sooner than a thread wakes and fetches the table


class PairTables(NamedTuple):
    """The terms of the cost that hold for any frames. Both codebooks are padded to whole SIMD vectors.

    Attributes:
        precisions: One over the variance, (bins,), by which every product is weighted.
        codewords: Those of each codebook, without padding.
        norms: ½|codeword|² of each codebook, (size,).
        prior_costs: −ln π of each codebook, (size,); infinite in the padding.
        cross: aᵢ·bⱼ, (first size, second size).
    """

    precisions: np.ndarray
    codewords: list[np.ndarray]
    norms: list[np.ndarray]
    prior_costs: list[np.ndarray]
    cross: np.ndarray


class CostTerms(NamedTuple):
    """The terms of the cost in some frames, which are padded as the codebooks are.

    Attributes:
        correlations: codeword·x of each codebook, (size, frames).
        constant: The cost that is the same for all pairs, (frames,), without padding.
    """

    tables: PairTables
    correlations: list[np.ndarray]
    constant: np.ndarray

    def unary_costs(self, source: int, gain: float = 1.0) -> np.ndarray:
        """Compute one source's bracket of the cost, (size, frames), with its codewords times `gain`."""
        same_in_all_frames = gain * gain * self.tables.norms[source] + self.tables.prior_costs[source]
        return same_in_all_frames[:, None] - gain * self.correlations[source]

    def total_cost(self, first_gain: float, second_gain: float) -> float:
        """Sum the best pair's cost over the frames, with each source's codewords times a gain."""
        first, second = self.unary_costs(0, first_gain), self.unary_costs(1, second_gain)
        first += _min_over_second(second, first_gain * second_gain * self.tables.cross)
        return float((first.min(axis=0)[: len(self.constant)] + self.constant).sum())


def pair_tables(
    first: SearchCodebook, second: SearchCodebook, fixed: Sequence[FixedSource] = ()
) -> PairTables:
    precisions = 1 / (first.variances + second.variances + sum(each.variances for each, _ in fixed))
    a, b = (np.ascontiguousarray(codebook.codewords) for codebook in (first, second))
    return PairTables(
        precisions,
        [a, b],
        [padded(_half_norms(rows, precisions)) for rows in (a, b)],
        [padded(codebook.prior_costs, np.inf) for codebook in (first, second)],
        _products(a, b, precisions),
    )


def cost_terms(frames: np.ndarray, tables: PairTables, fixed: Sequence[FixedSource] = ()) -> CostTerms:
    """Compute the terms for magnitudes (frames, bins), less the fixed sources' codewords."""
    x = np.ascontiguousarray(frames - sum(each.codewords[chosen] for each, chosen in fixed), np.float32)
    constant = _half_norms(x, tables.precisions) - np.log(tables.precisions).sum() / 2
    constant += sum(codebook.prior_costs[chosen] for codebook, chosen in fixed)
    return CostTerms(tables, [_products(rows, x, tables.precisions) for rows in tables.codewords], constant)


def search_pair(
    frames: np.ndarray,
    first: SearchCodebook,
    second: SearchCodebook,
    fixed: Sequence[FixedSource] = (),
    *,
    n_best: int = 1,
    tables: PairTables | None = None,
) -> Shortlist:
    """Find the cheapest pairs for magnitudes (frames, bins), given the fixed sources' codewords."""
    terms, count = cost_terms(frames, tables or pair_tables(first, second, fixed), fixed), len(frames)
    cross, first_costs, second_costs = terms.tables.cross, terms.unary_costs(0), terms.unary_costs(1)
    row_minima = _min_over_second(second_costs, cross)
    row_minima += first_costs
    row_minima, first_costs, second_costs = (
        padded(each.T[:count]) for each in (row_minima, first_costs, second_costs)
    )
    orders = row_minima.argmin(axis=1)[:, None] if n_best == 1 else row_minima.argsort(axis=1)
    costs, pairs = empty_candidates(count, n_best)

    def search(start: int, stop: int) -> None:
        arrays = row_minima, orders, first_costs, second_costs, costs, pairs
        _collect_best(*(each[start:stop] for each in arrays), cross, aligned((1, LANES)), n_best)

    in_parallel(search, count, grain=-(-_MIN_PAIRS_PER_THREAD // cross.size))
    shortlist = to_shortlist(costs, pairs, n_best, cross.shape[1])
    shortlist.costs[:] += terms.constant[:, None]
    return shortlist


@kernel
def _half_norms(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    norms = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        total = np.float32(0)
        for d in range(len(weights)):
            total += rows[i, d] * rows[i, d] * weights[d]
        norms[i] = total / 2
    return norms


def _products(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute rows @ (columns · weights).T, padded both ways. BLAS would need weighted, padded copies."""
    out = aligned((-(-len(rows) // LANES) * LANES, -(-len(columns) // LANES) * LANES))
    _product_kernel(rows, columns, weights, aligned((len(weights), LANES)), out)
    return out


@kernel
def _product_kernel(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, panel: np.ndarray, out: np.ndarray
) -> None:
    """Six rows at a time share each load of 16 columns, which is as many as AVX2 has registers for."""
    last = len(rows) - 1
    for first in range(0, out.shape[1], LANES):
        for lane in range(LANES):
            column = columns[min(first + lane, len(columns) - 1)]
            for d in range(len(weights)):
                panel[d, lane] = column[d] * weights[d]
        for i in range(0, len(rows), 6):
            a, b, c = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)]
            e, f, g = rows[min(i + 3, last)], rows[min(i + 4, last)], rows[min(i + 5, last)]
            p = q = r = s = t = u = splat(0)
            for d in range(len(weights)):
                lanes = load(panel, (0, d * LANES))
                p, q, r = p + lanes * a[d], q + lanes * b[d], r + lanes * c[d]
                s, t, u = s + lanes * e[d], t + lanes * f[d], u + lanes * g[d]
            for offset, sums in enumerate((p, q, r, s, t, u)):
                store(out, (min(i + offset, last), first), sums)
    out[len(rows) :] = 0


def _min_over_second(second: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """Minimise second[j, frame] + cross[i, j] over j, which gives (first size, frames)."""
    batches = padded(second.reshape(len(second), -1, LANES).swapaxes(0, 1))
    minima = np.empty((len(cross), second.shape[1]), np.float32)
    grain = -(-_MIN_PAIRS_PER_THREAD // (LANES * cross.size))
    in_parallel(
        lambda start, stop: _min_kernel(batches, cross, minima, start, stop), len(batches), grain=grain
    )
    return minima


@kernel
def _min_kernel(batches: np.ndarray, cross: np.ndarray, minima: np.ndarray, start: int, stop: int) -> None:
    """Do `_min_over_second` for 16 frames per vector. Four rows at a time share each load."""
    rows, width = cross.shape
    for batch in range(start, stop):
        for i in range(0, rows, 4):
            p = q = r = s = splat(np.inf)
            for j in range(width):
                second = load(batches, (batch, 0, j * LANES))
                p, q = minimum(p, second + cross[i, j]), minimum(q, second + cross[i + 1, j])
                r, s = minimum(r, second + cross[i + 2, j]), minimum(s, second + cross[i + 3, j])
            store(minima, (i, batch * LANES), p)
            store(minima, (i + 1, batch * LANES), q)
            store(minima, (i + 2, batch * LANES), r)
            store(minima, (i + 3, batch * LANES), s)


@kernel
def _collect_best(
    row_minima: np.ndarray, orders: np.ndarray, first: np.ndarray, second: np.ndarray,
    all_costs: np.ndarray, all_pairs: np.ndarray, cross: np.ndarray, lanes: np.ndarray, n_best: int,
) -> None:  # fmt: skip
    """Go through each frame's rows i, cheapest first, until none can hold one of the N best pairs."""
    width = cross.shape[1]
    for t in range(len(first)):
        costs, pairs, count, limit = all_costs[t], all_pairs[t], np.int64(0), np.float32(np.inf)
        for rank in range(orders.shape[1]):
            i = orders[t, rank]
            if not row_minima[t, i] < limit:
                break
            for j in range(0, width, LANES):
                sums = (load(second, (t, j)) + load(cross, (i, j))) + first[t, i]
                if less_bits(sums, limit):
                    store(lanes, (0, 0), sums)
                    count = append_cheaper(costs, pairs, count, limit, lanes, np.int64(0), i * width + j)
                    if count > 2 * n_best:
                        count, limit = prune(costs, pairs, count, n_best)
        if count > n_best:
            prune(costs, pairs, count, n_best)
