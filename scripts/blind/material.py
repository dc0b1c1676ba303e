"""The clean audio that the estimator's mixtures are made of: a training set and a test set."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import numpy as np

from scripts.corpora import corpus_files
from scripts.training.speech.corpus import listed_speakers
from sepcore import Source, read_audio, train
from sepcore.audio import find_audio, resample
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.stft import MODEL_RATE

SONG_RATE = 44_100
# The song network does not train on it, so it shows how that errs on new songs. It is drawn more often.
VALIDATION_SONG = "caesium"

_SONG_STARTS = (50, 130)  # seconds
_SONG_SECONDS = 12
_TRAINING_SECONDS = 20


@dataclass(eq=False)
class Speaker:
    name: str
    sex: str
    files: list[Path]
    _source: Source | None = None

    def speech(self, seconds: float, random: np.random.Generator) -> np.ndarray:
        """Return speech from the second half of the files. `source` learns from the first half."""
        return _joined(random.permutation(self.files[len(self.files) // 2 :]), seconds)

    def source(self) -> Source:
        if self._source is None:
            speech = _joined(self.files[: len(self.files) // 2], _TRAINING_SECONDS)
            self._source = train([speech], MODEL_RATE, name=self.name)
        return self._source


@dataclass(eq=False)
class Song:
    """A song has files for each of `FOUR_STEMS`, which are read from `start` seconds."""

    name: str
    files: dict[str, list[Path]]
    start: float | None = None
    _parts: np.ndarray | None = None

    def parts(self) -> np.ndarray:
        """Return (parts, samples) at SONG_RATE. A part that the song lacks is silent."""
        if self._parts is None:
            if self.start is None:
                self._parts = np.stack([_mono(self.files[part][0], SONG_RATE) for part in FOUR_STEMS])
            else:
                self._parts = np.zeros((len(FOUR_STEMS), _SONG_SECONDS * SONG_RATE), np.float32)
                for row, part in zip(self._parts, FOUR_STEMS, strict=True):
                    for file in self.files.get(part, []):
                        excerpt = _excerpt(file, self.start, len(row))
                        row[: len(excerpt)] += excerpt
        return self._parts


@dataclass(frozen=True)
class Material:
    speakers: list[Speaker]
    noises: list[Path]
    songs: list[Song]
    bank: Path | None = None

    def noise(self, random: np.random.Generator) -> np.ndarray:
        return _noise(self.noises[random.integers(len(self.noises))])


def training_material(corpora: Path, bank: Path | None) -> Material:
    found = {file.name: file for file in find_audio([corpora / "large" / "songs"])}
    files: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for row in _rows(corpora / "large" / "stems.csv"):
        files[row["song"]][row["group"]].append(found[row["file"]])
    songs = [Song(name, parts, start) for name, parts in files.items() for start in _SONG_STARTS]
    songs += 2 * [song for song in songs if song.name == VALIDATION_SONG]
    # No network has trained on the validation speakers either.
    speakers = _speakers(corpora, "train") + 8 * _speakers(corpora, "validation")
    noises = [file for file in find_audio([corpora / "noise"]) if not file.name.startswith("5-")]
    return Material(speakers, noises, songs, bank)


def held_out_material(corpora: Path) -> Material:
    folders = [song for name in ("dsd100", "bands") for song in corpus_files(corpora, f"{name}/*/")]
    songs = [Song(each.name, {part: [each / f"{part}.flac"] for part in FOUR_STEMS}) for each in folders]
    noises = [file for file in find_audio([corpora / "noise"]) if file.name.startswith("5-")]
    return Material(_speakers(corpora, "test"), noises, songs)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def _speakers(corpora: Path, split: str) -> list[Speaker]:
    return [Speaker(each.name, each.sex, each.files) for each in listed_speakers(corpora, split)]


def _mono(path: Path, rate: int) -> np.ndarray:
    audio, own_rate = read_audio(path)
    return resample(audio.mean(axis=0), own_rate, rate)


@cache
def _noise(path: Path) -> np.ndarray:
    return _mono(path, MODEL_RATE)


def _joined(files: list[Path] | np.ndarray, seconds: float) -> np.ndarray:
    samples, clips = round(seconds * MODEL_RATE), []
    for file in files:
        clips.append(_mono(file, MODEL_RATE))
        if sum(map(len, clips)) >= samples:
            break
    return np.resize(np.concatenate(clips), samples)


def _excerpt(path: Path, start: float, samples: int) -> np.ndarray:
    """Read mono audio at SONG_RATE. It seeks, since decoding whole songs would take most of the time."""
    with av.open(str(path)) as container:
        container.seek(round(start * av.time_base))
        rate, blocks, count = container.streams.audio[0].rate, [np.zeros(1, np.float32)], 0
        for frame in container.decode(audio=0):
            blocks.append(frame.to_ndarray().mean(axis=0))
            if (count := count + frame.samples) * SONG_RATE >= samples * rate:
                break
    return resample(np.concatenate(blocks), rate, SONG_RATE)[:samples]
