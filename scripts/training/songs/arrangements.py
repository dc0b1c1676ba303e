"""What a band plays: MMA's accompaniment styles over random chords, with guitars and solos added."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np
from numpy.random import Generator

from scripts.corpora import corpus_files
from scripts.training.songs.effects import CLIP_SECONDS

CHORDS = {"C": 0, "Dm": 2, "Em": 4, "F": 5, "G": 7, "Am": 9, "Bb": 10, "D": 2, "E": 4}
CHORD_SHARES = np.array([5, 2, 2, 4, 4, 4, 1, 0.5, 0.5]) / 23
POPULAR = re.compile(r"rock|rk|pop|beat|funk|soul|ballad|blues|metal|punk|countr|disco|reggae|folk|r.?b")
DRUM_CHANNEL = 9
BASS_PROGRAMS = range(32, 40)
PENTATONIC = np.array([octave * 12 + step for octave in range(11) for step in (0, 2, 4, 7, 9)])


class Note(NamedTuple):
    start: float  # seconds
    length: float
    pitch: int
    velocity: int
    bend: float = 0  # semitones from below
    vibrato: float = 0  # semitones


class Part(NamedTuple):
    role: str
    program: int  # General MIDI
    notes: list[Note]


class Arrangement(NamedTuple):
    parts: list[Part]
    chords: list[str]  # one for each bar
    beat: float  # seconds


def grooves(packages_root: Path) -> list[tuple[str, str, float]]:
    """(file, name, weight) of the styles in 4/4. Each file weighs the same, and popular music more."""
    found = []
    for path in corpus_files(packages_root, "usr/share/mma/lib/*/*.mma"):
        text = path.read_text("latin-1")
        names = re.findall(r"(?im)^DefGroove +(\S+)", text)
        names = [name for name in names if not re.search(r"(?i)intro|end|count|metronome|none", name)]
        if set(re.findall(r"(?im)^Time +(\S+)", text)) == {"4"}:
            weight = 4 if POPULAR.search(path.stem.lower()) else 1
            found += [(f"{path.parent.name}/{path.stem}", name, weight / len(names)) for name in names]
    return found


def arrange(packages_root: Path, file: str, groove: str, random: Generator) -> Arrangement:
    tempo = int(np.clip(random.normal(115, 25), 65, 180))
    bars = int(CLIP_SECONDS * tempo / 240) + 2
    chords = list(np.repeat(random.choice(list(CHORDS), bars, p=CHORD_SHARES), random.choice([1, 1, 2])))
    extensions = random.choice(["", "7"], bars, p=[0.8, 0.2])
    lines = [f"RndSeed {random.integers(1, 2**30)}", f"Tempo {tempo}", f"Use {file}", f"Groove {groove}"]
    with tempfile.TemporaryDirectory() as folder:
        score = Path(folder, "score.mma")
        score.write_text("\n".join([*lines, *map(str.__add__, chords, extensions), ""]))
        subprocess.run(
            [sys.executable, "-S", packages_root / "usr/bin/mma", score],
            env=os.environ | {"MMA_HOME": str(packages_root / "usr/share/mma")},
            capture_output=True,
            check=True,
        )
        return Arrangement(_parts(mido.MidiFile(score.with_suffix(".mid"), clip=True)), chords, 60 / tempo)


def _parts(midi: mido.MidiFile) -> list[Part]:
    programs: dict[int, int] = {}
    notes: dict[int, list[Note]] = {}
    held: dict[tuple[int, int], tuple[float, int]] = {}
    now = 0.0
    for message in midi:
        now += message.time
        if message.type == "program_change":
            programs[message.channel] = message.program
        elif message.type in ("note_on", "note_off"):
            if (key := (message.channel, message.note)) in held:
                start, velocity = held.pop(key)
                notes.setdefault(message.channel, []).append(Note(start, now - start, message.note, velocity))
            if message.type == "note_on" and message.velocity:
                held[key] = now, message.velocity
    parts = []
    for channel, played in notes.items():
        program = programs.get(channel, 0)
        role = "drums" if channel == DRUM_CHANNEL else "bass" if program in BASS_PROGRAMS else "other"
        parts.append(Part(role, program, played))
    return parts


def _voicing(chord: str, *, power: bool) -> list[int]:
    root = 40 + (CHORDS[chord] - 4) % 12
    third = 15 if chord.endswith("m") else 16
    return [root + step for step in ((0, 7, 12) if power else (0, 7, 12, third, 19, 24))]


def rhythm_guitar(song: Arrangement, style: str, random: Generator) -> list[Note]:
    """`style` is strum, power, pick or chop."""
    steps = 16 if song.beat > 0.55 and random.random() < 0.6 else 8
    strokes = np.flatnonzero(
        random.random(steps) < np.tile([0.85, 0.55], steps // 2) * random.uniform(0.3, 1.6)
    )
    strokes = np.arange(1, 8, 2) * (steps // 8) if style == "chop" else np.union1d(strokes, [0])
    ring = random.uniform(0.2, 0.7) if style == "chop" or random.random() < 0.2 else 1.0
    step, sweep, order = 4 * song.beat / steps, random.uniform(0.003, 0.014), random.integers(0, 6, steps)
    notes = []
    for bar, chord in enumerate(song.chords):
        strings = _voicing(chord, power=style == "power")
        for stroke, gap in zip(strokes, np.diff(strokes, append=steps + strokes[0]), strict=True):
            played = strings[2:][::-1] if (stroke % 2 and style != "power") or style == "chop" else strings
            length = gap * step * ring
            if style == "pick":
                played, length = [strings[order[stroke]]], min(3, steps - stroke) * step * 1.2
            start, force = (bar * steps + stroke) * step + random.normal(0, 0.008), random.uniform(70, 115)
            notes += [
                Note(start + sweep * number, length, pitch, int(force + random.normal(0, 5)))
                for number, pitch in enumerate(played)
            ]
    return notes


def bass_line(song: Arrangement, random: Generator) -> list[Note]:
    """Roots in quavers or longer, as in rock, with passing notes."""
    strokes = np.union1d(np.flatnonzero(random.random(8) < random.uniform(0.1, 1.3)), [0])
    legato, restless = random.uniform(0.7, 1), random.uniform(0, 0.6)
    return [
        Note(
            (bar * 8 + stroke) * song.beat / 2,
            gap * song.beat / 2 * legato,
            28
            + (CHORDS[chord] - 4) % 12
            + (random.choice([5, 7, 10, 12, 14]) if random.random() < restless else 0),
            random.integers(80, 120),
        )
        for bar, chord in enumerate(song.chords)
        for stroke, gap in zip(strokes, np.diff(strokes, append=8), strict=True)
    ]


def solo(song: Arrangement, random: Generator) -> list[Note]:
    """A tune in a singer's range, which the network must learn not to take for one."""
    home = degree = int(np.abs(PENTATONIC - random.uniform(57, 76)).argmin())
    unit, expression = song.beat / random.choice([1, 2, 2, 4]), random.random()
    notes, now = [], 0.0
    while now < CLIP_SECONDS + 2:
        length = unit * random.geometric(0.5)
        degree += round(random.normal(0.2 * (home - degree), 1.4))
        if random.random() < 0.85:
            bend = random.choice([1, 2]) * (random.random() < 0.3 * expression)
            vibrato = random.uniform(0, 0.5) * expression
            notes.append(Note(now, length, PENTATONIC[degree], random.integers(75, 120), bend, vibrato))
        now += length
    return notes
