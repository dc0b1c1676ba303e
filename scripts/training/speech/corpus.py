"""The recordings that the speech networks learn from, by shelf, as mono at 16 kHz.

Speakers are never in two splits. docs/training.md describes the folders.
"""

import csv
import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.io
import soxr

from scripts import recordings
from scripts.corpora import corpus_files
from scripts.recordings import RATE, STEP
from scripts.training.bank import Sound

STRANGERS = ("female", "male", "child", "adult")  # an "adult" is someone whose sex the corpus does not give
BACKGROUNDS = ("noise", "music")

BRIEF_VALIDATION_SPEAKERS = 8  # of each sex
VALIDATION_SHARE = 0.08  # of the Common Voice speakers with three clips or more
VALIDATION_ROOMS = ("binaural_meeting", "phone_kitchen")  # no network is trained on these
VALIDATION_NOISES = ("berlin", "esc-10-validation")  # folders
OLDEST_CHILD = 13
WORDS_A_CLIP, CLIPS_OF_BURSTS = 8, 5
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
AUDIO_SUFFIXES = {".flac", ".m4a", ".mp3", ".ogg", ".wav"}


class Speaker(NamedTuple):
    corpus: str
    name: str
    sex: str
    role: str
    files: list[Path]


def listed_speakers(corpora: Path, split: str) -> Iterator[Speaker]:
    """Yield the speakers that `speakers.csv` puts in this split."""
    for row in _table(corpora / "large/speakers.csv", ","):
        corpus, number = row["corpus"], row["speaker"]
        if row["split"] == split and corpus != "emodb":  # which is listed, but is not among the corpora
            name, pattern = (
                (number, f"{number}/*/*.flac")
                if "libri" in corpus
                else (f"ocean{number}", f"SPEAKER{number}/*.WAV")
            )
            sex = {"F": "female", "M": "male"}[row["sex"]]
            role = "child" if row["age"] and int(row["age"]) <= OLDEST_CHILD else sex
            yield Speaker(corpus, name, sex, role, corpus_files(corpora / "large/speech" / corpus, pattern))


def room_response(path: Path) -> np.ndarray:
    """Read one of the Aachen responses."""
    return soxr.resample(scipy.io.loadmat(path)["h_air"].ravel(), 48_000, RATE)


def trimmed(audio: np.ndarray) -> np.ndarray:
    """Cut the silence at both ends, but for 80 ms."""
    level = _step_power(audio)
    loud = np.flatnonzero(np.convolve(level >= 0.003 * level.max(), np.ones(5), "same") >= 3)
    return audio[max(0, loud[0] - 8) * STEP : (loud[-1] + 9) * STEP] if len(loud) else audio


def joined(files: Iterable[Path], seconds: float) -> np.ndarray:
    """Put utterances end to end, at most about `seconds` of them."""
    pieces, samples = [], 0
    for path in files:
        audio = recordings.read(path)
        pieces.append(trimmed(audio - audio.mean()))
        if (samples := samples + len(pieces[-1])) >= seconds * RATE:
            break
    return np.concatenate(pieces)


def as_sound(group: str, role: str, audio: np.ndarray) -> Sound:
    """Scale audio to an RMS of 1, and note the power of its quietest stretches."""
    audio = (audio - audio.mean()) / (audio.std() + np.float32(1e-9))
    return Sound(group, role, audio, [float(f"{np.quantile(_step_power(audio), 0.05):.3g}")])


def read_speech(corpora: Path, split: str) -> Iterator[Sound]:
    """LibriSpeech and speechocean762."""
    for speaker in listed_speakers(corpora, split):
        yield from _utterances(speaker.name, speaker.role, speaker.files)
    listed = {row["speaker"] for row in _table(corpora / "large/speakers.csv", ",")}
    for sex in ("female", "male"):
        paths = {path.name.split("-")[0]: path for path in (corpora / "librispeech/train" / sex).iterdir()}
        for rank, name in enumerate(sorted(paths, key=_hash)):
            if name not in listed and split == (
                "validation" if rank < BRIEF_VALIDATION_SPEAKERS else "train"
            ):
                yield from _utterances(name, sex, [paths[name]])


def common_voice(corpora: Path, split: str) -> Iterator[Sound]:
    """Volunteers on their own microphones. Their anonymous ids serve as labels and as nothing else."""
    folders = corpus_files(corpora, "*/speech/common-voice-*")
    tables = [
        row for folder in folders for path in sorted(folder.rglob("*.tsv")) for row in _table(path, "\t")
    ]
    rows = {row["path"]: row for row in tables if row.get("client_id")}
    paths = {path.name: path for folder in folders for path in sorted(folder.rglob("*.mp3"))}
    clips = Counter(rows[name]["client_id"] for name in paths if name in rows)
    for name, path in paths.items():
        row = rows.get(name, {})
        speaker, sex = row.get("client_id", ""), (row.get("gender") or "").partition("_")[0]
        # Many English clips have no id, so an English speaker could not be kept out of training.
        held_out = clips[speaker] >= 3 and "_en_" not in name and _hash(speaker)[0] < 256 * VALIDATION_SHARE
        if split == ("validation" if held_out else "train"):
            yield from _utterances(speaker[:16], sex if sex in STRANGERS else "adult", [path])


