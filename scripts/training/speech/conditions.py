"""What the world does to a voice on its way into a recording: speed, rooms and microphones."""

import math
from collections import defaultdict

import numba
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from scripts.training.bank import UNIT, Bank, Clip
from sepcore.stft import MODEL_FFT, MODEL_RATE

ROOM_SAMPLES = 8192  # half a second of each response is kept
WINDOW = torch.hann_window(MODEL_FFT)


@numba.njit(fastmath=True, cache=True)
def play(stored: np.ndarray, position: float, speed: float, out: np.ndarray) -> None:
    """Fill `out` from a bank's clip by cubic interpolation, starting again whenever the clip ends."""
    loop = len(stored) - 3
    position %= loop
    for sample in range(len(out)):
        index = int(position)
        p, q = np.float32(stored[index]), np.float32(stored[index + 1])
        r, s, f = np.float32(stored[index + 2]), np.float32(stored[index + 3]), np.float32(position - index)
        out[sample] = (
            q + 0.5 * f * (r - p + f * (2 * p - 5 * q + 4 * r - s + f * (3 * (q - r) + s - p)))
        ) / UNIT
        position += speed
        if position >= loop:
            position -= loop


class Rooms:
    """The bank's measured impulse responses, of unit energy. Each room has several places."""

    def __init__(self, bank: Bank) -> None:
        places = defaultdict(list)
        for clip in bank.clips:
            if clip.role == "room":
                response = np.pad(bank.audio(clip), (0, ROOM_SAMPLES - clip.length))
                places[clip.group].append(response / np.linalg.norm(response))
        self.rooms = [np.stack(each) for each in places.values()]

    def draw(self, random: Generator, places: int) -> np.ndarray:
        """Return (places, ROOM_SAMPLES) responses of one room, some with a shorter decay than it had."""
        room = self.rooms[random.integers(len(self.rooms))]
        seconds = np.arange(ROOM_SAMPLES, dtype=np.float32) / MODEL_RATE
        responses = room[random.integers(len(room), size=places)] * np.exp(-random.exponential(4) * seconds)
        return (responses / np.linalg.norm(responses, axis=1, keepdims=True)).astype(np.float32)


def convolve(audio: Tensor, responses: Tensor) -> Tensor:
    """Convolve along the last axis. The result is ROOM_SAMPLES longer than the audio."""
    length = audio.shape[-1] + ROOM_SAMPLES
    size = ROOM_SAMPLES * math.ceil(length / ROOM_SAMPLES)
    return torch.fft.irfft(torch.fft.rfft(audio, size) * torch.fft.rfft(responses, size), size)[..., :length]


def spectra(audio: Tensor, hop: int) -> Tensor:
    """Return the STFT (..., frames, bins) of the whole frames in (..., samples)."""
    return torch.fft.rfft(audio.unfold(-1, MODEL_FFT, hop) * WINDOW)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    """Draw values of this shape, with two more axes for frames and bins."""
    return low + (high - low) * torch.rand(*shape, 1, 1)


def chance(probability: float, *shape: int) -> Tensor:
    return (uniform(0, 1, *shape) < probability).float()


class Microphones:
    """Random frequency responses at the given frequencies, in Hz."""

    def __init__(self, hertz: Tensor) -> None:
        self.hertz = hertz
        octaves = torch.log1p(hertz / 300) / math.log1p(MODEL_RATE / 2 / 300)
        orders = torch.arange(1, 13)[:, None]
        self.ripples = torch.cos(torch.pi * orders * octaves) / orders**0.8

    def colour_db(self, *shape: int) -> Tensor:
        """Draw smooth equaliser curves of about ±1 dB."""
        return torch.randn(*shape, 1, len(self.ripples)) @ self.ripples

    def band_limits(self, *shape: int, telephone_share: float) -> Tensor:
        """Draw the gains in power of a telephone line, a codec's low-pass or a small microphone."""
        telephone = chance(telephone_share, *shape) > 0
        low_pass = uniform(5000, 8000, *shape) + 9000 * chance(0.7, *shape)
        top = torch.where(telephone, uniform(3300, 4000, *shape), low_pass)
        bottom = uniform(20, 330, *shape) * torch.where(telephone, chance(0.7, *shape), chance(0.1, *shape))
        return torch.sigmoid((top - self.hertz) / 25) / (1 + (bottom / (self.hertz + 1)) ** 6)


def noise_power(clip: Clip) -> float:
    """Return the power of the noise behind a clip's speech, which itself has a power of about 1."""
    return clip.features[0]
