"""The neural model beyond the main table, and in long conversations: the tables of docs/neural.md."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from scripts.benchmarks import _trials as trials
from scripts.benchmarks._trials import RATE, Trial
from scripts.benchmarks.common import table
from scripts.benchmarks.neural import run, scores
from sepcore.metrics import evaluate
from sepcore.networks.speech import VOICES
from sepcore.pipeline import separate

CONVERSATION_SECONDS = 150


def by_telephone(row: Sequence[Trial]) -> list[Trial]:
    line = butter(8, (300, 3400), "bandpass", fs=RATE, output="sos")
    return [replace(trial, signals=[sosfilt(line, signal) for signal in trial.signals]) for trial in row]


def other_mixtures(corpora: Path) -> None:
    mixed = trials.woman_and_man(corpora)[:10]
    rows = {
        "`ivr` + another bundled voice": [
            row for row in trials.bundled_voices(VOICES, each=3) if "ivr" in row.sources
        ],
        "Three bundled voices": trials.bundled_voices(VOICES, at_once=3, each=1),
        "Unseen woman + man, as `speech` twice": [trial.as_strangers() for trial in mixed],
        "Unseen woman + man, 300 to 3400 Hz": by_telephone(mixed),
        "Three unseen speakers of one sex": trials.one_sex(corpora, at_once=3)[:10],
        "Unseen speech in unseen music": trials.speech_in_music(corpora),
    }
    methods = ({}, {"model": "linear-vq"}, {"model": "neural"}, {"model": "oracle"})
    print("Median SDR, dB\n")
    table(
        ["Mixtures", "Floor", "Linear-VQ", "Neural", "Ceiling"],
        [
            (f"{name} ({len(row)})", *(f"{np.median(run(row, **each)[0]):.1f}" for each in methods))
            for name, row in rows.items()
        ],
    )


def ways_to_use_training(trial: Trial) -> list[list[float]]:
    ways = ((trial, "linear-vq"), (trial.as_strangers(), "neural"), (trial, "neural"))
    return [scores(each, model=model)[0] for each, model in ways]


def trained_voices(corpora: Path) -> None:
    short = trials.trained_voices(corpora, seconds=30)
    rows = {
        "All their audio": trials.trained_voices(corpora),
        "30 s each": short,
        "30 s each, then a room": trials.in_a_room(short),
    }
    medians = {name: np.median(list(map(ways_to_use_training, row)), (0, 2)) for name, row in rows.items()}
    table(
        ["Trained on", "Linear-VQ", "Network alone", "Network, guided (`neural`)"],
        [(name, *(f"{sdr:.1f}" for sdr in own)) for name, own in medians.items()],
    )


def follow_conversation(trial: Trial, seed: int) -> tuple[float, float]:
    """The share of turns in the right stem, and the SDR over the whole file."""
    references, turns = trials.conversation(trial.signals, CONVERSATION_SECONDS, seed=seed)
    stems = separate(references.sum(axis=0), RATE, trial.sources, model="neural").stems
    if len(set(trial.sources)) == 1:  # one order for the whole file
        stems = max(stems, stems[::-1], key=lambda order: np.vdot(order, references))
    right = [(stems[:, span] @ references[who, span]).argmax() == who for who, span in turns]
    return float(np.mean(right)), float(np.mean([each.sdr for each in evaluate(references, stems)]))


def conversations(corpora: Path) -> None:
    mixed, trained = trials.woman_and_man(corpora)[:5], trials.trained_voices(corpora, seconds=30)[::5]
    rows = {
        "Woman + man, as `female` and `male`": mixed,
        "Woman + man, as `speech` twice": [trial.as_strangers() for trial in mixed],
        "One sex, as `speech` twice": trials.one_sex(corpora)[:20:2],
        "Voices trained on 30 s each": trained,
        "The same, then in a room": trials.in_a_room(trained),
    }
    lines = []
    for name, row in rows.items():
        right, sdr = np.array([follow_conversation(trial, seed) for seed, trial in enumerate(row)]).T
        lines.append(
            (f"{name} ({len(row)})", f"{right.mean():.0%}", f"{right.min():.0%}", f"{np.median(sdr):.1f}")
        )
    table(["Conversations", "Turns in the right stem", "Worst file", "Median SDR, dB"], lines)


def main(corpora: Path) -> None:
    other_mixtures(corpora)
    conversations(corpora)
    trained_voices(corpora)
