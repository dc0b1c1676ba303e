"""The speaker embedding's equal error rate on the test speakers: a table of the speech networks' card."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import det_curve

from scripts.benchmarks._conversations import Talker, talkers
from scripts.benchmarks.common import table
from scripts.recordings import RATE
from sepcore.diarisation.features import read_power
from sepcore.networks.speech import predict_embeddings

FRAMES = 94  # 1.5 s
SPANS = 30  # of each speaker


def embeddings(talker: Talker) -> np.ndarray:
    """Return the unit embeddings of spans that are spread over a talker's audio, and do not overlap."""
    power = read_power(talker.audio[None], RATE, 0, len(talker.audio))
    starts = np.arange(0, len(power) - FRAMES, max(FRAMES, len(power) // SPANS))
    means = np.stack([predict_embeddings(power[start : start + FRAMES])[0].mean(axis=0) for start in starts])
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def equal_error_rate(pool: Sequence[Talker]) -> float:
    """Score every pair of spans from people of one sex, or from two children."""
    found = list(map(embeddings, pool))
    who = np.repeat(np.arange(len(pool)), list(map(len, found)))
    kinds, spans = np.array([talker.kind for talker in pool])[who], np.concatenate(found)
    compared = np.triu(kinds[:, None] == kinds, 1)
    accepted, missed, _ = det_curve((who[:, None] == who)[compared], (spans @ spans.T)[compared])
    return float(np.maximum(accepted, missed).min())


def main(corpora: Path) -> None:
    pool = talkers(corpora, "test")
    sets = {
        name: [each for each in pool if each.corpus == name]
        for name in ("LibriSpeech", "speechocean", "studio")
    }
    table(
        [f"{name} ({len(own)})" for name, own in sets.items()],
        [[f"{equal_error_rate(own):.1%}" for own in sets.values()]],
    )
