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
from sepcore.networks.speech import unit_length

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

    def reordered(self, order: np.ndarray) -> "Clusters":
        return Clusters(
            self.posteriors[:, order], self.distinctness[np.ix_(order, order)], self.boldest_merge
        )


def cluster_speakers(features: Features, count: int | None, fixed: np.ndarray) -> Clusters | None:
    """Find `count` speakers, or count them. Return None if there is too little speech by anyone alone.

    `fixed` (steps, named speakers) marks the turns that are known.
    """
    clustering, boldest_merge = Clustering(features, count, fixed), -np.inf
    if clustering.count < (count or 1):
        return None
    while clustering.count > (count or 1) and (pair := clustering.most_alike()):
        odds = float(clustering.distinctness[pair])
        if count is None and odds > 0 and clustering.count <= MAX_SPEAKERS:
            break
        boldest_merge = max(boldest_merge, odds)
        clustering.merge(*pair)
    return Clusters(clustering.resegmented(), clustering.distinctness, boldest_merge)


class Clustering:
    """Clusters of steps, on their way to being speakers. It starts with a few more than `count`.

    Attributes:
        weights: (steps,), how surely one person speaks alone.
        posteriors: (steps, clusters).
        evidence: (clusters, clusters, 5), the signs that two clusters are different people: how far apart
            their voices and their directions are, their separateness and size, and the lesser coherence.
    """

    def __init__(self, features: Features, count: int | None, fixed: np.ndarray) -> None:
        self.features, self.fixed = features, fixed
        speech, overlap = features.segmentation.speech, features.segmentation.overlap
        marks = fixed.sum(axis=1)
        alone = features.is_speech * (1 - overlap).clip(0) ** 1.5
        alone = np.where(marks, tuning.FIXED_TURN_WEIGHT * (marks == 1), alone)
        self.weights = (speech * alone).astype(np.float32)
        self.voices = features.embeddings / (self._mean(np.linalg.norm(features.embeddings, axis=1)) + 1e-9)
        # In a pause between words, the direction is that of the background.
        level = features.levels.sum(axis=1)
        self.audible = level / (level + tuning.FAINT_SPEECH * self._mean(level))
        self.posteriors = np.hstack(
            [fixed, self._first_clusters((count or MAX_SPEAKERS) + tuning.SPARE_CLUSTERS)]
        )
        if self.count:
            self._settle()

    @property
    def count(self) -> int:
        return self.posteriors.shape[1]

    @property
    def distinctness(self) -> np.ndarray:
        return self.evidence @ tuning.EVIDENCE_WEIGHTS + tuning.EVIDENCE_BIAS

    def most_alike(self) -> tuple[int, int] | None:
        """Return the clusters to merge next, or None if none can be. Two named speakers never are."""
        odds, named = self.distinctness, self.fixed.shape[1]
        odds[np.tril_indices(self.count)] = odds[:named, :named] = np.inf
        return divmod(int(odds.argmin()), self.count) if np.isfinite(odds.min()) else None

    def merge(self, first: int, second: int) -> None:
        self.posteriors[:, first] += self.posteriors[:, second]
        self.posteriors = np.delete(self.posteriors, second, axis=1)
        self._settle()

    def resegmented(self) -> np.ndarray:
        """Return the posteriors under a discriminant that is fitted to these clusters."""
        for _ in range(2 if self.count > 1 else 0):
            scores = _discriminant(
                np.hstack([self.voices, self.features.cepstra]), self.posteriors, self.weights
            )
            self._assign(scores + self.features.segmentation.exclusions(self._memberships()))
        return self.posteriors

    def _first_clusters(self, count: int) -> np.ndarray:
        """Cluster short segments of speech by Ward's method, into `count` clusters at most."""
        from scipy.cluster.hierarchy import fcluster, ward

        length = min(tuning.SEGMENT, len(self.weights))
        segments = np.arange(0, len(self.weights) - length + 1, tuning.SEGMENT_HOP)[:, None] + range(length)
        segments = segments[self.weights[segments].sum(axis=1) > tuning.SEGMENT / 3]
        segments = segments[:: len(segments) // _MOST_SEGMENTS + 1]
        weights = self.weights[segments][:, None]
        loud = weights * self.audible[segments][:, None]
        voices = unit_length((weights @ self.voices[segments])[:, 0])
        directions = (loud @ self.features.directions[segments])[:, 0] / (loud.sum(axis=2) + 1e-9)
        points = np.hstack([voices, tuning.DIRECTION_SCALE**0.5 * directions])
        labels = (
            fcluster(ward(points), count, "maxclust") - 1 if len(points) > 1 else np.zeros(len(points), int)
        )
        shares = np.zeros((len(self.weights), labels.max(initial=-1) + 1), np.float32)
        np.add.at(shares, (segments, labels[:, None]), 1)
        return shares / np.maximum(1, shares.sum(axis=1, keepdims=True))

    def _settle(self) -> None:
        """Assign the steps to the clusters' means, and weigh the evidence anew."""
        for _ in range(2):
            self._assign(tuning.COSINE_SCALE * self.voices @ self._mean_voices().T)
        voices, directions = self._mean_voices(), self._audible_means(self.features.directions)
        # A cluster whose direction wanders, as that of an echo does, is not a person in another place.
        spreads = self._audible_means(np.square(self.features.directions)) - np.square(directions)
        apart = _distances_from_blends(directions) - np.maximum(spreads[:, None], spreads).sum(axis=2)
        apart = apart.clip(0, tuning.FAR_APART)
        # Sizes are relative to the largest, so that the count does not grow with the recording's length.
        seconds = self.weights @ self.posteriors * self.features.step_seconds - tuning.LEAST_SPEECH_SECONDS
        sizes = (seconds / max(1, seconds.max() / tuning.FULL_SIZE_SECONDS)).clip(0.01)
        # The embeddings of a cough or a laugh scatter, so their mean is short.
        coherence = np.linalg.norm(self._memberships().T @ self.voices, axis=1) / (
            self.weights @ self.posteriors + 1e-9
        )
        signs = [
            np.log(1.02 - voices @ voices.T + tuning.DIRECTION_SCALE * apart),
            apart - apart.max() / 2,  # where people have their own places, one place suggests one person
            self.features.segmentation.separateness(self._memberships()),
            -np.log(np.add.outer(1 / sizes, 1 / sizes)),  # as in Ward's method
            np.log(np.minimum.outer(coherence, coherence) + 0.01),
        ]
        self.evidence = np.stack(signs, axis=2)

    def _assign(self, by_voice: np.ndarray) -> None:
        """Set the posteriors from log likelihoods (steps, clusters), the directions and the fixed turns."""
        features, means = self.features, self._audible_means(self.features.directions)
        by_direction = self.audible[:, None] * (features.directions @ means.T - np.vecdot(means, means) / 2)
        scores = by_voice + tuning.COSINE_SCALE * tuning.DIRECTION_SCALE * by_direction
        scores *= np.minimum(self.weights, 1)[:, None]
        scores[self.fixed.any(axis=1)] = _IMPOSSIBLE
        scores[:, : self.fixed.shape[1]][self.fixed] = 0
        mid_turn = features.is_speech & (features.segmentation.overlap < 0.5)
        switching = np.where(mid_turn, tuning.SWITCH_IN_SPEECH, tuning.SWITCH_ELSEWHERE)
        self.posteriors = forward_backward(scores, switching)

    def _memberships(self) -> np.ndarray:
        return self.posteriors * self.weights[:, None]

    def _mean(self, values: np.ndarray) -> np.float32:
        return np.float32(values @ self.weights / (self.weights.sum() + 1e-9) + 1e-30)

    def _mean_voices(self) -> np.ndarray:
        return unit_length(self._memberships().T @ self.voices)

    def _audible_means(self, values: np.ndarray) -> np.ndarray:
        """Return each cluster's mean of (steps, values), over the steps that rise above the background."""
        loud = self._memberships().T * self.audible + np.float32(1e-12)
        return loud @ values / loud.sum(axis=1, keepdims=True)


def _distances_from_blends(directions: np.ndarray) -> np.ndarray:
    """Return squared distances (clusters, clusters), with each also allowed up to half of any third one.

    An echo on the line, or an overlap, is a blend of two people's directions, and not a third place.
    """
    chords = directions - directions[:, None]  # [j, k] leads from j to k
    lengths = np.vecdot(chords, chords)
    along = np.einsum("jid,jkd->jik", chords, chords)
    shares = (along / (lengths[:, None] + 1e-9)).clip(0, 0.5) * (1 - np.eye(len(directions)))
    distances = (lengths[..., None] - 2 * shares * along + shares**2 * lengths[:, None]).min(axis=2)
    return np.minimum(distances, distances.T)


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
