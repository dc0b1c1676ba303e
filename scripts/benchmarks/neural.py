"""Every model on the same test mixtures, through `separate`: the tables of docs/results.md."""

import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scripts.benchmarks import _trials as trials
from scripts.benchmarks._trials import RATE, Trial
from scripts.benchmarks.common import table
from sepcore.metrics import evaluate
from sepcore.pipeline import separate

MODELS = ("max-vq", "linear-vq", "nmf", "neural")


def scores(trial: Trial, **settings: Any) -> tuple[list[float], float]:
    """Each stem's SDR, and the CPU seconds for a second of audio. With no settings, the untouched mixture.

    Stems count in the order asked for, unless one source is named for all of them.
    """
    references = trial.references()
    mixture = references.sum(axis=0)
    start = time.process_time()
    if settings:
        stems = separate(mixture, RATE, trial.sources, references=references, **settings).stems
    else:
        stems = np.stack([mixture] * len(references))
    pace = (time.process_time() - start) * RATE / len(mixture)
    orders = itertools.permutations(stems) if len(set(trial.sources)) == 1 else [stems]
    found = (
        [-np.inf if each.sdr is None else each.sdr for each in evaluate(references, order)]
        for order in orders
    )
    return max(found, key=sum), pace


def run(row: Sequence[Trial], **settings: Any) -> tuple[np.ndarray, float]:
    sdrs, paces = zip(*(scores(trial, **settings) for trial in row), strict=True)
    return np.array(sdrs), float(np.median(paces))


def compare_models(rows: dict[str, list[Trial]]) -> None:
    methods = {
        "Floor: the untouched mixture": {},
        **{model: {"model": model} for model in MODELS},
        "Ceiling: true powers, continuous": {"model": "oracle"},
    }
    lines = []
    for title, settings in methods.items():
        results = [run(row, **settings) for row in rows.values()]
        speed = f"{1 / max(pace for _, pace in results):.0f}×" if settings else ""
        lines.append((title, *(f"{np.median(sdrs):.1f}" for sdrs, _ in results), speed))
    table(
        [
            "Model",
            *(f"{name} ({len(row)})" for name, row in rows.items()),
            "Speed, slowest column",
        ],
        lines,
    )


def main(corpora: Path) -> None:
    rows = {
        "Bundled voices": trials.bundled_voices(("allison", "june", "carlo", "nsh")),
        "Unseen woman + man": trials.woman_and_man(corpora),
        "Unseen, one sex": trials.one_sex(corpora),
        "Unseen speech in noise": trials.speech_in_noise(corpora),
        "Trained voices": trials.trained_voices(corpora),
    }
    print("Median SDR, dB\n")
    compare_models(rows)
    print("In the simulated room\n")
    compare_models({name: trials.in_a_room(row) for name, row in rows.items()})
