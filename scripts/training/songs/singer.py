"""More singers than there are recordings of: speech set to a melody, and singing given another voice.

WORLD splits a voice into its pitch and its spectral envelope, and harmonics and noise put it together again.
"""

from itertools import pairwise
from typing import NamedTuple

import numba
import numpy as np
import pyworld
import scipy.fft
from numpy.random import Generator
from scipy import ndimage, signal

from scripts.training.songs.effects import CLIP_SECONDS, RATE, log_uniform

ANALYSIS_RATE = 16_000
FRAMES_A_SECOND = 100
FRAME = RATE // FRAMES_A_SECOND
HERTZ = np.linspace(0, RATE / 2, FRAME + 1)  # of the envelopes that are sung
SCALE = np.array([octave * 12 + step for octave in range(11) for step in (0, 2, 4, 5, 7, 9, 11)])
HARMONIES = (-7, -5, -3, -2, 0, 0, 2, 2, 4, 7)  # in degrees of the scale; 0 doubles the lead


class Voice(NamedTuple):
    pitch: np.ndarray  # (frames,), as MIDI note numbers, bridged where unvoiced
    voiced: np.ndarray
    envelope: np.ndarray  # (frames, bins to 8 kHz), as log power


def analyse(audio: np.ndarray) -> Voice | None:
    """`audio` is at ANALYSIS_RATE. None if it is hardly voiced."""
    audio = audio.astype(np.float64)
    hertz, times = pyworld.dio(
        audio, ANALYSIS_RATE, f0_ceil=900, frame_period=1000 / FRAMES_A_SECOND, speed=4, allowed_range=0.2
    )
    voiced = hertz > 0
    if voiced.sum() < max(FRAMES_A_SECOND, len(voiced) / 3):
        return None
    envelope = np.log(pyworld.cheaptrick(audio, hertz, times, ANALYSIS_RATE) + 1e-14).astype(np.float32)
    pitch = np.interp(times, times[voiced], 69 + 12 * np.log2(hertz[voiced] / 440))
    # The tracker drops frames inside vowels. A loud frame whose power lies low is voiced all the same.
    low, high = envelope[:, 10:80].max(axis=1), envelope[:, 200:].max(axis=1)
    return Voice(pitch, voiced | ((low > np.median(low[voiced]) - 2.5) & (low > high + 2)), envelope)


def _wander(random: Generator, frames: int, smoothing: float) -> np.ndarray:
    noise = ndimage.gaussian_filter1d(random.standard_normal(frames), smoothing)
    return noise / noise.std()


def _syllables(voice: Voice, random: Generator) -> list[np.ndarray]:
    """For each sung syllable, the spoken frame that each of its frames shows. Vowels take the stretch."""
    strength = ndimage.gaussian_filter1d(np.exp(voice.envelope[:, 20:160] / 2).mean(axis=1) * voice.voiced, 2)
    peaks, _ = signal.find_peaks(strength, distance=12, prominence=0.08 * strength.max())
    dips = [first + strength[first:second].argmin() for first, second in pairwise(peaks)]
    edges = [0, *dips, len(strength) - 1]
    unit, patience = random.uniform(14, 32), random.uniform(0.25, 0.65)
    syllables = []
    for start, stop in pairwise(edges):
        vowel = (strength[start:stop] / (strength[start:stop].max() + 1e-12)) ** 4 + 1e-6
        extra = max(0, unit * random.geometric(1 - patience) - 0.6 * (stop - start))
        extra += random.uniform(40, 160) * (random.random() < 0.1)
        ends = np.cumsum(1 + extra * vowel / vowel.sum())
        syllables.append(np.interp(np.arange(int(ends[-1])), ends, np.arange(start, stop)))
    return syllables


