"""Why published linear-VQ loses its lead over max-VQ in white noise, against the paper's finding."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scripts.benchmarks._speakers import speaker_cases, speaker_folders, trained_speakers
from scripts.benchmarks.common import table
from scripts.benchmarks.vq import MODELS, RATE, medians
from sepcore import Source, mix, train
from sepcore.audio import find_audio
from sepcore.sources.training import read_clips


def _with_variances(source: Source, change: Callable[[np.ndarray], np.ndarray]) -> Source:
    codebooks = {
        key: replace(codebook, variances=change(codebook.variances))
        for key, codebook in source.codebooks.items()
    }
    return replace(source, codebooks=codebooks)


def _trained_with_hiss(folder: Path, snr_db: float) -> Source:
    clips = read_clips(find_audio([folder / "train"])[:150])
    noisy = (mix([clip[0]], snr_db=snr_db, seed=seed).mixture for seed, clip in enumerate(clips))
    return train(noisy, RATE, name=folder.name, sizes=[500])


def main(corpora: Path) -> None:
    sources = trained_speakers(corpora)

    def spread(source: Source, domain: str) -> list[float]:
        variances = source.codebooks[domain, 500].variances  # type: ignore[index]
        weights = np.sort(1 / variances)[::-1]
        return [10 * np.log10(variances.max() / variances.min()), 100 * weights[:51].sum() / weights.sum()]

    table(
        ["Speaker", "Linear: range of variances, dB", "% of weight in the top tenth of bins", "Log: dB", "%"],
        ([name, *spread(source, "linear"), *spread(source, "log")] for name, source in sources.items()),
    )

    def changed(change: Callable[[np.ndarray], np.ndarray]) -> dict[str, Source]:
        return {name: _with_variances(source, change) for name, source in sources.items()}

    variants = {
        "As published": sources,
        "3 % of the mean variance added to each bin": changed(lambda v: v + 0.03 * v.mean()),
        "One variance for all bins": changed(lambda v: np.full_like(v, v.mean())),
        "As published, trained on 150 utterances with hiss at 30 dB SNR": {
            folder.name: _trained_with_hiss(folder, 30) for folder in speaker_folders(corpora)
        },
    }
    levels = (None, 20, 10)

    def cell(variant: Mapping[str, Source], snr_db: float | None) -> str:
        cases, mixer = list(speaker_cases(corpora, variant)), partial(mix, snr_db=snr_db)
        return " / ".join(f"{medians(cases, ['sdr'], mixer, model=m, published=True)[0]:.1f}" for m in MODELS)

    table(
        ["Median SDR, linear / max", "No noise", "20 dB SNR", "10 dB SNR"],
        ([name, *(cell(variant, level) for level in levels)] for name, variant in variants.items()),
    )
