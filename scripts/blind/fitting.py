"""Fitting the regression, and measuring it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, groupby

import numpy as np
import scipy.linalg
from scipy.stats import spearmanr

from scripts.blind.gathering import Stem
from sepcore.blind.calibration import RANGE_DB, Accuracy, Regression

# Chosen by cross-validation among the training mixtures.
_USUAL_ERROR_DB = 1.5
_OUTLIER_FACTOR = 2.5  # times the distance from the most isolated examples to those of other mixtures
_MAX_EXAMPLES = 4000  # which keeps the file under 300 kB


def fit(stems: Sequence[Stem], features: Sequence[str], ridge: float) -> Regression:
    """Fit a kernel ridge regression on these features, reweighted towards the least absolute error."""
    stems = stems[:_MAX_EXAMPLES]
    values = np.array([[stem.features[name] for name in features] for stem in stems])
    sdr = np.clip([stem.sdr for stem in stems], *RANGE_DB)
    mean, std = values.mean(axis=0), values.std(axis=0)
    std[std == 0] = 1
    # A feature counts for more in the distance if a plain linear fit leans on it.
    standard = (values - mean) / std
    slopes = np.linalg.solve(standard.T @ standard + 100 * np.eye(len(mean)), standard.T @ sdr)
    importance = np.sqrt((np.abs(slopes) + 0.1) / (np.abs(slopes) + 0.1).mean())

    regression = Regression(tuple(features), mean, std, importance, standard, sdr, np.inf)
    examples = regression.standardise([stem.features for stem in stems]).round().astype(np.int8)
    regression = replace(regression, examples=examples)
    kernel, distances = regression.kernel(examples)
    penalties = np.ones(len(sdr))
    for _ in range(3):
        weights = scipy.linalg.solve(kernel + np.diag(ridge * penalties), sdr, assume_a="pos")
        penalties = np.maximum(np.abs(kernel @ weights - sdr) / _USUAL_ERROR_DB, 0.5)

    trials = np.array([stem.trial for stem in stems])
    nearest = np.where(trials[:, None] == trials, np.inf, distances).min(axis=1)
    return replace(
        regression, weights=weights, max_distance=_OUTLIER_FACTOR * float(np.quantile(nearest, 0.995))
    )


def measure(stems: Sequence[Stem]) -> Accuracy:
    """Measure the errors of test stems that have estimates, given in their trials' order."""
    errors = [(stem.trial, stem.estimate - stem.sdr) for stem in stems if stem.estimate is not None]
    gaps = [
        abs(first - second)
        for _, together in groupby(errors, lambda pair: pair[0])
        for (_, first), (_, second) in combinations(together, 2)
    ]
    # Errors that differ by more than this are one in ten, and only half of those point the wrong way.
    return Accuracy(float(np.mean([abs(error) for _, error in errors])), float(np.quantile(gaps, 0.9)))


def rank_correlation(stems: Sequence[Stem]) -> float:
    return float(spearmanr([stem.estimate for stem in stems], [stem.sdr for stem in stems]).statistic)