def _melody(lengths: list[int], centre: float, random: Generator) -> np.ndarray:
    """A singer's path through a random tune, with scoops, falls, overshoot, vibrato and drift."""
    home = degree = int(np.abs(SCALE - centre).argmin())
    looseness, vibrato = random.uniform(0.2, 1.2), log_uniform(random, 0.08, 0.9)
    notes, depths = [], []
    for length in lengths:
        time, note = np.arange(length), np.zeros(length)
        for start in [0, *np.sort(random.integers(0, length, random.poisson(length / 90)))]:
            degree += round(random.normal(0.25 * (home - degree), 1.3))
            note[start:] = SCALE[degree] + random.normal(0, 0.15 * looseness)
        note -= looseness * random.exponential(1.2) * np.exp(-time / random.uniform(3, 12))
        note -= looseness * random.exponential(2) * (random.random() < 0.3) * np.exp((time - length) / 8)
        notes.append(note)
        depths.append(
            vibrato * random.uniform(0.3, 1.3) * np.clip((time - random.uniform(10, 40)) / 25, 0, 1)
        )
    target = np.concatenate(notes)
    frames = len(target)
    pole = np.exp(random.uniform(0.3, 0.7) * np.exp(1j * random.uniform(2.1, 2.8)))
    feedback = np.poly([pole, pole.conjugate()]).real
    path = target[0] + signal.lfilter([feedback.sum()], feedback, target - target[0])
    turns = np.cumsum(random.uniform(4.6, 6.8) + 0.4 * _wander(random, frames, 20)) / FRAMES_A_SECOND
    path += ndimage.gaussian_filter1d(np.concatenate(depths), 3) * np.sin(2 * np.pi * turns)
    return path + looseness * (0.16 * _wander(random, frames, 9) + 0.09 * _wander(random, frames, 2))


