"""Exhaustive search over codewords: the baseline for the fast searches' speed and ranks."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from sepcore.models.vq.shortlist import SearchCodebook
from sepcore.sources.source import Domain


def all_costs(frame: np.ndarray, codebooks: Sequence[SearchCodebook], domain: Domain) -> np.ndarray:
    """Compute −ln posterior of every combination, with an axis for each codebook."""
    *outer, last = codebooks
    costs = np.empty([len(codebook.codewords) for codebook in codebooks], frame.dtype)
    for indices in product(*(range(len(codebook.codewords)) for codebook in outer)):
        mean, variance = last.codewords, last.variances
        prior_cost = last.prior_costs
        for codebook, index in reversed(list(zip(outer, indices, strict=True))):
            codeword = codebook.codewords[index]
            if domain == "linear":
                mean, variance = mean + codeword, variance + codebook.variances
            else:
                variance = np.where(codeword >= mean, codebook.variances, variance)
                mean = np.maximum(codeword, mean)
            prior_cost = prior_cost + codebook.prior_costs[index]
        costs[indices] = (
            0.5 * (((frame - mean) ** 2 / variance).sum(-1) + np.log(variance).sum(-1)) + prior_cost
        )
    return costs
