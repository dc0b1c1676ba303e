"""Notes to sound: through a sound font, or from recordings of single notes and strokes."""

import math
import re
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mido
import numba
import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from scripts.corpora import corpus_files
from scripts.training.songs.arrangements import DRUM_CHANNEL, Note, Part
from scripts.training.songs.effects import CLIP, CLIP_SECONDS, RATE

SLOT_SECONDS = CLIP_SECONDS + 1
NOTE_NAMES = ("c", "db", "d", "eb", "e", "f", "gb", "g", "ab", "a", "bb", "b")
# General MIDI's keys, and the names of the recordings that may stand for them. Other keys get a hi-hat.
DRUM_PIECES = {
    (35, 36): r"BD_0[4-8]|bd_|drum_bass|heavy_kick",
    (37, 38, 39, 40): r"SN\d?_0[3-8]|sn_|drum_snare|snare-snappy",
    (41, 43, 45, 47, 48, 50, *range(60, 67)): r"TM\d?_0[4-8]|drum_tom",
    (46,): r"HH3_|cymbal_open|open-p",
    (49, 52, 55, 57): r"CB\d?_|splash|crash|cymbal_hard",
    (51, 53, 59): r"RD\d?_|BL_|cymbal_soft",
    (42,): r"HH2?_0[3-8]|cymbal_closed|cymbal_pedal|hat-light",
}


def play_font(font: Path, tracks: list[list[Part]], *, general_midi: bool) -> Iterator[np.ndarray]:
    """A clip for each track. They are played one after another, so that the font is loaded once."""
    events = []
    for slot, parts in enumerate(tracks):
        origin = slot * SLOT_SECONDS
        for number, part in enumerate(parts[:DRUM_CHANNEL]):
            channel = DRUM_CHANNEL if part.role == "drums" and general_midi else number
            events.append((origin, [0xC0 + channel, part.program]))
            for note in part.notes:
                if 0 <= note.start < CLIP_SECONDS:
                    events += [(origin + 0.002 + time, data) for time, data in _messages(note, channel)]
            events += [(origin + CLIP_SECONDS + 0.3, [0xB0 + channel, off, 0]) for off in (120, 121)]
    events.append((len(tracks) * SLOT_SECONDS + 1, [0xB0, 120, 0]))
    events.sort(key=lambda event: event[0])
    gaps = np.diff([round(1000 * time) for time, _ in events], prepend=0).tolist()
    messages = [mido.Message.from_bytes(data, gap) for (_, data), gap in zip(events, gaps, strict=True)]
    with tempfile.NamedTemporaryFile(suffix=".mid") as score:
        mido.MidiFile(tracks=[mido.MidiTrack(messages)], ticks_per_beat=500).save(score.name)
        options = f"-niq -R0 -C0 -r{RATE} -Traw -Ofloat -F- -z4096 -o synth.polyphony=48".split()
        with subprocess.Popen(["fluidsynth", *options, font, score.name], stdout=subprocess.PIPE) as synth:
            assert synth.stdout
            for _ in tracks:
                stereo = np.frombuffer(synth.stdout.read(8 * SLOT_SECONDS * RATE), np.float32)
                yield stereo[: 2 * CLIP : 2] + stereo[1 : 2 * CLIP : 2]
            synth.stdout.read()


def _messages(note: Note, channel: int) -> Iterator[tuple[float, list[int]]]:
    pitch = int(np.clip(note.pitch, 0, 127))
    if note.vibrato:
        yield note.start, [0xB0 + channel, 1, int(250 * note.vibrato)]  # the wheel spans half a semitone
    yield note.start, [0x90 + channel, pitch, int(np.clip(note.velocity, 1, 127))]
    yield min(note.start + max(note.length - 0.003, 0.01), CLIP_SECONDS), [0x80 + channel, pitch, 0]


@cache
def _recording(path: Path) -> np.ndarray:
    audio, rate = soundfile.read(path, frames=160_000, dtype="float32", always_2d=True)
    audio = soxr.resample(audio.mean(axis=1), rate, RATE)
    return audio / np.abs(audio).max()


@numba.njit(fastmath=True)
def _add_note(
    out: np.ndarray, recording: np.ndarray, note: tuple[float, float, float, float, float, float], sway: float
) -> None:
    start, length, shift, gain, bend, vibrato = note
    position, speed, level = 0.0, 1.0, gain
    for sample in range(int((length + 0.1) * RATE)):
        place, index, time = int(start * RATE) + sample, int(position), sample / RATE
        if place >= len(out) or index + 1 >= len(recording):
            break
        if sample % 32 == 0:
            wobble = vibrato * min(time / 0.3, 1) * math.sin(2 * math.pi * sway * time)
            speed = 2 ** ((shift - bend * math.exp(-((time / 0.1) ** 2)) + wobble) / 12)
            level = gain * math.exp(-max(time - length, 0) / 0.02) * min((len(recording) - index) / 2000, 1)
        if place >= 0:
            out[place] += level * (
                recording[index] + (position - index) * (recording[index + 1] - recording[index])
            )
        position += speed


@cache
def _pitched(folder: Path) -> dict[int, list[Path]]:
    recordings: dict[int, list[Path]] = {}
    for path in corpus_files(folder, "*.wav"):
        if named := re.match(r"([a-g]b?)(\d)_", path.name):
            recordings.setdefault(NOTE_NAMES.index(named[1]) + 12 * int(named[2]) + 12, []).append(path)
    return recordings


def play_strings(folder: Path, notes: list[Note], random: Generator, *, written_above: int = 0) -> np.ndarray:
    """`written_above` is the semitones by which the recordings' names lie above their sound."""
    recordings, out = _pitched(folder), np.zeros(CLIP, np.float32)
    tuning = random.normal(0, 0.05, 128)
    for note in notes:
        nearest = min(recordings, key=lambda pitch: abs(pitch - written_above - note.pitch))
        shift = note.pitch + written_above - nearest + tuning[note.pitch]
        gain = (note.velocity / 100) ** 1.5
        recording = _recording(recordings[nearest][random.integers(len(recordings[nearest]))])
        played = (float(note.start), float(note.length), shift, gain, float(note.bend), float(note.vibrato))
        _add_note(out, recording, played, random.uniform(4.5, 6.5))
    return out


def play_drums(strokes: list[Path], notes: list[Note], random: Generator) -> np.ndarray:
    """On a kit put together at random from the recordings in `strokes`."""
    out, kit = np.zeros(CLIP, np.float32), {}
    for note in notes:
        if note.pitch not in kit:
            keys = next((keys for keys in DRUM_PIECES if note.pitch in keys), (42,))
            choices = [path for path in strokes if re.search(DRUM_PIECES[keys], path.name)]
            gain = (1 if keys[0] < 42 else 0.3) * random.lognormal(0, 0.4)
            kit[note.pitch] = _recording(choices[random.integers(len(choices))]), random.normal(0, 1.5), gain
        recording, shift, gain = kit[note.pitch]
        gain *= (note.velocity / 100) ** 1.5 * random.lognormal(0, 0.15)
        _add_note(
            out, recording, (float(note.start), 3.0, shift + random.normal(0, 0.15), gain, 0.0, 0.0), 0.0
        )
    return out
