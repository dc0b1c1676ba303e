"""Clustering a recording's steps by speaker.

Short segments are first sorted into too many clusters. Then, in turn, a hidden Markov model assigns every
step to a cluster and the two most alike are merged, until one is left for each speaker. Last, a linear
discriminant is fitted to these very voices, and the steps are assigned again.
"""

from dataclasses import dataclass

import numpy as np

from sepcore.diarisation import tuning
from sepcore.diarisation.features import Features
from sepcore.diarisation.hmm import forward_backward
from sepcore.diarisation.request import MAX_SPEAKERS

_MOST_SEGMENTS = 1500  # Ward's method needs memory for every pair
_FOLD_LENGTH, _FOLDS = 32, 6
_IMPOSSIBLE = -30  # a log likelihood


@dataclass(frozen=True, eq=False)
class Clusters:
    """One cluster for each speaker. Those with fixed turns come first.

    Attributes:
        posteriors: (steps, speakers), the probability that each is the one who speaks.
        distinctness: (speakers, speakers), the log odds that two are different people.
        boldest_merge: The highest such odds of two clusters that were merged.
    """

    posteriors: np.ndarray
    distinctness: np.ndarray
    boldest_merge: float = -np.inf


def cluster_speakers(features: Features, count: int | None, fixed: np.ndarray) -> Clusters | None:
    """Find `count` speakers, or count them. Return None if there is too little speech by anyone alone.

    `fixed` (steps, named speakers) marks the turns that are known.
    """
    named, is_fixed, segmentation = fixed.shape[1], fixed.any(axis=1), features.segmentation
    weights = segmentation.speech * np.where(
        is_fixed, tuning.FIXED_TURN_WEIGHT * (fixed.sum(axis=1) == 1), (1 - segmentation.overlap) ** 1.5
    ).astype(np.float32)
    mid_turn = features.is_speech & (segmentation.overlap < 0.5)
    switching = np.where(mid_turn, tuning.SWITCH_IN_SPEECH, tuning.SWITCH_ELSEWHERE)
    steps = _Steps(features, weights)

    def assign(log_likelihoods: np.ndarray) -> np.ndarray:
        log_likelihoods *= np.minimum(weights, 1)[:, None]
        log_likelihoods[is_fixed] = _IMPOSSIBLE
        log_likelihoods[:, :named][fixed] = 0
        return forward_backward(log_likelihoods, switching)

    posteriors = np.hstack([fixed, steps.first_clusters((count or MAX_SPEAKERS) + tuning.SPARE_CLUSTERS)])
    if posteriors.shape[1] < (count or 1):
        return None
    boldest_merge = -np.inf
    while True:
        for _ in range(2):
            posteriors = assign(steps.similarities(posteriors))
        distinctness = steps.evidence(posteriors) @ tuning.EVIDENCE_WEIGHTS + tuning.EVIDENCE_BIAS
        if not (pair := _next_merge(distinctness, named, count)):
            break
        boldest_merge = max(boldest_merge, float(distinctness[pair]))
        posteriors[:, pair[0]] += posteriors[:, pair[1]]
        posteriors = np.delete(posteriors, pair[1], axis=1)

    for _ in range(2 if posteriors.shape[1] > 1 else 0):
        scores = _discriminant(np.hstack([steps.voices, features.cepstra]), posteriors, weights)
        scores += steps.nearness(posteriors) + segmentation.exclusions(posteriors * weights[:, None])
        posteriors = assign(scores)
    return Clusters(posteriors, distinctness, boldest_merge)


