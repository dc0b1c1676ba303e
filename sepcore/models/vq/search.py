"""Searching any number of codebooks: exactly for two, and by block coordinate descent over pairs for more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from types import ModuleType

import numpy as np

from sepcore.models.vq import linear_search, max_search
from sepcore.models.vq.shortlist import FixedSource, SearchCodebook, Shortlist
from sepcore.sources.source import Domain

_PAIR_SEARCH: dict[Domain, ModuleType] = {"linear": linear_search, "log": max_search}
_MAX_SWEEPS = 4
_TIE_BREAK = 2e-6  # just above float32's resolution of a log magnitude


def search(
    frames: np.ndarray, codebooks: Sequence[SearchCodebook], domain: Domain, *, n_best: int = 1
) -> Shortlist:
    """Find the cheapest combinations of one codeword from each codebook, for `frames` (frames, bins)."""
    return searcher(codebooks, domain, n_best)(frames)


def searcher(
    codebooks: Sequence[SearchCodebook], domain: Domain, n_best: int
) -> Callable[[np.ndarray], Shortlist]:
    """Return `search` for any frames, with the work that they share done once."""
    if len(codebooks) > 2:
        return partial(_search_by_pairs, codebooks, domain, n_best)
    method = _PAIR_SEARCH[domain]
    search_pair = partial(method.search_pair, n_best=n_best, tables=method.pair_tables(*codebooks))
    return lambda frames: _break_ties(search_pair(frames, *codebooks), codebooks)


def _search_by_pairs(
    codebooks: Sequence[SearchCodebook], domain: Domain, n_best: int, frames: np.ndarray
) -> Shortlist:
    search_pair = _PAIR_SEARCH[domain].search_pair
    unshifted = codebooks
    if domain == "log":
        # A tie in a bin goes to the earlier source, whichever pair is being searched.
        codebooks = [
            replace(codebook, codewords=codebook.codewords - n * _TIE_BREAK)
            for n, codebook in enumerate(codebooks)
        ]
    pairs = list(combinations(range(len(codebooks)), 2))
    chosen = np.zeros((len(frames), len(codebooks)), np.int32)
    # Until a source has been searched, its average stands in for it.
    current = [_average(codebook) for codebook in codebooks]
    shortlists = [
        Shortlist(
            np.zeros((len(frames), n_best, len(codebooks)), np.int32),
            np.full((len(frames), n_best), np.inf, np.float32),
        )
        for _ in pairs
    ]
    # A pair is searched again in a frame only after one of the other sources has changed there.
    stale = np.ones((len(pairs), len(frames)), bool)
    for step in range(_MAX_SWEEPS * len(pairs)):
        number = step % len(pairs)
        pair, rows = list(pairs[number]), np.flatnonzero(stale[number])
        if not len(rows):
            continue
        others = [source for source in range(len(codebooks)) if source not in pair]
        fixed: list[FixedSource] = [(current[source], chosen[rows, source]) for source in others]
        result = search_pair(frames[rows], codebooks[pair[0]], codebooks[pair[1]], fixed, n_best=n_best)
        result = _break_ties(result, [unshifted[source] for source in pair])
        stale[number] = False
        for side, source in enumerate(pair):
            is_first_search = current[source] is not codebooks[source]
            changed = (result.best[:, side] != chosen[rows, source]) | is_first_search
            stale[np.ix_([source not in other for other in pairs], rows[changed])] = True
            chosen[rows, source], current[source] = result.best[:, side], codebooks[source]
        combined = np.repeat(chosen[rows, None], n_best, axis=1)
        combined[..., pair] = result.indices
        shortlists[number].indices[rows], shortlists[number].costs[rows] = combined, result.costs
    merged = _merge(shortlists, [len(codebook.codewords) for codebook in codebooks], n_best)
    return _break_ties(merged, unshifted)


def _break_ties(shortlist: Shortlist, codebooks: Sequence[SearchCodebook]) -> Shortlist:
    """Swap sources with equal codebooks, in place, so that the earlier has the lower best codeword.

    The pairs (i, j) and (j, i) of such sources cost the same. Rounding would otherwise choose between them,
    and BLAS rounds differently with each number of threads.
    """
    for first, second in combinations(range(len(codebooks)), 2):
        if codebooks[first].equals(codebooks[second]):
            a, b = shortlist.indices[..., first], shortlist.indices[..., second]
            swapped = a[:, 0] > b[:, 0]
            a[swapped], b[swapped] = b[swapped], a[swapped]
    return shortlist


def _average(codebook: SearchCodebook) -> SearchCodebook:
    """Collapse a codebook to one Gaussian with the same mean and variance."""
    priors = np.exp(-codebook.prior_costs)
    priors /= priors.sum()
    mean = priors @ codebook.codewords
    return SearchCodebook(
        mean[None], codebook.variances + priors @ (codebook.codewords - mean) ** 2, np.zeros(1, np.float32)
    )


def _merge(shortlists: Sequence[Shortlist], sizes: Sequence[int], n_best: int) -> Shortlist:
    """Keep the cheapest distinct combinations of several shortlists."""
    indices = np.concatenate([each.indices for each in shortlists], axis=1)
    costs = np.concatenate([each.costs for each in shortlists], axis=1)
    numbers = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), sizes)
    order = np.lexsort((costs, numbers))
    numbers, costs = np.take_along_axis(numbers, order, 1), np.take_along_axis(costs, order, 1)
    costs[:, 1:][numbers[:, 1:] == numbers[:, :-1]] = np.inf
    kept = costs.argsort(axis=1)[:, :n_best]
    best = np.unravel_index(np.take_along_axis(numbers, kept, 1), sizes)
    return Shortlist(np.stack(best, axis=-1).astype(np.int32), np.take_along_axis(costs, kept, 1))
