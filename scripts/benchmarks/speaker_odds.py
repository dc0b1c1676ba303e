"""Fit the weights by which two clusters are judged to be different people. It reads no test audio."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from scripts.benchmarks._conversations import groups, stage, talkers
from scripts.benchmarks._surroundings import Surroundings, converse, recorded
from scripts.benchmarks.common import table
from scripts.benchmarks.real_talk import TUNED_ON, recordings
from scripts.recordings import RATE
from sepcore.diarisation.activity import alone
from sepcore.diarisation.clustering import Clustering
from sepcore.diarisation.features import Features, extract_features
from sepcore.diarisation.turns import Turn, activity

CONVERSATIONS = {1: 14, 2: 30, 3: 14, 4: 14}  # by the number of people
CLEAN_CONVERSATIONS = 7  # of each larger group
REAL_WEIGHT = 10  # so that the few real recordings weigh about as much as all the assembled ones


def decisions(features: Features, turns: Sequence[Turn]) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield the evidence for each merge near the true count, and whether that merge loses a person."""
    truth = activity(turns, sorted({turn.person for turn in turns}), features.times)
    clustering = Clustering(features, None, np.zeros((len(truth), 0), bool))
    while pair := clustering.most_alike():
        if len(clustering.evidence) <= truth.shape[1] + 2:
            shared = (clustering.posteriors.T * clustering.weights) @ alone(truth)
            smaller, larger = sorted(pair, key=lambda cluster: shared[cluster].sum())
            person = shared[smaller].argmax()
            yield (
                clustering.evidence[pair],
                person != shared[larger].argmax() and shared[:, person].argmax() == smaller,
            )
        clustering.merge(*pair)


def main(corpora: Path) -> None:
    pool, surroundings = talkers(corpora, "validation"), Surroundings.load(corpora, "validation")
    cases = [
        (each.channels, each.turns, REAL_WEIGHT)
        for each in recordings(corpora, "calls") + recordings(corpora, "meetings")
        if each.name in TUNED_ON
    ]
    for people, count in CONVERSATIONS.items():
        for seed, group in enumerate(islice(groups(pool, people, one_sex=None), count), 100 * people):
            staged = recorded(
                converse(group, (30, 50, 80)[seed // 2 % 3], seed=seed), surroundings, seed=seed
            )
            cases.append((staged.references, staged.turns, 1))
    for people in (3, 4, 5):
        for seed, group in enumerate(islice(groups(pool, people, one_sex=None), CLEAN_CONVERSATIONS)):
            staged = stage(group, 90, seed=seed)
            cases.append((staged.references, staged.turns, 1))
    rows = [
        (*decision, weight)
        for audio, turns, weight in cases
        for decision in decisions(extract_features(audio.sum(axis=0)[None], RATE, denoised=False), turns)
    ]
    evidence, different, weights = map(np.array, zip(*rows, strict=True))
    fit = LogisticRegression(C=10, max_iter=2000).fit(evidence, different, weights)
    voice, _, separateness, size, coherence = fit.coef_[0]  # mono has no directions
    table(
        ["Voice", "Separateness", "Size", "Coherence", "Bias", "Decisions right"],
        [[voice, separateness, size, coherence, fit.intercept_[0], fit.score(evidence, different)]],
    )
