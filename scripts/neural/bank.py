"""The audio as spectra, at several speeds and in some rooms, so that a training step only has to add.

python -m scripts.neural.bank RUN_FOLDER --corpora CORPORA --packages ROOT
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from scipy.signal import oaconvolve
from torch import Tensor

from scripts.neural import corpus
from scripts.neural.corpus import Sound
from scripts.neural.network import CELLS, FINE_BINS, pool
from sepcore.models.neural.network import BINS, VOICES
from sepcore.stft import MODEL_RATE as RATE
from sepcore.stft import model_transform, power

STRANGERS = ("female", "male", "child")
# Speed moves pitch and formants together, which makes new strangers. A named voice must stay recognisable.
SPEEDS = {
    **dict.fromkeys((*VOICES, "words"), (1,)),
    **dict.fromkeys(STRANGERS, (0.9, 1, 1.1)),
    "noise": (0.75, 0.88, 1, 1.15, 1.3),
    "music": (0.85, 1, 1.12),
}
PIECE_SECONDS = 14
ENOUGH_SECONDS = 120  # a speaker with less is heard at more than one speed in each piece
ROOM_SHARE = 0.25
MADE_UP_NOISES = 12  # of each sort
BABBLERS = 40


class Clip(NamedTuple):
    kind: str
    name: str
    speed: float
    in_a_room: bool
    start: int
    length: int


class Bank(NamedTuple):
    """`frames` holds every clip end to end, in float16 (frames, FINE_BINS + CELLS).

    A row is the fine bins' real parts, their imaginary parts, then the magnitudes of the pooled cells.
    """

    frames: Tensor
    clips: list[Clip]


def load_bank(run: Path, split: str) -> Bank:
    frames = np.memmap(run / f"{split}.frames", np.float16, mode="c").reshape(-1, FINE_BINS + CELLS)
    clips = json.loads((run / f"{split}.json").read_text("utf-8"))
    return Bank(torch.from_numpy(frames), [Clip(*clip) for clip in clips])


def write_bank(run: Path, split: str, sounds: Iterable[Sound]) -> None:
    """Only the training split is augmented."""
    variants = _variants(sounds) if split == "train" else ((sound, 1, False) for sound in sounds)
    clips, start = [], 0
    with (run / f"{split}.frames").open("wb") as file:
        for (kind, name, audio), speed, in_a_room in variants:
            spectrum = model_transform(RATE, window="hann").forward(audio / (20 * audio.std()))[:, :BINS]
            fine = torch.from_numpy(spectrum[:, :FINE_BINS])
            coarse = pool(torch.from_numpy(power(spectrum))[None])[0, :, FINE_BINS:CELLS].sqrt()
            file.write(torch.cat([fine.real, fine.imag, coarse], dim=1).half().numpy())
            clips.append(Clip(kind, name, speed, in_a_room, start, len(spectrum)))
            start += len(spectrum)
    (run / f"{split}.json").write_text(json.dumps(clips), "utf-8")


def _variants(sounds: Iterable[Sound]) -> Iterator[tuple[Sound, float, bool]]:
    random = np.random.default_rng(0)
    for kind, name, audio in _with_made_up_noises(sounds, random):
        speeds = SPEEDS[kind]
        copies = int(np.ceil(ENOUGH_SECONDS * RATE / len(audio))) if kind in STRANGERS else len(speeds)
        for number, piece in enumerate(np.array_split(audio, max(1, len(audio) // (PIECE_SECONDS * RATE)))):
            for speed in np.roll(speeds, number)[:copies].tolist():
                copy = piece
                if speed != 1:
                    copy = soxr.resample(piece, RATE * speed * random.uniform(0.98, 1.02), RATE, "MQ")
                if in_a_room := random.random() < ROOM_SHARE:
                    copy = oaconvolve(copy, room_response(random))[: len(copy)]
                if copy.any():
                    yield Sound(kind, name, copy), speed, in_a_room


def _with_made_up_noises(sounds: Iterable[Sound], random: np.random.Generator) -> Iterator[Sound]:
    talkers = []
    for sound in sounds:
        if sound.kind in STRANGERS and len(talkers) < BABBLERS:
            talkers.append(sound.audio[: 30 * RATE].copy())
        yield sound
    yield from _made_up_noises(talkers, random)


def room_response(random: np.random.Generator) -> np.ndarray:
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
            noises.append(Sound("noise", f"{sort}{number}", np.asarray(noise, np.float32)))
    return noises


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--packages", type=Path, required=True, help="what scripts.recordings.unpack returns")
    given = parser.parse_args()
    given.run.mkdir(parents=True, exist_ok=True)
    for split in ("validation", "train"):
        write_bank(given.run, split, corpus.sounds(given.corpora, given.packages, split))


if __name__ == "__main__":
    main()