class _Steps:
    """Compares steps and clusters, by voice and by direction. A cluster is a column of `posteriors`."""

    def __init__(self, features: Features, weights: np.ndarray) -> None:
        self.segmentation, self.weights, self.step_seconds = (
            features.segmentation,
            weights,
            features.step_seconds,
        )
        mean_norm = np.linalg.norm(features.embeddings, axis=1) @ weights / (weights.sum() + 1e-9)
        self.voices, self.directions = features.embeddings / np.float32(mean_norm + 1e-9), features.directions
        # In a pause between words, the direction is that of the background.
        level = features.levels.sum(axis=1)
        self.audible = level / (
            level + tuning.FAINT_SPEECH * level @ weights / (weights.sum() + 1e-9) + 1e-30
        )

    def first_clusters(self, count: int) -> np.ndarray:
        """Cluster short segments of speech by Ward's method, into `count` clusters at most."""
        from scipy.cluster.hierarchy import fcluster, ward

        length = min(tuning.SEGMENT, len(self.weights))
        segments = np.arange(0, len(self.weights) - length + 1, tuning.SEGMENT_HOP)[:, None] + range(length)
        segments = segments[self.weights[segments].sum(axis=1) > tuning.SEGMENT / 3]
        segments = segments[:: len(segments) // _MOST_SEGMENTS + 1]
        weights = self.weights[segments][:, None]
        loud = weights * self.audible[segments][:, None]
        voices = _normalised((weights @ self.voices[segments])[:, 0])
        directions = (loud @ self.directions[segments])[:, 0] / (loud.sum(axis=2) + 1e-9)
        points = np.hstack([voices, tuning.DIRECTION_SCALE**0.5 * directions])
        labels = (
            fcluster(ward(points), count, "maxclust") - 1 if len(points) > 1 else np.zeros(len(points), int)
        )
        shares = np.zeros((len(self.weights), labels.max(initial=-1) + 1), np.float32)
        np.add.at(shares, (segments, labels[:, None]), 1)
        return shares / np.maximum(1, shares.sum(axis=1, keepdims=True))

    def similarities(self, posteriors: np.ndarray) -> np.ndarray:
        """Return log likelihoods (steps, clusters)."""
        return tuning.COSINE_SCALE * self.voices @ self._mean_voices(posteriors).T + self.nearness(posteriors)

    def nearness(self, posteriors: np.ndarray) -> np.ndarray:
        """Return the part of the log likelihoods that comes from direction. It is 0 for mono."""
        means = self._mean_directions(posteriors)
        closeness = self.directions @ means.T - np.vecdot(means, means) / 2
        return tuning.COSINE_SCALE * tuning.DIRECTION_SCALE * self.audible[:, None] * closeness

    def evidence(self, posteriors: np.ndarray) -> np.ndarray:
        """Return four signs that two clusters are different people, (clusters, clusters, 4).

        They are the distances of their voices and of their directions, whether the segmentation network
        tells them apart, and the smaller one's size, since a small cluster is often a laugh or a cough. The
        size is a share of the speech, so that the count does not grow with the length of a recording.
        """
        voices, directions = self._mean_voices(posteriors), self._mean_directions(posteriors)
        seconds = self.weights @ posteriors * self.step_seconds
        sizes = seconds / max(1, seconds.sum() / tuning.FULL_SIZE_SECONDS)
        apart = np.square(directions[:, None] - directions).sum(axis=2).clip(0, tuning.FAR_APART)
        signs = [
            1 - voices @ voices.T,
            apart - apart.max() / 2,  # where people have their own places, one place suggests one person
            self.segmentation.separateness(posteriors * self.weights[:, None]),
            np.log(np.minimum.outer(sizes, sizes).clip(0.01, tuning.LARGE_SECONDS)),
        ]
        return np.stack(signs, axis=2)

    def _mean_voices(self, posteriors: np.ndarray) -> np.ndarray:
        return _normalised((posteriors.T * self.weights) @ self.voices)

    def _mean_directions(self, posteriors: np.ndarray) -> np.ndarray:
        loud = posteriors.T * (self.weights * self.audible) + np.float32(1e-12)
        return loud @ self.directions / loud.sum(axis=1, keepdims=True)


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _next_merge(distinctness: np.ndarray, named: int, count: int | None) -> tuple[int, int] | None:
    """Return the clusters to merge next, or None if none should be. Two named speakers never are."""
    if (clusters := len(distinctness)) <= (count or max(1, named)):
        return None
    odds = distinctness.copy()
    odds[np.tril_indices(clusters)] = odds[:named, :named] = np.inf
    if count is None and clusters <= MAX_SPEAKERS and odds.min() > 0:
        return None
    return divmod(int(odds.argmin()), clusters)


def _discriminant(features: np.ndarray, posteriors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return log likelihoods (steps, speakers) under Gaussians that share one covariance, as in LDA.

    Each step is scored by means that leave its own fold out, or a mistake would confirm itself.
    """
    features = features - (weights @ features / weights.sum()).astype(np.float32)
    features /= np.sqrt(weights @ features**2 / weights.sum() + 1e-12).astype(np.float32)
    memberships = (posteriors * weights[:, None]).astype(np.float32)
    sums, totals = memberships.T @ features, memberships.sum(axis=0)[:, None]
    scatter = (features.T * weights.astype(np.float32)) @ features - sums.T @ (sums / (totals + 1e-6))
    precision = np.linalg.inv(scatter / weights.sum() + tuning.LDA_SHRINKAGE * np.eye(len(scatter)))
    scores = np.empty(posteriors.shape)
    folds = np.arange(len(posteriors)) // _FOLD_LENGTH % _FOLDS
    for fold in (folds == number for number in range(_FOLDS)):
        left_out = 0.9 * memberships[fold]  # a little stays, for someone who speaks nowhere else
        means = (sums - left_out.T @ features[fold]) / (totals - left_out.sum(axis=0)[:, None] + 1e-6)
        directions = means @ precision
        scores[fold] = features[fold] @ directions.T - np.vecdot(means, directions) / 2
    return np.maximum(tuning.LDA_SCALE * (scores - scores.max(axis=1, keepdims=True)), tuning.LDA_FLOOR)
