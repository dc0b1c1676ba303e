"""What the default settings do to another tool's stems, made here by spoiling true sources in known ways."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from scripts.benchmarks import _trials
from scripts.benchmarks._gains import one_against_the_rest, read_songs, sdr, with_interval
from scripts.benchmarks.common import table
from scripts.benchmarks.phase import VOICES
from sepcore.pipeline import separate
from sepcore.stft import phase_transform, power

LEVELS = (5, 10, 20)

Spoiler = Callable[[float], np.ndarray]  # from an amount, 0 to 3


def spoilers(true: np.ndarray, rate: int, seed: int) -> Iterator[tuple[str, Spoiler]]:
    random, samples, transform = np.random.default_rng(seed), true.shape[1], phase_transform(rate)
    spectra = transform.forward(true)
    turns = np.exp(2j * np.pi * random.random(spectra.shape, np.float32))
    noise = transform.inverse(np.abs(spectra) * turns, samples)
    hiss = random.standard_normal(true.shape, np.float32) * true.std(axis=1, keepdims=True)
    yield "Hiss in each stem; no exact sum", lambda amount: true + amount * hiss
    yield "Noise shaped like each stem; no exact sum", lambda amount: true + amount * noise
    yield "Noise that cancels in the sum", lambda amount: true + amount * (noise - noise.mean(axis=0))
    yield "Leakage of the other stem", lambda amount: true + amount / 6 * (true[::-1] - true)

    contrast = np.subtract(*np.log(power(spectra) + 1e-12))
    speckle = random.standard_normal(contrast.shape, np.float32)
    patches = gaussian_filter(speckle, 1.5)

    def masked(exponent: float, error: np.ndarray) -> Spoiler:
        def spoil(amount: float) -> np.ndarray:
            share = (1 + np.tanh(exponent / 2 * (contrast + 6 * amount / error.std() * error))) / 2
            first = transform.inverse(share * spectra.sum(axis=0), samples)
            return np.stack([first, true.sum(axis=0) - first])

        return spoil

    yield "Mask of magnitudes, errors in patches", masked(0.5, patches)
    yield "Mask of powers, errors in patches", masked(1, patches)
    yield "Mask of powers, errors bin by bin", masked(1, speckle)
    yield "Binary mask, errors in patches", masked(100, patches)


def at_level(true: np.ndarray, spoil: Spoiler, level: float) -> np.ndarray | None:
    """Stems whose mean SDR is within 1 dB of `level`, if this kind can be that good."""
    low, high = 0.0, 3.0
    for _ in range(10):
        stems = spoil(amount := (low + high) / 2)
        off = sdr(true, stems).mean() - level
        if abs(off) < 0.5 or (off < 0 and amount < 0.05):
            break
        low, high = (amount, high) if off > 0 else (low, amount)
    return stems if abs(off) < 1 else None


def main(corpora: Path) -> None:
    songs, rate = read_songs(corpora / "dsd100")
    mixtures = [(one_against_the_rest(song), rate) for song in songs]
    mixtures += [(each.references(), _trials.RATE) for each in _trials.bundled_voices(VOICES, each=1)]
    gains: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed, (true, rate) in enumerate(mixtures):
        for kind, spoil in spoilers(true, rate, seed):
            for level in LEVELS:
                if (stems := at_level(true, spoil, level)) is None:
                    continue
                found = separate(true.sum(axis=0), rate, estimates=stems).stems
                gains[kind][level].append((sdr(true, found) - sdr(true, stems)).mean())

    def row(kind: str, own: dict[int, list[float]]) -> list[object]:
        cells = (with_interval(own[level]) if len(own[level]) > 2 else "" for level in LEVELS)
        return [kind, *cells, f"{min(gain for each in own.values() for gain in each):+z.2f}"]

    table(
        ["Given stems", *(f"At {level} dB" for level in LEVELS), "Worst mixture"],
        map(row, gains, gains.values()),
    )
