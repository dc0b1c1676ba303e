"""Clustering a recording's speaker embeddings.

Short segments are first sorted into too many clusters. Then, in turn, a hidden Markov model assigns every
step to a cluster and the two nearest clusters are merged, until one is left for each speaker. Last, a linear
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
        alike: (speakers, speakers), whether two would have been merged, had their number not been given.
        close_call: Whether the speakers were counted, and one of them was nearly counted as two.
    """

    posteriors: np.ndarray
    alike: np.ndarray
    close_call: bool = False


def cluster_speakers(features: Features, count: int | None, fixed: np.ndarray) -> Clusters | None:
    """Find `count` speakers, or count them. Return None if there is too little speech by anyone alone.

    `fixed` (steps, named speakers) marks the turns that are known.
    """
    named, is_fixed = fixed.shape[1], fixed.any(axis=1)
    segmentation = features.segmentation
    weights = segmentation.speech * np.where(
        is_fixed, tuning.FIXED_TURN_WEIGHT * (fixed.sum(axis=1) == 1), (1 - segmentation.overlap) ** 1.5
    )
    mean_norm = np.linalg.norm(features.embeddings, axis=1) @ weights / (weights.sum() + 1e-9)
    embeddings = features.embeddings / np.float32(mean_norm + 1e-9)
    weighted = embeddings * weights[:, None].astype(np.float32)
    initial = _initial_centroids(weighted, weights, (count or MAX_SPEAKERS) + tuning.SPARE_CLUSTERS)
    if named + len(initial) < (count or 1):
        return None
    mid_turn = features.is_speech & (segmentation.overlap < 0.5)
    switching = np.where(mid_turn, tuning.SWITCH_IN_SPEECH, tuning.SWITCH_ELSEWHERE)

    def assign(log_likelihoods: np.ndarray) -> np.ndarray:
        log_likelihoods *= np.minimum(weights, 1)[:, None]
        log_likelihoods[is_fixed] = _IMPOSSIBLE
        log_likelihoods[:, :named][fixed] = 0
        return forward_backward(log_likelihoods, switching)

    centroids = np.concatenate([fixed.T @ weighted, initial])
    close_call = False
    while True:
        for _ in range(2):
            posteriors = assign(tuning.COSINE_SCALE * (embeddings @ _normalised(centroids).T))
            centroids = posteriors.T @ weighted
        seconds = weights @ posteriors * features.step_seconds
        distances, thresholds = _distances(centroids, seconds), _thresholds(seconds)
        if not (pair := _next_merge(distances, thresholds, seconds, named, count)):
            break
        is_close = distances[pair] > tuning.CLOSE_CALL * thresholds[pair]
        close_call = bool(not count and is_close and seconds[list(pair)].min() > tuning.CLOSE_CALL_SECONDS)
        centroids[pair[0]] += centroids[pair[1]]
        centroids = np.delete(centroids, pair[1], axis=0)

    for _ in range(2 if len(centroids) > 1 else 0):
        scores = _discriminant(np.hstack([embeddings, features.cepstra]), posteriors, weights)
        for _ in range(2):
            votes = segmentation.votes(posteriors * weights[:, None])
            posteriors = assign(scores + tuning.VOTE_WEIGHT * np.log(votes + tuning.VOTE_FLOOR))
    return Clusters(posteriors, distances < thresholds, close_call)


def _initial_centroids(weighted: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Cluster short segments of speech by Ward's method, into `count` clusters at most."""
    from scipy.cluster.hierarchy import fcluster, ward

    length = tuning.SEGMENT
    starts = np.arange(0, max(1, len(weights) - length + 1), tuning.SEGMENT_HOP)
    starts = starts[[weights[start : start + length].sum() > length / 3 for start in starts]]
    sums = [
        weighted[start : start + length].sum(axis=0) for start in starts[:: len(starts) // _MOST_SEGMENTS + 1]
    ]
    segments = _normalised(np.reshape(sums, (-1, weighted.shape[1])))
    if len(segments) < 2:
        return segments
    labels = fcluster(ward(segments), count, "maxclust")
    return np.stack([segments[labels == label].sum(axis=0) for label in np.unique(labels)])


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _distances(centroids: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Return the cosine distances between clusters, less what so little speech would show by chance."""
    correction = np.sqrt(1 + 2 * tuning.SAMPLING_DISTANCE / (seconds + 0.1))
    distances = 1 - _normalised(centroids) @ _normalised(centroids).T * np.outer(correction, correction)
    np.fill_diagonal(distances, np.inf)
    return distances


def _thresholds(seconds: np.ndarray) -> np.ndarray:
    """Return the cosine distance above which each pair of clusters are different speakers.

    It is higher for a small cluster, which may be a known speaker in another mood.
    """
    return tuning.THRESHOLD + tuning.BRIEF_THRESHOLD / (np.minimum.outer(seconds, seconds) + 1)


def _next_merge(
    distances: np.ndarray, thresholds: np.ndarray, seconds: np.ndarray, named: int, count: int | None
) -> tuple[int, int] | None:
    """Return the clusters to merge next, or None if none should be. Two named speakers never are."""
    if len(seconds) <= (count or max(1, named)):
        return None
    # A small cluster is cheap to merge, as it is often a laugh or a cough.
    sizes = 1 / np.add.outer(1 / (seconds + 0.01), 1 / (seconds + 0.01))
    costs = (distances + 0.3) * sizes**tuning.SIZE_EXPONENT
    costs[np.tril_indices(len(seconds))] = costs[:named, :named] = np.inf
    if count is None and len(seconds) <= MAX_SPEAKERS:
        counts = seconds >= max(tuning.LEAST_SPEAKER_SECONDS, 0.02 * seconds.sum())
        counts[:named] = True
        costs[(distances > thresholds) & np.outer(counts, counts)] = np.inf
    first, second = divmod(int(costs.argmin()), len(seconds))
    return (first, second) if np.isfinite(costs[first, second]) else None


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
