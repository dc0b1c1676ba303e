"""`sepcore.Stream` against separating the whole file: SDR, delay and processor time. See docs/live.md."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scripts.benchmarks import _trials as trials
from scripts.benchmarks._trials import RATE, Trial
from scripts.benchmarks.common import table
from sepcore import Stream, evaluate, separate
from sepcore.audio import resample

MICROPHONE_RATE = 48_000
_PIECE_SECONDS = 0.016


def streamed(mixture: np.ndarray, rate: int, trial: Trial, **settings: Any) -> tuple[np.ndarray, float]:
    """The stems, and the stream's delay."""
    stream, size = Stream(rate, trial.sources, **settings), round(_PIECE_SECONDS * rate)
    pieces = [stream.feed(mixture[start : start + size]) for start in range(0, len(mixture), size)]
    return np.concatenate([*pieces, stream.finish()], axis=-1), stream.delay


def sdrs(trial: Trial, **settings: Any) -> list[float]:
    """The mean SDR from the whole file, and from a stream that starts with it."""
    references = trial.references()
    mixture = references.sum(axis=0)
    results = (
        separate(mixture, RATE, trial.sources, **settings).stems,
        streamed(mixture, RATE, trial, **settings)[0],
    )
    return [float(np.mean([each.sdr or 0 for each in evaluate(references, stems)])) for stems in results]


def cost(trial: Trial, rate: int, **settings: Any) -> tuple[float, float]:
    """The share of one core over 20 s, summed over all threads, and the delay."""
    mixture = resample(np.resize(trial.references().sum(axis=0), 20 * RATE), RATE, rate)
    start = time.process_time()
    _, delay = streamed(mixture, rate, trial, **settings)
    return (time.process_time() - start) / 20, delay


def compare(rows: dict[str, tuple[Sequence[Trial], dict[str, Any]]]) -> None:
    lines = []
    for title, (row, settings) in rows.items():
        whole, live = np.mean([sdrs(trial, **settings) for trial in row], axis=0)
        (share, delay), (dense, _) = (cost(row[0], rate, **settings) for rate in (RATE, MICROPHONE_RATE))
        lines.append(
            (
                f"{title} ({len(row)})",
                whole,
                live,
                whole - live,
                f"{delay:.3f}",
                f"{share:.3f}",
                f"{dense:.3f}",
            )
        )
    table(["", "Whole, dB", "Live, dB", "Lost", "Delay, s", "Of a core at 16 kHz", "At 48 kHz"], lines)


def _unequal(row: Sequence[Trial]) -> list[Trial]:
    return [replace(trial, ratio_db=6 * (-1) ** number) for number, trial in enumerate(row)]


def _longer(row: Sequence[Trial]) -> list[Trial]:
    """Of each pair of voices, the first four of its five trials joined."""
    fours = (row[first : first + 4] for first in range(0, len(row), 5))
    return [Trial(four[0].sources, list(np.hstack([each.references() for each in four]))) for four in fours]


def main(corpora: Path) -> None:
    voices, trained = (
        trials.bundled_voices(("allison", "june", "carlo", "nsh"), each=5),
        trials.trained_voices(corpora),
    )
    compare(
        {
            "Speech in noise": (trials.speech_in_noise(corpora), {}),
            "A woman and a man": (trials.woman_and_man(corpora), {}),
            "Trained voices": (trained[::2], {}),
            "Bundled voices, linear-VQ": (voices, {"model": "linear-vq"}),
            "The same, four sentences each": (_longer(voices), {"model": "linear-vq"}),
            "Four sentences, one voice 6 dB louder": (_unequal(_longer(voices)), {"model": "linear-vq"}),
            "Bundled voices, max-VQ": (voices, {"model": "max-vq"}),
            "Bundled voices, linear-VQ, anisotropic": (
                voices,
                {"model": "linear-vq", "filter": "anisotropic"},
            ),
        }
    )