def short_phrases(corpora: Path, split: str) -> Iterator[Sound]:
    """Names, numbers, orders and short sentences, most of them on home microphones."""
    speech = corpora / "large/speech"
    if split == "train":
        for folder in corpus_files(speech, "an4/*/*"):
            sex = "female" if folder.name.startswith("f") else "male"
            yield from _utterances(f"an4-{folder.name}", sex, sorted(folder.glob("*.wav")))
        for path in corpus_files(speech, "alphanumeric/*/*.wav"):
            yield from _utterances(path.stem, "adult", [path])
        yield from _utterances("", "adult", corpus_files(speech, "coffee-orders/*.wav"))
        for table in corpus_files(corpora, "more/speech/malayalam/speech.tsv"):
            users = {Path(row["fileName"]).name: row["user"] for row in _table(table, "\t")}
            for path in corpus_files(table.parent, "audio/*.webm"):
                yield from _utterances(users.get(path.name, ""), "adult", [path])


def words(corpora: Path, split: str) -> Iterator[Sound]:
    """Single words, which stand for short replies. A clip has several by one speaker."""
    speakers = defaultdict(list)
    for corpus, field in (("commands", -3), ("arabic-commands", 0), ("fsdd", 1)) if split == "train" else ():
        files = corpus_files(corpora, f"*/speech/{corpus}/**/*.wav")
        takes = {path.parts[-2:]: path for path in files}  # each once
        for _, path in sorted(takes.items(), key=lambda take: _hash("/".join(take[0]))):
            speakers[f"{corpus}-{path.name.split('_')[field]}"].append(path)
    for speaker, paths in speakers.items():
        for first in range(0, min(len(paths) - 1, 20 * WORDS_A_CLIP), WORDS_A_CLIP):
            yield as_sound(speaker, "adult", joined(paths[first : first + WORDS_A_CLIP], WORDS_A_CLIP))


def bursts(corpora: Path, split: str) -> Iterator[Sound]:
    """Laughs, sighs, breaths and grunts: the first take of each of EmoGator's emotions, several to a clip."""
    speakers = defaultdict(list)
    for path in corpus_files(corpora, "more/voices/emogator/*-1.mp3") if split == "train" else ():
        speakers[f"emogator-{path.name[:6]}"].append(path)
    for speaker, paths in speakers.items():
        for first in range(CLIPS_OF_BURSTS):
            yield as_sound(speaker, "burst", joined(paths[first::CLIPS_OF_BURSTS], np.inf))


def soundtracks(corpora: Path, split: str) -> Iterator[Sound]:
    for path in recordings.soundtrack_files(corpora, split) if split == "train" else ():
        yield as_sound(path.stem, "music", recordings.read(path))


def bundled_voices(corpora: Path, split: str) -> Iterator[Sound]:
    for voice in recordings.VOICES:
        for _, audio in recordings.voice_clips(corpora / "packages/root", voice, split):
            yield as_sound(voice, voice, audio)


def backgrounds(corpora: Path, split: str) -> Iterator[Sound]:
    """ESC's fold 5 is the test set. The last recording of each class in `noise` validates."""
    packages = corpora / "packages/root"
    paths = [path for path in corpus_files(corpora, "noise/*/*") if not path.name.startswith("5-")]
    last = {path.parent: path.stem.rsplit("-", 1)[0] for path in paths}
    for path in paths:
        if split == ("validation" if path.stem.rsplit("-", 1)[0] == last[path.parent] else "train"):
            yield as_sound(path.stem, "noise", recordings.read(path))
    for path in corpus_files(corpora, "large/noise/**/*") + corpus_files(corpora, "more/noise/**/*"):
        held_out = path.parent.name in VALIDATION_NOISES
        if path.suffix in AUDIO_SUFFIXES and split == ("validation" if held_out else "train"):
            yield as_sound(path.stem, "noise", recordings.read(path))
    for name, song in recordings.music_clips(packages, split):
        yield as_sound(Path(name).name, "music", song)
    for role, patterns in SHORT_SOUNDS.items() if split == "train" else ():
        for path in sorted(path for pattern in patterns for path in corpus_files(packages, pattern)):
            if len(audio := recordings.read(path)) >= RATE:
                yield as_sound(path.stem, role, audio)


SHELVES: list[Callable[[Path, str], Iterator[Sound]]] = [
    read_speech,
    backgrounds,
    words,
    short_phrases,
    bundled_voices,
    common_voice,
    bursts,
    soundtracks,
]


def _utterances(speaker: str, role: str, files: Iterable[Path]) -> Iterator[Sound]:
    for path in files:
        if len(audio := recordings.read(path)) >= RATE // 2 and audio.any():
            yield as_sound(speaker, role, trimmed(audio - audio.mean()))


def _step_power(audio: np.ndarray) -> np.ndarray:
    return np.square(audio[: len(audio) // STEP * STEP]).reshape(-1, STEP).mean(axis=1)


def _table(path: Path, delimiter: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table, delimiter=delimiter, quoting=csv.QUOTE_NONE))


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
