"""Exact pair search for max-VQ (Peharz & Pernkopf 2012, eqs. 1 to 3), by branch and bound.

In each bin the louder codeword w alone explains the frame x, at a cost ½(x − w)²/v + ½ ln v. So a pair costs

    Σ (costs of aᵢ in the bins where aᵢ ≥ bⱼ) + Σ (costs of bⱼ in the other bins) − ln πᵢ − ln πⱼ

A partner can only make a bin louder, so each codeword alone gives a lower bound on every bin's cost. Pairs
are summed a chunk of 16 bins at a time, and dropped once the sum plus the bound on the rest is too high for
the shortlist. The 16 lanes of a SIMD vector are 16 similar codewords of the second codebook.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.simd import LANES, aligned, padded
from sepcore.models.vq import max_kernels
from sepcore.models.vq.candidates import empty_candidates, to_shortlist
from sepcore.models.vq.shortlist import FixedSource, SearchCodebook, Shortlist


class PairTables(NamedTuple):
    """Both codebooks as the kernel reads them, for any frames. `grouped` is the second's order."""

    a: np.ndarray
    b: np.ndarray
    grouped: np.ndarray
    typical: np.ndarray


def pair_tables(first: SearchCodebook, second: SearchCodebook) -> PairTables:
    grouped = _group_similar(second.codewords, np.arange(len(second.codewords)))
    a = padded(padded(first.codewords).reshape(len(first.codewords), -1, LANES).swapaxes(0, 1))
    b = padded(padded(second.codewords[grouped]).T)
    b = padded(b.reshape(len(b), -1, LANES).swapaxes(0, 1))
    return PairTables(a, b, grouped, np.maximum(first.codewords.mean(axis=0), second.codewords.mean(axis=0)))


def search_pair(
    frames: np.ndarray,
    first: SearchCodebook,
    second: SearchCodebook,
    fixed: Sequence[FixedSource] = (),
    *,
    n_best: int = 1,
    tables: PairTables | None = None,
) -> Shortlist:
    """Find the cheapest pairs for log magnitudes (frames, bins), given the fixed sources' codewords."""
    return counted_search(frames, first, second, fixed, n_best, tables)[0]


def counted_search(
    frames: np.ndarray,
    first: SearchCodebook,
    second: SearchCodebook,
    fixed: Sequence[FixedSource],
    n_best: int,
    tables: PairTables | None = None,
) -> tuple[Shortlist, int]:
    """Do `search_pair`, and also count the bins of pairs that the bounds did not spare."""
    # A fixed codeword takes over the bins in which it is louder than both of the pair.
    floor, floor_costs = np.full_like(frames, -np.inf), np.zeros_like(frames)
    for codebook, chosen in fixed:
        codewords = codebook.codewords[chosen]
        bin_costs = 0.5 * ((frames - codewords) ** 2 / codebook.variances + np.log(codebook.variances))
        floor_costs = np.where(codewords > floor, bin_costs, floor_costs)
        floor = np.maximum(floor, codewords)
    observed = padded(np.stack([frames, floor, floor_costs], axis=1))
    # ½/v and ½ ln v of each codebook; zeros in the padding, which therefore costs nothing.
    variances = np.stack([first.variances, second.variances])
    weights = padded(0.5 * np.concatenate([1 / variances, np.log(variances)]))

    tied_variances = bool((variances[0] == [variances[1], *(each.variances for each, _ in fixed)]).all())

    a, b, grouped, typical = tables or pair_tables(first, second)
    prior_costs = padded(first.prior_costs), padded(second.prior_costs[grouped], np.inf)
    constant = sum(codebook.prior_costs[chosen, None] for codebook, chosen in fixed)
    if tied_variances:
        constant, weights[2:] = constant + weights[2].sum(), 0
        observed[:, 2] = np.sqrt(weights[0])

    # The bounds cannot catch a pair that is too quiet, so the chunks where the frame is loudest go first.
    shortfall = padded(np.maximum(frames - typical, 0) ** 2) * weights[0]
    orders = (-shortfall.reshape(len(frames), -1, LANES).sum(axis=-1)).argsort(axis=1)
    costs, pairs = empty_candidates(len(frames), n_best)

    def search(start: int, stop: int) -> int:
        span, (chunks, rows, _) = slice(start, stop), a.shape
        shapes = a.shape, (chunks + 1, rows), (1, *b.shape[1:]), (chunks + 1, LANES), (rows, LANES)
        scratch = *map(aligned, shapes), np.empty(rows, np.uint32)
        candidates = costs[span], pairs[span], n_best
        return max_kernels.search(
            observed[span], orders[span], weights, tied_variances, a, b, *prior_costs, *scratch, *candidates
        )

    steps = sum(in_parallel(search, len(frames), grain=4))
    shortlist = to_shortlist(costs, pairs, n_best, len(b) * LANES)
    shortlist.indices[..., 1] = grouped[shortlist.indices[..., 1]]
    shortlist.costs[:] += constant
    return shortlist, steps * LANES * LANES


def _group_similar(codewords: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Order `rows` so that each 16 are similar, by halving them along their principal component."""
    if len(rows) <= LANES:
        return rows
    centred = codewords[rows] - codewords[rows].mean(axis=0)
    projection = centred.sum(axis=1)
    for _ in range(2):  # power iteration
        projection = centred @ (projection / (np.abs(projection).max() + np.float32(1e-30)) @ centred)
    rows, half = rows[projection.argsort()], -(-len(rows) // (2 * LANES)) * LANES
    return np.concatenate([_group_similar(codewords, rows[:half]), _group_similar(codewords, rows[half:])])
