"""One split's audio as spectra, at several speeds and in some rooms, so that a step only has to add."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
import torch
from scipy.signal import oaconvolve
from torch import Tensor

from scripts.neural.network import CELLS, FINE_BINS, pool
from sepcore.models.neural.network import BINS, VOICES
from sepcore.stft import MODEL_RATE as RATE
from sepcore.stft import model_transform, power

STRANGERS = ("female", "male", "speech")
# Speed moves pitch and formants together, which makes new strangers. A named voice must stay recognisable.
SPEEDS = {
    **dict.fromkeys(VOICES, (1, 0.97, 1.03)),
    **dict.fromkeys(STRANGERS, (0.86, 0.91, 0.96, 1, 1.04, 1.09, 1.15)),
    "noise": (0.75, 0.88, 1, 1.15, 1.3),
    "music": (0.85, 1, 1.12),
}
ROOM_SHARE = 0.25  # of the copies at other speeds
MADE_UP_NOISES = 12  # of each sort

Sound = tuple[str, str, np.ndarray]  # kind, name, samples


class Clip(NamedTuple):
    kind: str
    name: str
    start: int
    length: int


class Bank(NamedTuple):
    """`frames` holds every clip end to end, in float16 (frames, FINE_BINS + CELLS).

    A row is the fine bins' real parts, their imaginary parts, then the magnitudes of the pooled cells.
    """

    frames: Tensor
    clips: list[Clip]


def build_bank(pack: Path, split: str, *, seed: int = 0) -> Bank:
    """Only the training split is augmented."""
    sounds = _read(pack, split)
    if split == "train":
        random = np.random.default_rng(seed)
        sounds += _made_up_noises([audio for kind, _, audio in sounds if kind in STRANGERS], random)
    pieces, clips, start = [], [], 0
    for kind, name, audio in _variants(sounds, random) if split == "train" else sounds:
        spectrum = model_transform(RATE, window="hann").forward(audio / (20 * audio.std()))[:, :BINS]
        fine = torch.from_numpy(spectrum[:, :FINE_BINS])
        coarse = pool(torch.from_numpy(power(spectrum))[None])[0, :, FINE_BINS:CELLS].sqrt()
        pieces.append(torch.cat([fine.real, fine.imag, coarse], dim=1).half())
        clips.append(Clip(kind, name, start, len(spectrum)))
        start += len(spectrum)
    return Bank(torch.cat(pieces), clips)


def _read(pack: Path, split: str) -> list[Sound]:
    pieces = defaultdict(list)
    with zipfile.ZipFile(pack) as archive:
        for member in archive.namelist():
            own_split, kind, name, _ = member.split("/")
            if own_split == split:
                audio, _ = soundfile.read(io.BytesIO(archive.read(member)), dtype="float32")
                pieces[kind, name].append(audio - audio.mean())
    return [(kind, name, np.concatenate(own)) for (kind, name), own in pieces.items()]


def _variants(sounds: list[Sound], random: np.random.Generator) -> Iterator[Sound]:
    for kind, name, audio in sounds:
        for speed in SPEEDS[kind]:
            for piece in np.array_split(audio, max(1, len(audio) // (60 * RATE))):
                if speed != 1:
                    piece = soxr.resample(piece, RATE * speed, RATE, "MQ")
                    if random.random() < ROOM_SHARE:
                        piece = oaconvolve(piece, _room(random))[: len(piece)]
                yield kind, name, piece


def _room(random: np.random.Generator) -> np.ndarray:
    """A direct path and a tail of decaying noise, sparse at first."""
    time = np.arange(RATE // 2) / RATE
    echoes = random.standard_normal(len(time)) * (random.random(len(time)) < 0.01 + (time / 0.08) ** 2)
    response = echoes * 10 ** (-3 * time / random.uniform(0.15, 0.6))
    response *= 10 ** (-random.uniform(-4, 12) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def _made_up_noises(speech: list[np.ndarray], random: np.random.Generator) -> list[Sound]:
    """Hiss, hum and babble, which real rooms have and the noise corpus lacks."""
    length = 8 * RATE
    frequency = np.fft.rfftfreq(length, 1 / RATE)
    noises = []
    for number in range(MADE_UP_NOISES):
        white = np.fft.rfft(random.standard_normal(length))
        hiss = np.fft.irfft(white * (frequency + 50) ** -random.uniform(0, 1.2))
        pitch = random.choice([50, 60, 100, 120, random.integers(40, 400)])
        partials = (frequency % pitch == 0) * (frequency > 0)
        hum = np.fft.irfft(white * (partials + 0.003) * (frequency + 50) ** -random.uniform(0.3, 2))
        talkers = [speech[index] for index in random.integers(len(speech), size=random.integers(6, 20))]
        babble = sum(
            np.resize(np.roll(talk, random.integers(length)), length) / talk.std() for talk in talkers
        )
        for sort, noise in (("hiss", hiss), ("hum", hum), ("babble", babble)):
            noises.append(("noise", f"{sort}{number}", np.asarray(noise, np.float32)))
    return noises
