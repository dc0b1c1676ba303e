"""What a studio does to a track, at random. Audio is mono float32 at RATE."""

import subprocess
from pathlib import Path

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy import ndimage, signal

RATE = 33_075  # three quarters of 44.1 kHz, so 3072 points give the bins that 4096 do there
CLIP_SECONDS = 10
CLIP = CLIP_SECONDS * RATE
STEP = 147  # samples in which loudness counts as steady


def read(path: Path, *, rate: int = RATE, start: float = 0, seconds: float = 600) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-ss", start, "-t", seconds, "-i", path, "-ac", 1, "-ar", rate]
    decoded = subprocess.run([*map(str, command), "-f", "f32le", "-"], capture_output=True, check=True)
    return np.frombuffer(decoded.stdout, np.float32)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def loudness(audio: np.ndarray) -> np.ndarray:
    """The RMS of each STEP."""
    return np.sqrt(np.square(audio[: len(audio) // STEP * STEP]).reshape(-1, STEP).mean(axis=1))


def normalise(audio: np.ndarray) -> np.ndarray:
    """To an RMS of 1 while it sounds."""
    level = ndimage.uniform_filter1d(loudness(audio) ** 2, 90)
    return audio / np.float32(np.sqrt(level[level >= 0.02 * level.max()].mean()) + 1e-9)


def band(audio: np.ndarray, kind: str, hertz: float, order: int = 2) -> np.ndarray:
    sections = signal.butter(order, hertz, kind, fs=RATE, output="sos")
    return signal.sosfilt(sections, audio + 1e-12).astype(np.float32)  # the offset avoids denormal numbers


def compress(audio: np.ndarray, random: Generator) -> np.ndarray:
    level = ndimage.gaussian_filter1d(loudness(normalise(audio)), log_uniform(random, 2, 12))
    gain = np.maximum(level, random.uniform(0.1, 0.8)) ** -random.uniform(0.3, 0.8)
    return audio * np.interp(np.arange(len(audio)) / STEP - 0.5, np.arange(len(gain)), gain).astype("f4")


def saturate(audio: np.ndarray, drive: float) -> np.ndarray:
    return np.tanh(normalise(audio) * np.float32(drive) + 0.15) - np.float32(np.tanh(0.15))


def _noise_tail(random: Generator, seconds: float) -> np.ndarray:
    """Noise of unit energy that falls by 60 dB in `seconds`."""
    decay = np.exp(-6.9 * np.arange(int(0.8 * seconds * RATE), dtype=np.float32) / (seconds * RATE))
    tail = random.standard_normal(len(decay), np.float32) * decay
    return tail / np.linalg.norm(tail)


def _convolve(audio: np.ndarray, response: np.ndarray) -> np.ndarray:
    size = scipy.fft.next_fast_len(len(audio) + len(response), real=True)
    return scipy.fft.irfft(scipy.fft.rfft(audio, size) * scipy.fft.rfft(response, size), size)[: len(audio)]


def reverberate(audio: np.ndarray, random: Generator, *, wet_db: float, echo: bool = False) -> np.ndarray:
    tail = band(_noise_tail(random, log_uniform(random, 0.25, 2.4)), "low", log_uniform(random, 2e3, 12e3), 1)
    tail = band(tail, "high", log_uniform(random, 60, 400), 1)
    response = np.zeros(2 * RATE + 2000, np.float32)
    gap = random.integers(100, 2000)
    response[gap : gap + len(tail)] = tail * 10 ** (wet_db / 20)
    response[random.integers(30, 900, 4)] += random.normal(0, 0.1, 4)
    response[0] = 1
    if echo:
        response[random.integers(RATE // 12, RATE // 2) * np.arange(1, 4)] += random.uniform(0.1, 0.4) ** (
            np.arange(1, 4)
        )
    return _convolve(audio, response)


def resonate(audio: np.ndarray, random: Generator) -> np.ndarray:
    """The ragged response of a loudspeaker's cabinet, or of an instrument's body."""
    response = _noise_tail(random, log_uniform(random, 0.004, 0.06)) * np.float32(random.uniform(0.3, 1))
    response[0] += 1
    return _convolve(audio, response)


def chorus(audio: np.ndarray, random: Generator) -> np.ndarray:
    time = np.arange(len(audio))
    hertz = log_uniform(random, 0.3, 6)
    sway = random.uniform(0.002, 0.008) * RATE / (2 * np.pi * hertz) * np.sin(2 * np.pi * hertz / RATE * time)
    return audio + 0.7 * np.interp(time - random.uniform(200, 800) - sway, time, audio).astype(np.float32)


def amplify(audio: np.ndarray, random: Generator, *, drive: float) -> np.ndarray:
    """A guitar amplifier, from clean at a drive of 0.2 to metal at 40."""
    audio = saturate(band(audio, "high", log_uniform(random, 100, 900), 1), drive)
    return resonate(band(band(audio, "low", log_uniform(random, 2800, 7000), 3), "high", 80), random)


def produce(audio: np.ndarray, role: str, random: Generator) -> np.ndarray:
    """The usual chain for a dry track of this role."""
    if role == "vocals":
        audio = band(audio, "high", log_uniform(random, 60, 260))
    if random.random() < (0.3 if role == "other" else 0.6):
        audio = compress(audio, random)
    if random.random() < (0.35 if role == "bass" else 0.15):
        audio = saturate(audio, log_uniform(random, 0.2, 2.5 if role == "bass" else 1))
    if role == "bass":
        return band(audio, "low", log_uniform(random, 400, 8000))
    if random.random() < {"vocals": 0.08, "other": 0.2, "drums": 0}[role]:
        audio = chorus(audio, random)
    if random.random() < 0.7:
        echo = role != "drums" and random.random() < 0.25
        audio = reverberate(audio, random, wet_db=random.uniform(-22, -5), echo=echo)
    return audio
