"""The neural model beyond the main table, and in long conversations: the tables of docs/neural.md."""

import time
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
from sepcore.models.neural import NEURAL, tracking
from sepcore.models.neural.network import BINS, VOICES
from sepcore.pipeline import separate
from sepcore.settings import Settings
from sepcore.sources.source import Source
from sepcore.stft import power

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


def sample_of(source: Source, mean_power: float) -> tracking.Sample:
    """A likely run of a trained voice's codewords, so clear that no part of the mixture replaces it."""
    book, random = source.codebook("linear"), np.random.default_rng(0)
    walk = [book.priors.argmax()]
    while len(walk) < 2 * tracking.SAMPLE:
        counts = (book.transitions[walk[-1]] + 0.1 * book.priors).astype(float)
        walk.append(random.choice(book.size, p=counts / counts.sum()))
    spectra = book.codewords[walk, :BINS] ** 2
    return tracking.Sample(spectra * (mean_power / spectra.mean()), 1e30)


def conditioned(mixture: np.ndarray, sources: Sequence[Source]) -> np.ndarray:
    """Stems from the network after it has heard each trained voice alone."""
    transform = NEURAL.transform(RATE, Settings())
    spectrum = transform.forward(mixture)
    heard = power(spectrum[:, :BINS])
    samples = {stem: sample_of(source, heard.mean() / 2) for stem, source in enumerate(sources)}
    masks = tracking.follow(heard, ("speech", "speech"), samples)
    return transform.inverse(np.pad(masks, ((0, 0), (0, 0), (0, 1))) * spectrum, len(mixture))


def ways_to_use_training(trial: Trial) -> list[list[float]]:
    references = trial.references()
    stems = conditioned(references.sum(axis=0), trial.sources)
    return [
        scores(trial, model="linear-vq")[0],
        scores(trial.as_strangers(), model="neural")[0],
        [each.sdr for each in evaluate(references, stems)],
        scores(trial, model="neural")[0],
    ]


def trained_voices(corpora: Path) -> None:
    short = trials.trained_voices(corpora, seconds=30)
    rows = {
        "All their audio": trials.trained_voices(corpora),
        "30 s each": short,
        "30 s each, then a room": trials.in_a_room(short),
    }
    medians = {name: np.median(list(map(ways_to_use_training, row)), (0, 2)) for name, row in rows.items()}
    table(
        ["Trained on", "Linear-VQ", "Network alone", "Network, conditioned", "Network, guided (`neural`)"],
        [(name, *(f"{sdr:.1f}" for sdr in own)) for name, own in medians.items()],
    )


def follow_conversation(trial: Trial, seed: int) -> tuple[float, float, float]:
    """The share of turns in the right stem, the SDR over the whole file, and the speed."""
    references, turns = trials.conversation(trial.signals, CONVERSATION_SECONDS, seed=seed)
    start = time.process_time()
    stems = separate(references.sum(axis=0), RATE, trial.sources, model="neural").stems
    speed = CONVERSATION_SECONDS / (time.process_time() - start)
    if len(set(trial.sources)) == 1:  # one order for the whole file
        stems = max(stems, stems[::-1], key=lambda order: np.vdot(order, references))
    right = [(stems[:, span] @ references[who, span]).argmax() == who for who, span in turns]
    return float(np.mean(right)), float(np.mean([each.sdr for each in evaluate(references, stems)])), speed


def conversations(corpora: Path) -> None:
    mixed = trials.woman_and_man(corpora)[:5]
    rows = {
        "Woman + man, as `female` and `male`": mixed,
        "Woman + man, as `speech` twice": [trial.as_strangers() for trial in mixed],
        "One sex, as `speech` twice": trials.one_sex(corpora)[:20:2],
    }
    lines = []
    for name, row in rows.items():
        right, sdr, speed = np.array([follow_conversation(trial, seed) for seed, trial in enumerate(row)]).T
        shares = f"{right.mean():.0%}", f"{right.min():.0%}"
        lines.append((f"{name} ({len(row)})", *shares, f"{np.median(sdr):.1f}", f"{np.median(speed):.0f}×"))
    table(["Conversations", "Turns in the right stem", "Worst file", "Median SDR, dB", "Speed"], lines)


def main(corpora: Path) -> None:
    other_mixtures(corpora)
    conversations(corpora)
    trained_voices(corpora)
