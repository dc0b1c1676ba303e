"""The assembled four-stem piece: two sung phrases from Scratch over four bars of sampled instruments.

The singing keeps to the E minor pentatonic scale. It holds B, falls through A and G, circles E, and ends
A G E D E; each bar's chord contains the notes that are held over it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sepcore.audio import read_audio, resample

RATE = 44_100
BEAT = RATE * 60 / 96  # in samples: four bars last 10 s
LENGTH = round(16 * BEAT)
TUNING = 0.3  # semitones: the singer is sharp of A 440, and the band follows

SOUND_FONT = "usr/share/sounds/sf2/FluidR3_GM.sf2"
SINGING = "usr/share/scratch/Media/Sounds/Vocals"
PHRASES = {"Oooo-badada.mp3": 0, "Hey-yay-hey.mp3": 12}  # the beat on which each starts
LEVELS_DB = {"bass": -3, "drums": -4, "other": -3, "vocals": 0}

# MIDI keys of each bar's bass root and chord: Em7, Cmaj7, Am7, Dsus2.
BARS = [(40, (55, 59, 62, 64)), (36, (55, 59, 60, 64)), (33, (55, 57, 60, 64)), (38, (50, 57, 62, 64))]
PIANO, FINGERED_BASS, STRINGS, STANDARD_KIT = 0, 33, 48, 0
KICK, SNARE, CLOSED_HAT, OPEN_HAT, LOW_TOM, HIGH_TOM, CRASH = 36, 38, 42, 46, 45, 48, 49


class Note(NamedTuple):
    beat: float
    beats: float
    key: int
    velocity: int


def assemble(packages_root: Path) -> dict[str, np.ndarray]:
    """The stems, each mono (samples,) at RATE."""
    font = packages_root / SOUND_FONT
    stems = {
        "bass": _play(font, FINGERED_BASS, _bass()),
        "drums": _play(font, STANDARD_KIT, _drums(), drums=True),
        "other": _play(font, PIANO, _piano()) + 0.4 * _play(font, STRINGS, _strings()),
        "vocals": _sing(packages_root / SINGING),
    }
    return {name: stem * 10 ** (LEVELS_DB[name] / 20) for name, stem in stems.items()}


def _bass() -> Iterator[Note]:
    for bar, (root, _) in enumerate(BARS):
        for beat, beats, interval in ((0, 1.4, 0), (1.5, 0.45, 0), (2, 0.9, 7), (3, 0.45, 12), (3.5, 0.4, 7)):
            yield Note(4 * bar + beat, beats, root + interval, 105 if beat == 0 else 90)


def _drums() -> Iterator[Note]:
    hits = [(0.0, CRASH, 75)]
    for start in range(0, 16, 4):
        hits += [(start + beat, KICK, 110) for beat in (0, 1.5, 2)]
        hits += [(start + beat, SNARE, 100) for beat in (1, 3)]
        hits += [(start + eighth / 2, CLOSED_HAT, 60 if eighth % 2 else 80) for eighth in range(7)]
    hits += [(start + 3.5, OPEN_HAT, 65) for start in (0, 4, 8)]
    hits += [(15.25, SNARE, 75), (15.5, HIGH_TOM, 90), (15.75, LOW_TOM, 95)]
    return (Note(beat, 0.2, key, velocity) for beat, key, velocity in hits)


def _piano() -> Iterator[Note]:
    for bar, (_, chord) in enumerate(BARS):
        for beat, beats, velocity in ((0, 1.4, 85), (1.5, 1.4, 72), (3, 0.9, 76)):
            yield from (Note(4 * bar + beat, beats, key, velocity) for key in chord)


def _strings() -> Iterator[Note]:
    for bar, (_, chord) in enumerate(BARS):
        yield from (Note(4 * bar, 3.8, key + 12, 70) for key in chord[1::2])


def _play(font: Path, program: int, notes: Iterator[Note], *, drums: bool = False) -> np.ndarray:
    """One instrument, at unit variance."""
    import tinysoundfont

    synth = tinysoundfont.Synth(samplerate=RATE)
    synth.program_select(0, synth.sfload(str(font)), 0, program, is_drums=drums)
    synth.set_tuning(0, 0 if drums else TUNING)
    events = sorted(
        (round(beat * BEAT), velocity, note.key)
        for note in notes
        for beat, velocity in ((note.beat, note.velocity), (note.beat + note.beats, 0))
    )
    audio, now = np.zeros(LENGTH), 0
    for sample, velocity, key in [*events, (LENGTH, 0, 0)]:
        if sample > now:
            stereo = np.frombuffer(synth.generate(sample - now), np.float32).reshape(-1, 2)
            audio[now:sample], now = stereo.mean(axis=1), sample
        if velocity:
            synth.noteon(0, key, velocity)
        else:
            synth.noteoff(0, key)
    return audio / audio.std()


def _sing(folder: Path) -> np.ndarray:
    audio = np.zeros(LENGTH)
    for name, beat in PHRASES.items():
        recorded, rate = read_audio(folder / name)
        phrase = resample(recorded[0], rate, RATE)
        start = round(beat * BEAT)
        audio[start : start + len(phrase)] += phrase
    return audio / audio.std()
