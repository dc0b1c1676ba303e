"""Instruments that phrase like singers, so that scoops, glides and vibrato alone do not make a voice."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from scripts.training.songs import effects
from scripts.training.songs.arrangements import Note, Part
from scripts.training.songs.band import FONTS
from scripts.training.songs.effects import CLIP, CLIP_SECONDS
from scripts.training.songs.instruments import play_font
from scripts.training.songs.singer import FRAME, melody, wander

# General MIDI's accordion, harmonica, driven guitars, bowed strings, brass, reeds, pipes and synth leads.
PROGRAMS = (21, 22, *[29, 30] * 4, 40, 41, 42, *range(56, 61), *range(64, 85), 87, 109, 110, 111)
AMPLIFIED_SHARE = 0.2


def record(data: Path, count: int, random: Generator) -> Iterator[np.ndarray]:
    """Yield `count` solos on each font's instruments."""
    for font in FONTS:
        pitches = random.integers(52, 80, count).tolist()
        tracks = [
            [
                Part(
                    "other",
                    int(random.choice(PROGRAMS)),
                    [Note(0, CLIP_SECONDS, pitch, random.integers(60, 125))],
                )
            ]
            for pitch in pitches
        ]
        held = play_font(data / "packages/root/usr/share/sounds" / font, tracks, general_midi=True)
        for pitch, note in zip(pitches, held, strict=True):
            if note.std() < 1e-5:
                continue
            solo = phrase(note, pitch, random)
            if random.random() < AMPLIFIED_SHARE:
                solo = effects.amplify(solo, random, drive=effects.log_uniform(random, 0.5, 20))
            yield solo


def phrase(note: np.ndarray, pitch: int, random: Generator) -> np.ndarray:
    """Bend one held note along a singer's melody, and begin it anew at each breath."""
    lengths = (random.integers(14, 33) * random.geometric(random.uniform(0.25, 0.6), 80)).tolist()
    path = melody(lengths, pitch, random)
    frames, time = np.arange(len(path)), np.arange(CLIP) / FRAME
    travelled = np.cumsum(2 ** ((np.interp(time, frames, path) - pitch) / 12))
    level, origins = np.exp(random.uniform(0.05, 0.35) * wander(random, len(path), 12)), np.zeros(CLIP)
    for start in np.cumsum(lengths)[random.random(len(lengths)) < random.uniform(0.2, 0.8)]:
        if start * FRAME < CLIP:
            origins[start * FRAME :] = travelled[start * FRAME]
            level[max(0, start - 4 - random.integers(50) * (random.random() < 0.25)) : start + 1] = 0
    gain = np.interp(time, frames, ndimage.gaussian_filter1d(level, 1))
    return (gain * np.interp(travelled - origins, np.arange(len(note)), note)).astype(np.float32)
