"""Telling a recording's people apart, with models of their voices that are fitted to that recording.

Short spans are first sorted into too many groups. Then, in turn, a hidden Markov model gives every step to a
group, and the two most alike are joined, until as many are left as there are people. The constants were
chosen on conversations of the validation speakers.
"""

from dataclasses import dataclass

import numpy as np

from sepcore.models.talk.listening import Heard

MAX_PEOPLE = 6

# In steps of 64 ms.
_SPAN, _SPAN_HOP = 20, 6
_FOLD_LENGTH, _FOLDS = 32, 6
_STRETCH, _STRETCH_MARGIN = 384, 48

_MOST_SPANS = 1500
_SPARE_GROUPS = 2
_LEAST_SECONDS = 1.0  # of clear speech, for someone to count as a person unasked
_FIXED_WEIGHT = 3.0
_SHARPNESS = 5.0  # of a step's likeness to a voice, as log odds
_SWITCH_IN_SPEECH, _SWITCH_ELSEWHERE = 0.015, 0.15
_CHANCE_DISTANCE = 0.25  # that one second of a voice lies from the whole of it
_SIZE_EXPONENT = 0.3
_DISTINCT, _DISTINCT_IF_BRIEF = 0.26, 1.4  # see `_needed_distance`
_NEARLY = 0.75  # of the needed distance
_NEARLY_SECONDS = 8
_FITTED_SHARPNESS, _SHRINKAGE, _SUREST = 0.45, 0.2, 3.0


@dataclass(frozen=True, eq=False)
class People:
    """The voices that were found. Those with fixed turns come first.

    Attributes:
        odds: (steps, people), the chance that each is the one who speaks.
        alike: (people, people), whether two would have been counted as one.
        maybe_more: Whether the people were counted, and one of them was nearly counted as two.
    """

    odds: np.ndarray
    alike: np.ndarray
    maybe_more: bool = False


def find_people(heard: Heard, count: int | None, fixed: np.ndarray) -> People | None:
    """`fixed` (steps, named people) marks the known turns. None if too little is heard of anyone alone."""
    named = fixed.shape[1]
    alone = fixed.sum(axis=1) == 1
    weights = heard.speech * np.where(
        fixed.any(axis=1), _FIXED_WEIGHT * alone, (1 - heard.unusual_overlap) ** 1.5
    )
    prints = heard.prints / np.float32(
        np.linalg.norm(heard.prints, axis=1) @ weights / (weights.sum() + 1e-9) + 1e-9
    )
    weighted = prints * weights[:, None].astype(np.float32)
    groups = _first_groups(weighted, weights, (count or MAX_PEOPLE) + _SPARE_GROUPS)
    if named + len(groups) < (count or 1):
        return None
    switching = np.where(
        (heard.speech > 0.5) & (heard.unusual_overlap < 0.5), _SWITCH_IN_SPEECH, _SWITCH_ELSEWHERE
    )

    def odds_from(scores: np.ndarray) -> np.ndarray:
        scores[fixed.any(axis=1)] = -30
        scores[:, :named][fixed] = 0
        return smooth(scores, switching)

    sums = np.concatenate([fixed.T @ weighted, groups])
    maybe_more = False
    while True:
        for _ in range(2):
            odds = odds_from(_SHARPNESS * np.minimum(weights, 1)[:, None] * (prints @ _unit(sums).T))
            sums = odds.T @ weighted
        seconds = weights @ odds * heard.step
        distances = _distances(sums, seconds)
        pair = _most_alike(distances, seconds, named, count)
        if pair is None:
            break
        nearly_two = distances[pair] > _NEARLY * _needed_distance(*seconds[list(pair)])
        maybe_more = bool(not count and nearly_two and seconds[list(pair)].min() > _NEARLY_SECONDS)
        sums[pair[0]] += sums[pair[1]]
        sums = np.delete(sums, pair[1], axis=0)

    alike = distances < _needed_distance(seconds[:, None], seconds)
    for _ in range(2 if len(sums) > 1 else 0):
        odds = odds_from(_fitted_scores(np.hstack([prints, heard.cepstra]), odds, weights))
    return People(odds, alike, maybe_more)


