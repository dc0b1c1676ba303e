"""Exhaustive search over codewords: the baseline for the fast searches' speed and ranks."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from sepcore.models.vq.shortlist import AdaptedCodebook
from sepcore.sources.source import Domain


def all_costs(frame: np.ndarray, books: Sequence[AdaptedCodebook], domain: Domain) -> np.ndarray:
    """−ln posterior of every combination, with an axis for each book; vectorised over the last book."""
    *outer, last = books
    costs = np.empty([len(book.codewords) for book in books], frame.dtype)
    for indices in product(*(range(len(book.codewords)) for book in outer)):
        mean, variance = last.codewords, last.variances
        prior_cost = last.prior_costs
        for book, index in reversed(list(zip(outer, indices, strict=True))):
            codeword = book.codewords[index]
            if domain == "linear":
                mean, variance = mean + codeword, variance + book.variances
            else:
                variance = np.where(codeword >= mean, book.variances, variance)
                mean = np.maximum(codeword, mean)
            prior_cost = prior_cost + book.prior_costs[index]
        costs[indices] = (
            0.5 * (((frame - mean) ** 2 / variance).sum(-1) + np.log(variance).sum(-1)) + prior_cost
        )
    return costs
