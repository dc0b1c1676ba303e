"""Fit the weights by which two clusters are judged to be different people. It reads no test audio."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from scripts.benchmarks._conversations import Talker, groups, stage, talkers
from scripts.benchmarks._surroundings import Surroundings, converse, recorded
from scripts.benchmarks.common import table
from scripts.benchmarks.real_talk import TUNED_ON, recordings
from scripts.recordings import RATE, VOICES, voice_clips
from sepcore.diarisation import tuning
from sepcore.diarisation.clustering import Clustering
from sepcore.diarisation.diarising import diarise
from sepcore.diarisation.features import Features, extract_features
from sepcore.diarisation.request import SpeakerRequest

CONVERSATIONS = {1: 14, 2: 30, 3: 14, 4: 14}  # by the number of people
CLEAN_CONVERSATIONS = 7  # of each larger group
LIKE_CONVERSATIONS = 6  # of each size, among the bundled voices, which were recorded alike
REAL_WEIGHT = 10  # of a real call. The meetings are left out, as some of their people never speak alone


def decisions(features: Features, people: int) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield the evidence for each merge down to the true count, and whether that merge is one too many."""
    clustering = Clustering(features, None, np.zeros((len(features.times), 0), bool))
    while clustering.count >= people and (pair := clustering.most_alike()):
        yield clustering.evidence[pair], clustering.count == people
        clustering.merge(*pair)


def main(corpora: Path) -> None:
    pool, surroundings = talkers(corpora, "validation"), Surroundings.load(corpora, "validation")
    cases = [(each.channels, REAL_WEIGHT) for each in recordings(corpora, "calls") if each.name in TUNED_ON]
    for people, count in CONVERSATIONS.items():
        for seed, group in enumerate(islice(groups(pool, people, one_sex=None), count), 100 * people):
            staged = recorded(
                converse(group, (30, 50, 80)[seed // 2 % 3], seed=seed), surroundings, seed=seed
            )
            cases.append((staged.references, 1))
    for people in (3, 4, 5):
        for seed, group in enumerate(islice(groups(pool, people, one_sex=None), CLEAN_CONVERSATIONS)):
            cases.append((stage(group, 90, seed=seed).references, 1))
    clips = (voice_clips(corpora / "packages/root", voice, "train")[::3] for voice in VOICES)
    alike = [Talker("bundled", "", np.concatenate([audio for _, audio in own])) for own in clips]
    for people in range(1, 5):
        for seed, group in enumerate(islice(groups(alike, people, one_sex=None), LIKE_CONVERSATIONS)):
            cases.append((stage(group, 30 * people, seed=seed).references, 1))
    extracted = [
        (extract_features(audio.sum(axis=0)[None], RATE, denoised=False), len(audio), weight)
        for audio, weight in cases
    ]
    rows = [(*each, weight) for features, people, weight in extracted for each in decisions(features, people)]
    evidence, different, weights = map(np.array, zip(*rows, strict=True))
    fit = LogisticRegression(C=10, max_iter=2000).fit(evidence, different, weights)
    lines = []
    for title, (weights, bias) in {
        "In use": (tuning.EVIDENCE_WEIGHTS, tuning.EVIDENCE_BIAS),
        "Fitted": (fit.coef_[0], fit.intercept_[0]),
    }.items():
        tuning.EVIDENCE_WEIGHTS, tuning.EVIDENCE_BIAS = weights, bias
        right = sum(
            len(diarise(features, SpeakerRequest(None)).speakers) == people
            for features, people, _ in extracted
        )
        voice, _, *others = weights  # mono has no directions
        lines.append([title, voice, *others, bias, f"{right} of {len(cases)}"])
    table(["Weights", "Voice", "Separateness", "Size", "Coherence", "Bias", "Counts right"], lines)
