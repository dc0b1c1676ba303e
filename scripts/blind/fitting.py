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
_REACH = 2.5  # times the distance from the loneliest examples to those of other mixtures
_MOST_EXAMPLES = 4000  # which keeps the file under 300 kB


def fit(stems: Sequence[Stem], cues: Sequence[str], ridge: float) -> Regression:
    """Kernel ridge regression on these cues, reweighted towards the least absolute error."""
    stems = stems[:_MOST_EXAMPLES]
    values = np.array([[stem.cues[name] for name in cues] for stem in stems])
    sdr = np.clip([stem.sdr for stem in stems], *RANGE_DB)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    spread[spread == 0] = 1
    # A cue counts for more in the distance if a plain linear fit leans on it.
    standard = (values - centre) / spread
    slopes = np.linalg.solve(standard.T @ standard + 100 * np.eye(len(centre)), standard.T @ sdr)
    importance = np.sqrt((np.abs(slopes) + 0.1) / (np.abs(slopes) + 0.1).mean())

    regression = Regression(tuple(cues), centre, spread, importance, standard, sdr, np.inf)
    examples = regression.coded([stem.cues for stem in stems]).round().astype(np.int8)
    regression = replace(regression, examples=examples)
    likeness, distances = regression.compare(examples)
    doubt = np.ones(len(sdr))
    for _ in range(3):
        weights = scipy.linalg.solve(likeness + np.diag(ridge * doubt), sdr, assume_a="pos")
        doubt = np.maximum(np.abs(likeness @ weights - sdr) / _USUAL_ERROR_DB, 0.5)

    trials = np.array([stem.trial for stem in stems])
    nearest = np.where(trials[:, None] == trials, np.inf, distances).min(axis=1)
    return replace(regression, weights=weights, reach=_REACH * float(np.quantile(nearest, 0.995)))


def measure(estimated: Sequence[tuple[Stem, float]]) -> Accuracy:
    """Of test stems, in their trials' order, and their estimates."""
    true, found = np.array([(stem.sdr, estimate) for stem, estimate in estimated]).T
    gaps = [
        abs((first - one.sdr) - (second - other.sdr))
        for _, together in groupby(estimated, lambda pair: pair[0].trial)
        for (one, first), (other, second) in combinations(together, 2)
    ]
    # Errors that differ by more than this are one in ten, and only half of those point the wrong way.
    margin = np.quantile(gaps, 0.9)
    return Accuracy(
        float(np.abs(found - true).mean()), float(spearmanr(found, true).statistic), float(margin)
    )
