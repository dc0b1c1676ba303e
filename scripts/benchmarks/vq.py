"""The VQ models' quality on test audio: masks, decodings and real conditions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal

from scripts.benchmarks._speakers import Case, speaker_cases, speaker_folders, trained_speakers
from scripts.benchmarks.common import table
from sepcore import Mix, evaluate, mix, separate, train
from sepcore.audio import find_audio, resample
from sepcore.sources.examples import utterances
from sepcore.sources.training import read_clips

RATE = 16_000
MODELS = ("linear-vq", "max-vq")

Mixer = Callable[[Sequence[np.ndarray]], Mix]


def medians(
    cases: Iterable[Case], measures: Sequence[str], mixer: Mixer = mix, rate: int = RATE, **settings: Any
) -> list[float]:
    scores = []
    for sources, signals in cases:
        mixed = mixer(signals)
        stems = separate(mixed.mixture, rate, sources, **settings).stems
        scores += evaluate(mixed.references, stems, mixture=mixed.mixture)
    return [float(np.median([getattr(each, measure) for each in scores])) for measure in measures]


def _changed(change: Callable[[np.ndarray], np.ndarray], **options: Any) -> Mixer:
    """A mixer that applies a linear change to the mixture and its references alike."""

    def mixer(signals: Sequence[np.ndarray]) -> Mix:
        mixed = mix(signals, **options)
        return Mix(change(mixed.mixture).astype(np.float32), change(mixed.references).astype(np.float32))

    return mixer


def _with_offset(signals: Sequence[np.ndarray]) -> Mix:
    mixed = mix(signals)
    return replace(mixed, mixture=mixed.mixture + 3)


def _with_pauses(signals: Sequence[np.ndarray]) -> Mix:
    mixed = _changed(lambda audio: np.pad(audio, [(0, 0)] * (audio.ndim - 1) + [(5 * RATE, 5 * RATE)]))(
        signals
    )
    hiss = 0.003 * np.random.default_rng(0).standard_normal(mixed.mixture.shape, np.float32)
    return replace(mixed, mixture=mixed.mixture + hiss)


def _telephone(audio: np.ndarray) -> np.ndarray:
    band = scipy.signal.butter(8, (300, 3400), "bandpass", fs=RATE, output="sos")
    return resample(scipy.signal.sosfilt(band, audio), RATE, 8000)


def _opposite_stereo(audio: np.ndarray) -> np.ndarray:
    return resample(np.concatenate([audio, -audio], axis=-2), RATE, 44_100)


CONDITIONS: dict[str, tuple[Mixer, int, str]] = {
    "Clean": (mix, RATE, "sdr"),
    "40 dB quieter": (partial(mix, level_db=-40), RATE, "sdr"),
    "Sources 9 dB apart (gain)": (partial(mix, ratio_db=9), RATE, "gain"),
    "White noise, 20 dB SNR": (partial(mix, snr_db=20), RATE, "sdr"),
    "White noise, 10 dB SNR": (partial(mix, snr_db=10), RATE, "sdr"),
    "DC offset of twice the RMS": (_with_offset, RATE, "sdr"),
    "5 s of faint hiss before and after": (_with_pauses, RATE, "sdr"),
    "Telephone band, 8 kHz": (_changed(_telephone), 8000, "sdr"),
    "44.1 kHz stereo, left = −right": (_changed(_opposite_stereo), 44_100, "sdr"),
}


def main(corpora: Path) -> None:
    bundled: list[Case] = [
        (["allison", "nsh"], list(pair))
        for pair in zip(utterances("allison"), utterances("nsh"), strict=True)
    ]
    speakers = list(speaker_cases(corpora, trained_speakers(corpora)))
    methods: dict[str, dict[str, Any]] = {
        "published, binary": {"published": True, "filter": "binary"},
        "published, continuous": {"published": True},
        "best-pair, continuous": {"decoding": "best-pair"},
        "posterior-mean, continuous": {"decoding": "posterior-mean"},
        "hmm, binary": {"filter": "binary"},
        "hmm, continuous (default)": {},
    }

    def three(cases: list[Case], **settings: Any) -> str:
        return " / ".join(f"{value:.1f}" for value in medians(cases, ("sdr", "sir", "sar"), **settings))

    table(
        ["Model", "Method", "`allison` + `nsh`", "`speakers`"],
        (
            [model, name, *(three(cases, model=model, **method) for cases in (bundled, speakers))]
            for model in MODELS
            for name, method in methods.items()
        ),
    )

    brief = {}
    for folder in speaker_folders(corpora):
        recording = np.concatenate(list(read_clips(find_audio([folder / "train"])[:30])), axis=1)
        brief[folder.name] = train(recording[:, : 30 * RATE], RATE, name=folder.name)
    rows = [(name, speakers, *condition) for name, condition in CONDITIONS.items()]
    rows.append(("Trained on 30 s a voice", list(speaker_cases(corpora, brief)), mix, RATE, "sdr"))
    columns = [{"model": model, "published": published} for published in (False, True) for model in MODELS]
    table(
        ["Condition", "Linear-VQ", "Max-VQ", "Linear-VQ, published", "Max-VQ, published"],
        (
            [name, *(medians(cases, [measure], mixer, rate, **column)[0] for column in columns)]
            for name, cases, mixer, rate, measure in rows
        ),
    )
