"""The audio that the speech networks learn from, as mono at 16 kHz. docs/neural.md describes the folders."""

import csv
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scripts import recordings
from scripts.recordings import RATE, STEP

SECONDS_A_SPEAKER = 360
SECONDS_A_VOICE = 400
SECONDS_A_BACKGROUND = 100
BRIEF_VALIDATION_SPEAKERS = 8  # of each sex
OLDEST_CHILD = 13
SCRATCH = "usr/share/scratch/Media/Sounds"
# Scratch's singing and running water belong to the examples, so they are never trained on.
SHORT_SOUNDS = {
    "noise": [f"{SCRATCH}/{files}" for files in ("Animal/*", "Effects/[!W]*", "Electronic/*")],
    "music": [
        f"{SCRATCH}/Instruments/*",
        f"{SCRATCH}/Music Loops/[!H]*",  # not the beatboxing, which is a voice
        *(f"usr/share/sonic-pi/samples/{prefix}_*" for prefix in ("ambi", "guit", "loop")),
    ],
}


class Sound(NamedTuple):
    """`kind` is a bundled voice, female, male, child, words (a few by one person), noise or music."""

    kind: str
    name: str
    audio: np.ndarray


class Speaker(NamedTuple):
    corpus: str
    name: str
    kind: str
    files: list[Path]


def listed_speakers(corpora: Path, split: str) -> Iterator[Speaker]:
    """Those that `speakers.csv` puts in this split."""
    with (corpora / "large" / "speakers.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == split]
    for row in rows:
        folder, name = corpora / "large" / "speech" / row["corpus"], row["speaker"]
        files = sorted([*folder.glob(f"SPEAKER{name}/*.WAV"), *folder.glob(f"{name}/*/*.flac")])
        child = row["age"] and int(row["age"]) <= OLDEST_CHILD
        if files:
            kind = "child" if child else {"F": "female", "M": "male"}[row["sex"]]
            yield Speaker(row["corpus"], name if "libri" in row["corpus"] else f"ocean{name}", kind, files)


def trimmed(audio: np.ndarray) -> np.ndarray:
    """Without the silence at both ends, but for 80 ms."""
    level = np.square(audio[: len(audio) // STEP * STEP]).reshape(-1, STEP).mean(axis=1)
    loud = np.flatnonzero(np.convolve(level >= 0.003 * level.max(), np.ones(5), "same") >= 3)
    return audio[max(0, loud[0] - 8) * STEP : (loud[-1] + 9) * STEP] if len(loud) else audio


def joined(files: Iterable[Path], seconds: float) -> np.ndarray:
    """Utterances end to end, at most about `seconds` of them."""
    pieces, samples = [], 0
    for path in files:
        audio = recordings.read(path)
        pieces.append(trimmed(audio - audio.mean()))
        if (samples := samples + len(pieces[-1])) >= seconds * RATE:
            break
    return np.concatenate(pieces)


def sounds(
    corpora: Path, packages: Path, split: str, *, seconds: float = SECONDS_A_SPEAKER
) -> Iterator[Sound]:
    """Everything in "train" or "validation", with at most about `seconds` of each speaker."""
    for speaker in listed_speakers(corpora, split):
        # In a fixed shuffle, so that every chapter is heard.
        yield Sound(speaker.kind, speaker.name, joined(sorted(speaker.files, key=_hash), seconds))
    for sex in ("female", "male"):
        files = (corpora / "librispeech" / "train" / sex).iterdir()
        ranked = sorted(files, key=lambda path: hashlib.sha256(path.name.split("-")[0].encode()).digest())
        cut = BRIEF_VALIDATION_SPEAKERS
        for path in ranked[cut:] if split == "train" else ranked[:cut]:
            yield Sound(sex, path.name.split("-")[0], joined([path], seconds))
    for voice in recordings.VOICES:
        clips = [clip for _, clip in recordings.voice_clips(packages, voice, split)]
        yield Sound(voice, voice, np.concatenate(clips)[: SECONDS_A_VOICE * RATE])
    yield from backgrounds(corpora, packages, split)
    if split == "train":
        words = defaultdict(list)
        for path in sorted((corpora / "large" / "speech" / "commands").glob("*/*.wav")):
            words[path.name.split("_")[0]].append(path)
        yield from (Sound("words", name, joined(own, 20)) for name, own in words.items() if len(own) > 2)


def backgrounds(corpora: Path, packages: Path, split: str) -> Iterator[Sound]:
    """ESC's fold 5 is the test set, and each class's last recording validates."""
    paths = [path for path in sorted((corpora / "noise").glob("*/*")) if not path.name.startswith("5-")]
    last = {path.parent: path.stem.rsplit("-", 1)[0] for path in paths}
    for path in paths:
        if (path.stem.rsplit("-", 1)[0] == last[path.parent]) == (split == "validation"):
            yield Sound("noise", path.stem, recordings.read(path))
    for name, song in recordings.music_clips(packages, split):
        yield Sound("music", Path(name).name, _middle(song))
    if split == "train":
        for path in sorted(corpora.glob("large/noise/*/*.ogg")):
            yield Sound("noise", path.stem, _middle(recordings.read(path)))
        for kind, patterns in SHORT_SOUNDS.items():
            for path in sorted(path for pattern in patterns for path in packages.glob(pattern)):
                if len(sound := recordings.read(path)) >= RATE:
                    yield Sound(kind, path.stem, sound)


def _middle(audio: np.ndarray) -> np.ndarray:
    return audio[max(0, len(audio) - SECONDS_A_BACKGROUND * RATE) // 2 :][: SECONDS_A_BACKGROUND * RATE]


def _hash(path: Path) -> bytes:
    return hashlib.sha256(path.name.encode()).digest()