def _first_groups(weighted: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The summed prints of up to `count` groups of like spans."""
    from scipy.cluster.hierarchy import fcluster, ward

    starts = np.arange(0, max(1, len(weights) - _SPAN + 1), _SPAN_HOP)
    starts = starts[[weights[start : start + _SPAN].sum() > _SPAN / 3 for start in starts]]
    spans = [
        weighted[start : start + _SPAN].sum(axis=0) for start in starts[:: len(starts) // _MOST_SPANS + 1]
    ]
    units = _unit(np.reshape(spans, (-1, weighted.shape[1])))
    if len(units) < 2:
        return units
    labels = fcluster(ward(units), count, "maxclust")
    return np.stack([units[labels == label].sum(axis=0) for label in np.unique(labels)])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _distances(sums: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Cosine distances, less what so little speech would show by chance."""
    sureness = np.sqrt(1 + _CHANCE_DISTANCE * 2 / (seconds + 0.1))
    distances = 1 - _unit(sums) @ _unit(sums).T * np.outer(sureness, sureness)
    np.fill_diagonal(distances, np.inf)
    return distances


def _needed_distance(first_seconds: np.ndarray, second_seconds: np.ndarray) -> np.ndarray:
    """From which two groups are two people. A brief group may be one person in another mood."""
    return _DISTINCT + _DISTINCT_IF_BRIEF / (np.minimum(first_seconds, second_seconds) + 1)


def _most_alike(
    distances: np.ndarray, seconds: np.ndarray, named: int, count: int | None
) -> tuple[int, int] | None:
    """The groups to join next, or None if none should be. Two named people never are."""
    if len(seconds) <= (count or max(1, named)):
        return None
    first, second = (
        each[np.triu_indices(len(seconds), 1)[1] >= named] for each in np.triu_indices(len(seconds), 1)
    )
    apart = distances[first, second]
    # A small group is cheap to join, as it is often a laugh or a cough.
    costs = (apart + 0.3) * (
        1 / (1 / (seconds[first] + 0.01) + 1 / (seconds[second] + 0.01))
    ) ** _SIZE_EXPONENT
    if count is None and len(seconds) <= MAX_PEOPLE:
        brief = seconds < max(_LEAST_SECONDS, 0.02 * seconds.sum())
        brief[:named] = False
        costs[
            (apart > _needed_distance(seconds[first], seconds[second])) & ~brief[first] & ~brief[second]
        ] = np.inf
    best = costs.argmin()
    return (int(first[best]), int(second[best])) if np.isfinite(costs[best]) else None


def _fitted_scores(features: np.ndarray, odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Log likelihoods under Gaussians that share one covariance, which stresses how these voices differ.

    Each step is scored by means that leave its own fold out, or a mistake would confirm itself.
    """
    features = features - (weights @ features / weights.sum()).astype(np.float32)
    features /= np.sqrt(weights @ features**2 / weights.sum() + 1e-12).astype(np.float32)
    shares = (odds * weights[:, None]).astype(np.float32)
    sums, totals = shares.T @ features, shares.sum(axis=0)[:, None]
    spread = (features.T * weights.astype(np.float32)) @ features - sums.T @ (sums / (totals + 1e-6))
    precision = np.linalg.inv(spread / weights.sum() + _SHRINKAGE * np.eye(len(spread)))
    scores = np.empty(odds.shape)
    folds = np.arange(len(odds)) // _FOLD_LENGTH % _FOLDS
    for own in (folds == fold for fold in range(_FOLDS)):
        # A little of the fold stays, for someone who speaks nowhere else.
        means = (sums - 0.9 * shares[own].T @ features[own]) / (
            totals - 0.9 * shares[own].sum(axis=0)[:, None] + 1e-6
        )
        directions = means @ precision
        scores[own] = features[own] @ directions.T - np.vecdot(means, directions) / 2
    scores = _FITTED_SHARPNESS * (scores - scores.max(axis=1, keepdims=True))
    return np.maximum(scores, -_SUREST) * np.minimum(weights, 1)[:, None]


def smooth(scores: np.ndarray, switching: np.ndarray) -> np.ndarray:
    """Posteriors (steps, states) of a chain that, at each step, draws its state anew with this chance.

    Forward-backward runs on overlapping stretches side by side, as the chain soon forgets.
    """
    steps, states = scores.shape
    index = np.arange(-_STRETCH_MARGIN, _STRETCH + _STRETCH_MARGIN)[:, None] + np.arange(0, steps, _STRETCH)
    inside = ((index >= 0) & (index < steps))[..., None]
    index = index.clip(0, steps - 1)
    likelihoods = np.where(inside, np.exp(scores - scores.max(axis=1, keepdims=True))[index], 1)
    chances = switching[index][..., None]

    def sweep(likelihoods: np.ndarray, chances: np.ndarray) -> np.ndarray:
        expected = np.full(likelihoods.shape, 1 / states)
        for step in range(1, len(expected)):
            belief = expected[step - 1] * likelihoods[step - 1]
            belief *= (1 - chances[step - 1]) / belief.sum(axis=1, keepdims=True)
            expected[step] = belief + chances[step - 1] / states
        return expected

    joint = sweep(likelihoods, chances[1:]) * likelihoods * sweep(likelihoods[::-1], chances[::-1])[::-1]
    odds = joint[_STRETCH_MARGIN:-_STRETCH_MARGIN].swapaxes(0, 1).reshape(-1, states)[:steps]
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