def sing(speech: Voice, random: Generator, *, parts: int = 1) -> np.ndarray:
    """Set speech to a tune. Each further part follows it at a fixed number of the scale's degrees."""
    spoken = float(np.median(speech.pitch[speech.voiced]))
    if random.random() < 0.07:  # rap
        return revoice(speech, random)
    syllables = _syllables(speech, random)
    centre = np.clip(spoken + random.uniform(1, 19 if spoken < 52 else 15), 47, 73)
    pitch = _melody(list(map(len, syllables)), centre, random)[: CLIP_SECONDS * FRAMES_A_SECOND]
    shown = np.concatenate(syllables)[: len(pitch)]
    before, share = shown.astype(int), (shown % 1).astype(np.float32)[:, None]
    inflection = np.clip(speech.pitch - ndimage.median_filter(speech.pitch, 15), -2, 2)
    pitch += random.uniform(0.1, 0.8) * np.interp(shown, np.arange(len(inflection)), inflection)
    envelope = speech.envelope[before] * (1 - share) + speech.envelope[before + 1] * share
    # Singers hold a syllable's level, where speakers let it drop.
    level = np.log(np.exp(envelope).sum(axis=1))
    voiced = speech.voiced[before]
    lift = np.clip(np.percentile(level, 80) - level, -3, 4) * voiced * random.uniform(0.3, 0.85)
    lift = ndimage.gaussian_filter1d(lift, 2) + 0.25 * _wander(random, len(lift), 4)
    lead = Voice(pitch, voiced, envelope + lift[:, None])
    audio = _synthesise(lead, random.uniform(0.94, 1.12), random)
    for degrees in random.choice(HARMONIES, parts - 1):
        part = _synthesise(_in_harmony(lead, degrees, random), random.uniform(0.9, 1.2), random)
        audio += np.roll(part, random.integers(RATE // 30)) * np.float32(random.uniform(0.4, 1))
    return audio


def _in_harmony(lead: Voice, degrees: int, random: Generator) -> Voice:
    steps = np.arange(len(SCALE))
    pitch = np.interp(np.interp(lead.pitch, SCALE, steps) + degrees, steps, SCALE)
    return lead._replace(pitch=pitch + random.uniform(0.05, 0.2) * _wander(random, len(pitch), 8))


def revoice(voice: Voice, random: Generator) -> np.ndarray:
    """The same performance, from a throat of another size and in another register."""
    middle = float(np.median(voice.pitch[voice.voiced]))
    shift = round(random.uniform(49, 71) - middle)
    pitch = voice.pitch + shift + random.uniform(0, 0.15) * _wander(random, len(voice.pitch), 5)
    return _synthesise(voice._replace(pitch=pitch), 2 ** (shift / 80 + random.normal(0, 0.08)), random)


def _synthesise(voice: Voice, formant_ratio: float, random: Generator) -> np.ndarray:
    effort = random.random()  # a loud voice has a higher first formant, a weaker fundamental and more edge
    heard = HERTZ / formant_ratio / (1 + 0.25 * effort * np.exp(-HERTZ / 900))
    folded = np.where(heard < 7000, heard, 7000 - np.abs((heard - 5500) % 3000 - 1500))
    columns = np.rint(folded / (ANALYSIS_RATE / 2) * (voice.envelope.shape[1] - 1)).astype(int)
    colour_db = effort * np.interp(HERTZ, [150, 700, 3000, 6000], [-10, 0, random.uniform(0, 12), 2])
    colour_db -= random.uniform(1, 3.5) * np.maximum(heard - 7000, 0) / 1000
    power = np.exp(voice.envelope[:, columns].astype(np.float32) + (colour_db / 4.343).astype(np.float32))
    breath = np.clip(log_uniform(random, 0.01, 0.15) + (HERTZ / random.uniform(4000, 11000)) ** 2, 0, 0.99)
    hertz = 440 * 2 ** ((voice.pitch - 69) / 12)
    noisy = np.where(voice.voiced[:, None], breath**2, 1).astype(np.float32)
    offsets = np.exp(2j * np.pi * random.random(200)).astype(np.complex64)
    audio = _harmonics(hertz, np.sqrt(power * (1 - noisy)), offsets) + _noise(np.sqrt(power * noisy), random)
    if random.random() < 0.15:  # a rasp: every other pulse is stronger
        frame = np.arange(len(audio)) / FRAME
        depth = np.clip(0.4 * _wander(random, len(hertz), 15), 0, 0.8)
        frames = np.arange(len(hertz))
        audio *= 1 + np.interp(frame, frames, depth) * np.sin(
            np.pi / RATE * np.cumsum(np.interp(frame, frames, hertz))
        )
    return audio.astype(np.float32)


@numba.njit(fastmath=True)
def _harmonics(hertz: np.ndarray, density: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A voice at these pitches, whose spectral density, as an amplitude, is (frames, HERTZ)."""
    out = np.zeros((len(hertz) - 1, FRAME), np.float32)
    ramp = (np.arange(FRAME) / FRAME).astype(np.float32)
    cos, sin, phase = np.empty(FRAME, np.float32), np.empty(FRAME, np.float32), 0.0
    for frame in range(len(out)):
        first, last, row = hertz[frame], hertz[frame + 1], out[frame]
        for n in range(FRAME):
            cos[n], sin[n] = np.cos(np.float32(phase)), np.sin(np.float32(phase))
            phase += 2 * np.pi / RATE * (first + ramp[n] * (last - first))
        phase %= 2 * np.pi
        real, imaginary = cos.copy(), sin.copy()
        for number in range(1, min(len(offsets), int(11_000 / max(first, last)))):
            start = _amplitude(density[frame], first, number)
            rise = _amplitude(density[frame + 1], last, number) - start
            a, b = offsets[number].real, offsets[number].imag
            for n in range(FRAME):
                x, y = real[n], imaginary[n]
                row[n] += (start + rise * ramp[n]) * (a * x + b * y)
                real[n], imaginary[n] = x * cos[n] - y * sin[n], x * sin[n] + y * cos[n]
    return out.ravel()


@numba.njit(fastmath=True)
def _amplitude(density: np.ndarray, pitch: float, number: int) -> np.float32:
    place = number * pitch * 2 * FRAME / RATE
    below, share = int(place), place % 1
    return np.float32((density[below] * (1 - share) + density[below + 1] * share) * np.sqrt(4 * pitch / RATE))


def _noise(density: np.ndarray, random: Generator) -> np.ndarray:
    white = random.standard_normal((len(density), 2 * len(HERTZ)), np.float32).view(np.complex64)
    window = np.sqrt(signal.get_window("hann", 2 * FRAME) / 2).astype(np.float32)
    frames = scipy.fft.irfft(white * density, norm="ortho") * window
    return (frames[:-1, FRAME:] + frames[1:, :FRAME]).ravel()
