"""Noises that are made for the speech bank, because real rooms and lines have them and the corpora do not."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage

from scripts import recordings
from scripts.corpora import corpus_files
from scripts.recordings import RATE, STEP
from scripts.training.bank import Bank, Sound
from scripts.training.speech import corpus

LENGTH = 8 * RATE
MADE_UP_NOISES = 24  # of each sort
CLATTERS = 4  # of each sort of event


def made_up_noises(bank: Bank, random: Generator) -> Iterator[Sound]:
    """Hiss, hum, beeps, babble, motors and rumble."""
    hertz, seconds = np.fft.rfftfreq(LENGTH, 1 / RATE), np.arange(LENGTH) / RATE
    speech = [clip for clip in bank.clips if clip.role in corpus.STRANGERS]
    for number in range(MADE_UP_NOISES):
        white = np.fft.rfft(random.standard_normal(LENGTH))
        partials = (hertz % random.choice([50, 60, 100, 120, random.integers(40, 400)]) == 0) & (hertz > 0)
        tones = np.sin(2 * np.pi * random.uniform(300, 2500, (random.integers(1, 3), 1)) * seconds).sum(
            axis=0
        )
        talkers = random.integers(len(speech), size=random.integers(8, 20))
        floor = 10 ** random.uniform(-3, -1.5) / (1 + hertz / 1000)
        noises = {
            "hiss": np.fft.irfft(white * (hertz + 50) ** -random.uniform(0, 1.2)),
            "hum": np.fft.irfft(white * (partials + 0.003) * (hertz + 50) ** -random.uniform(0.3, 2)),
            "beeps": tones * (seconds / random.uniform(0.2, 3) % 1 < random.uniform(0.2, 0.7)),
            "babble": sum(np.resize(bank.audio(speech[index]), LENGTH) for index in talkers),
            "motor": _motor(hertz, random),
            "rumble": np.fft.irfft(white * (1 / (1 + (hertz / random.uniform(5, 40)) ** 4) + floor)),
        }
        for sort, noise in noises.items():
            yield corpus.as_sound(f"{sort}{number}", "noise", noise)


def clatter(corpora: Path, split: str) -> Iterator[Sound]:
    """Steps, doors, tools and blows. Each clip repeats one folder's events, in time or at random."""
    random, sorts = np.random.default_rng(0), defaultdict(list)
    for path in corpus_files(corpora, "more/events/**/*.ogg") if split == "train" else ():
        sorts[path.parent.relative_to(corpora).as_posix()].append(recordings.read(path))
    for sort, events in sorts.items():
        for _ in range(CLATTERS):
            audio, start = np.zeros(LENGTH, np.float32), 0
            speed, gap, looseness = random.lognormal(0, 0.3), random.uniform(0.15, 1.2), random.random() ** 2
            while start < LENGTH:
                event = soxr.resample(events[random.integers(len(events))], RATE * speed, RATE)
                audio[start : start + len(event)] += event[: LENGTH - start] * random.lognormal(0, looseness)
                start += round(RATE * gap * random.lognormal(0, looseness))
            yield corpus.as_sound(sort, "noise", audio)


def _motor(hertz: np.ndarray, random: Generator) -> np.ndarray:
    """Uneven pulses whose pitch wanders as a voice's does, but through resonances that stay put."""
    wander = ndimage.gaussian_filter1d(random.standard_normal(LENGTH // STEP), random.uniform(10, 80))
    pitch = random.uniform(40, 300) * np.exp(random.uniform(0.03, 0.35) * wander / wander.std()).repeat(STEP)
    cycles = np.cumsum(pitch) / RATE
    strengths = random.lognormal(0, random.uniform(0, 0.5), int(cycles[-1]) + 1)[cycles.astype(int)]
    pulses = strengths * pitch * np.exp(random.uniform(5, 150) * (np.cos(2 * np.pi * (cycles - 0.5)) - 1))
    pulses *= 1 + random.uniform(0, 0.5) * random.standard_normal(LENGTH)
    centres = random.uniform(100, 5000, (12, 1))
    resonances = 1 / (1 + 1j * random.uniform(3, 30, (12, 1)) * (hertz / centres - centres / (hertz + 1)))
    return np.fft.irfft(np.fft.rfft(pulses) * resonances.sum(axis=0))
