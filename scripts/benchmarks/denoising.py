"""What taking noise out does to the voice: the tables under "Denoising" in docs/neural.md."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from speechmos import dnsmos

from scripts.benchmarks._conversations import talkers
from scripts.benchmarks._gains import read_songs
from scripts.benchmarks._surroundings import Surroundings
from scripts.benchmarks.common import table
from scripts.recordings import RATE
from sepcore import evaluate, mix, separate
from sepcore.audio import resample
from sepcore.sources.examples import LISTENING_DB

SAMPLES = 10 * RATE
SNRS_DB = (0, 5, 10, 15)
RATED = 16  # mixtures


def in_noise(voice: np.ndarray, noise: np.ndarray, snr_db: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the voice and the mixture. The voice is always at one level, which DNSMOS heeds."""
    mixed = mix([voice, np.resize(noise, len(voice))], ratio_db=snr_db, level_db=LISTENING_DB - snr_db / 2)
    return mixed.references[0, 0], mixed.mixture[0]


def denoised(mixture: np.ndarray) -> np.ndarray:
    return separate(mixture, RATE, ["speech", "noise"]).stems[0]


def opinion_scores(voices: Sequence[np.ndarray], noises: Sequence[np.ndarray]) -> None:
    clean, noisy = zip(*map(in_noise, voices, cycle(noises), cycle(SNRS_DB)), strict=True)
    rows = []
    for title, clips in {
        "Untouched": noisy,
        "`neural`": map(denoised, noisy),
        "The true speech": clean,
    }.items():
        rated = [dnsmos.run(clip.clip(-1, 1), RATE) for clip in clips]
        rows.append(
            [title, *(np.mean([each[f"{part}_mos"] for each in rated]) for part in ("sig", "bak", "ovrl"))]
        )
    table([f"DNSMOS ({len(voices)})", "Speech", "Background", "Overall"], rows)


def harm(cases: dict[str, list[tuple[np.ndarray, np.ndarray]]]) -> None:
    """Each case is a voice, and the recording that holds it."""
    rows = []
    for title, pairs in cases.items():
        sdrs = [evaluate([voice], [denoised(recording)])[0].sdr for voice, recording in pairs]
        rows.append([f"{title} ({len(pairs)})", f"{np.median(sdrs):.1f}", f"{min(sdrs):.1f}"])
    table(["SDR of the voice, dB", "Median", "Worst"], rows)


def main(corpora: Path) -> None:
    voices = {
        split: [talker.audio[:SAMPLES] for talker in talkers(corpora, split)]
        for split in ("validation", "test")
    }
    opinion_scores(voices["validation"][:RATED], Surroundings.load(corpora, "validation").noises)
    singers = []
    for folder in ("dsd100", "bands"):
        songs, rate = read_songs(corpora / folder)
        singers += [resample(song[-1:], rate, RATE)[0] for song in songs]
    noises = Surroundings.load(corpora, "test").noises[::2]
    harm(
        {
            "Speech with no noise": [(voice, voice) for voice in voices["test"]],
            "A singer, 20 dB over noise": [
                in_noise(singer, noise, 20) for singer, noise in zip(singers, noises, strict=False)
            ],
        }
    )
