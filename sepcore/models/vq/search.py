"""Searching any number of books: exactly for two, by exact searches of one pair at a time for more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from sepcore.models.vq import linear, maximum
from sepcore.models.vq.shortlist import AdaptedCodebook, Held, Shortlist
from sepcore.sources.source import Domain

_PAIR_SEARCH: dict[Domain, Callable[..., Shortlist]] = {
    "linear": linear.search_pair,
    "log": maximum.search_pair,
}
_MAX_SWEEPS = 4
_TIE_BREAK = 2e-6  # just above float32's resolution of a log magnitude


def search(
    frames: np.ndarray, books: Sequence[AdaptedCodebook], domain: Domain, *, places: int = 1
) -> Shortlist:
    """The cheapest combinations, one codeword from each of two or more books, for (frames, bins)."""
    search_pair = _PAIR_SEARCH[domain]
    if len(books) == 2:
        return search_pair(frames, *books, places=places)

    if domain == "log":
        # A tie in a bin goes to the earlier source, whichever pair is being searched.
        books = [replace(book, codewords=book.codewords - n * _TIE_BREAK) for n, book in enumerate(books)]
    pairs = list(combinations(range(len(books)), 2))
    chosen = np.zeros((len(frames), len(books)), np.int32)
    # Until a source has been searched, its average stands in for it.
    current = [_average(book) for book in books]
    found = [
        Shortlist(
            np.zeros((len(frames), places, len(books)), np.int32),
            np.full((len(frames), places), np.inf, np.float32),
        )
        for _ in pairs
    ]
    # A pair is searched again in a frame only after one of the other sources has changed there.
    stale = np.ones((len(pairs), len(frames)), bool)
    for turn in range(_MAX_SWEEPS * len(pairs)):
        number = turn % len(pairs)
        pair, rows = list(pairs[number]), np.flatnonzero(stale[number])
        if not len(rows):
            continue
        others = [source for source in range(len(books)) if source not in pair]
        held: list[Held] = [(current[source], chosen[rows, source]) for source in others]
        result = search_pair(frames[rows], books[pair[0]], books[pair[1]], held, places=places)
        stale[number] = False
        for side, source in enumerate(pair):
            changed = (result.best[:, side] != chosen[rows, source]) | (current[source] is not books[source])
            stale[np.ix_([source not in other for other in pairs], rows[changed])] = True
            chosen[rows, source], current[source] = result.best[:, side], books[source]
        combined = np.repeat(chosen[rows, None], places, axis=1)
        combined[..., pair] = result.indices
        found[number].indices[rows], found[number].costs[rows] = combined, result.costs
    return _merge(found, [len(book.codewords) for book in books], places)


def _average(book: AdaptedCodebook) -> AdaptedCodebook:
    priors = np.exp(-book.prior_costs)
    priors /= priors.sum()
    mean = priors @ book.codewords
    return AdaptedCodebook(
        mean[None], book.variances + priors @ (book.codewords - mean) ** 2, np.zeros(1, np.float32)
    )


def _merge(lists: Sequence[Shortlist], sizes: Sequence[int], places: int) -> Shortlist:
    """The cheapest distinct combinations of all the lists."""
    indices = np.concatenate([each.indices for each in lists], axis=1)
    costs = np.concatenate([each.costs for each in lists], axis=1)
    numbers = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), sizes)
    order = np.lexsort((costs, numbers))
    numbers, costs = np.take_along_axis(numbers, order, 1), np.take_along_axis(costs, order, 1)
    costs[:, 1:][numbers[:, 1:] == numbers[:, :-1]] = np.inf
    kept = costs.argsort(axis=1)[:, :places]
    best = np.unravel_index(np.take_along_axis(numbers, kept, 1), sizes)
    return Shortlist(np.stack(best, axis=-1).astype(np.int32), np.take_along_axis(costs, kept, 1))
