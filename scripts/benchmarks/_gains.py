"""Scoring filters against each other, on test audio only."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np

from sepcore.audio import find_audio, read_audio
from sepcore.metrics import evaluate
from sepcore.metrics.tables import bootstrap
from sepcore.models.base import Prepared
from sepcore.pipeline import plan
from sepcore.pipeline.stages import analyse, render
from sepcore.settings import Settings
from sepcore.sources.source import Source


def read_songs(folder: Path) -> tuple[list[np.ndarray], int]:
    """Each song's (4, samples) bass, drums, other and vocals, and their rate."""
    songs = sorted(path for path in folder.iterdir() if path.is_dir())
    read = [[read_audio(file) for file in find_audio([song])] for song in songs]
    return [np.concatenate([audio for audio, _ in stems]) for stems in read], read[0][0][1]


def one_against_the_rest(song: np.ndarray, stem: int = 3) -> np.ndarray:
    return np.stack([song[stem], song.sum(axis=0) - song[stem]])


def sdr(references: np.ndarray, stems: np.ndarray) -> np.ndarray:
    return np.array([score.sdr for score in evaluate(references, stems)])


def with_interval(values: Sequence[float] | np.ndarray) -> str:
    return "{:+z.2f} [{:z.2f}, {:z.2f}]".format(*bootstrap(values, np.mean))


class Case:
    """One mixture and one model's answer, kept so that several filters can be scored on it."""

    def __init__(
        self, references: np.ndarray, rate: int, settings: Settings, sources: Sequence[str | Source] = ()
    ) -> None:
        true = settings.model == "oracle"
        request = plan(settings, sources, references=["true"] * len(references) if true else ())
        stems = references[:, None] if true else None
        mixture = references.sum(axis=0, keepdims=True)
        self.analysis = analyse(
            mixture, rate, request.model, settings, Prepared(request.sources), stems=stems
        )
        self.masked = render(self.analysis, Settings(filter="continuous")).stems[:, 0]
        # Strangers come in any order. The mask's best order serves for every filter.
        orders = map(list, permutations(references)) if sources and len(set(sources)) == 1 else [references]
        self.references = max(map(np.stack, orders), key=lambda order: sdr(order, self.masked).sum())
        self.mask_sdr = sdr(self.references, self.masked)

    def gains(self, settings: Settings) -> np.ndarray:
        """Each stem's SDR over that with the continuous mask."""
        return sdr(self.references, render(self.analysis, settings).stems) - self.mask_sdr
