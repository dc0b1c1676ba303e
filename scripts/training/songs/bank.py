"""Building the bank of tracks that training songs are mixed from."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile
import soxr
from numpy.random import Generator
from scipy import ndimage

from scripts.corpora import corpus_files
from scripts.recordings import HELD_OUT_SONGS, SONGS_FOLDER, soundtrack_files
from scripts.training.bank import Sound, add_to_bank
from scripts.training.songs import effects
from scripts.training.songs.effects import CLIP, RATE, read

VALIDATION_SONG = "caesium"
ARRANGEMENTS = {"train": 300, "validation": 8}
SUNG_SPEECH, CHOIRS = 1200, 250

# A song, a role and audio. A song's tracks are in time with each other. A role is a stem's name, or "backing"
# for any blend of drums, bass and other.
Track = tuple[str, str, np.ndarray]


def chroma(audio: np.ndarray) -> list[float]:
    """How much each of the twelve notes is played, centred and of unit length."""
    frames = audio[: len(audio) // 8192 * 8192].reshape(-1, 8192)[::2] * np.hanning(8192).astype(np.float32)
    bins = np.arange(40, 400)
    notes = np.rint(12 * np.log2(bins * RATE / 8192 / 440)).astype(int) % 12
    weights = np.bincount(notes, np.square(np.abs(scipy.fft.rfft(frames)[:, bins])).sum(axis=0)) ** 0.5
    weights -= weights.mean()
    return (weights / (np.linalg.norm(weights) + 1e-9)).round(3).tolist()


def _cut(song: str, role: str, audio: np.ndarray) -> Iterator[Track]:
    """The pieces in which it mostly sounds."""
    floor = 0.06 * np.percentile(effects.loudness(audio), 98) + 1e-5
    for start in range(0, len(audio) - CLIP // 2, CLIP):
        piece = audio[start : start + CLIP]
        if (effects.loudness(piece) > floor).mean() > (0.15 if role == "drums" else 0.4):
            yield f"{song}-{start // CLIP}", role, piece


def _without_rests(audio: np.ndarray) -> np.ndarray:
    """Shorten the long silences of a vocal track."""
    level = effects.loudness(audio)
    near_sound = ndimage.maximum_filter1d(level > 0.08 * np.percentile(level, 99.5) + 1e-5, 130)
    return audio[: len(level) * effects.STEP][near_sound.repeat(effects.STEP)]


def _album(data: Path, split: str) -> Iterator[tuple[str, str, Path]]:
    """(song, role, file) of the stems of Everything Is Free."""
    files = {path.name: path for path in corpus_files(data, "large/songs/*/*/*.m4a")}
    with (data / "large/stems.csv").open() as table:
        for row in csv.DictReader(table):
            if (row["song"] == VALIDATION_SONG) == (split == "validation") and "partly" not in row["note"]:
                yield row["song"], "bass" if "bass-like" in row["note"] else row["group"], files[row["file"]]


def album_backing(data: Path, split: str, random: Generator) -> Iterator[Track]:
    stems: dict[tuple[str, str], np.ndarray] = {}
    for song, role, path in _album(data, split):
        if role != "vocals":
            audio = read(path, start=45, seconds=120)
            stems.setdefault((song, role), np.zeros(120 * RATE, np.float32))[: len(audio)] += audio[
                : 120 * RATE
            ]
    for (song, role), audio in stems.items():
        yield from _cut(song, role, audio)


def album_vocals(data: Path, split: str, random: Generator) -> Iterator[Track]:
    for _, role, path in _album(data, split):
        if role == "vocals" and any(word in path.name for word in ("LEAD", "HARMONY.", "MAIN", "ALT", "OOH")):
            for song, _, piece in _cut(path.stem, role, _without_rests(read(path))):
                yield song, role, piece
                yield song, role, effects.produce(piece, role, random)


def rock(data: Path, split: str, random: Generator) -> Iterator[Track]:
    for guitar in corpus_files(data, f"packages/root/{SONGS_FOLDER}/*/*/guitar.ogg"):
        song = f"{guitar.parent.parent.name}/{guitar.parent.name}"
        if HELD_OUT_SONGS.get(song, "train") == split:
            yield from _cut(song, "other", read(guitar))
            yield from _cut(song, "backing", read(guitar.with_name("song.ogg")))


def instrumentals(data: Path, split: str, random: Generator) -> Iterator[Track]:
    for path in corpus_files(data, "packages/root/usr/share/asterisk/moh/*.g722"):
        if HELD_OUT_SONGS.get(path.stem, "train") == split:
            yield from _cut(path.stem, "backing", read(path))


def soundtracks(data: Path, split: str, random: Generator) -> Iterator[Track]:
    for path in soundtrack_files(data, split):
        yield from _cut(path.stem, "backing", read(path))


def band(data: Path, split: str, random: Generator) -> Iterator[Track]:
    from scripts.training.songs.band import Band

    return Band(data, random).record(ARRANGEMENTS[split])


def _quick_read(path: Path, rate: int = RATE) -> np.ndarray:
    audio, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(audio.mean(axis=1), own_rate, rate)


def singers(data: Path, split: str, random: Generator) -> Iterator[Track]:
    """The validation singers are heard nowhere in training."""
    held_out = corpus_files(data, "large/singing/nit-song070/**/*.wav") + corpus_files(data, "vocadito/*.wav")
    for path in corpus_files(data, "large/singing/pjs/*.wav") if split == "train" else held_out:
        for song, role, piece in list(_cut(path.stem, "vocals", _quick_read(path)))[:2]:
            for _ in range(2 if split == "train" else 6):
                yield song, role, effects.produce(piece, role, random)


def solfege(data: Path, split: str, random: Generator) -> Iterator[Track]:
    """Amateurs of all ages, on their own microphones."""
    for path in corpus_files(data, "more/singing/hust-solfege/**/*.flac") if split == "train" else ():
        for song, role, piece in _cut(path.stem, "vocals", _quick_read(path)):
            yield song, role, effects.produce(piece, role, random)


def chant(data: Path, split: str, random: Generator) -> Iterator[Track]:
    """The recordings end at 7 kHz, so half of them are synthesised anew, which gives them a treble."""
    from scripts.training.songs import singer

    for path in corpus_files(data, "more/singing/pockettorah-wide/**/*.mp3") if split == "train" else ():
        for number, (song, role, piece) in enumerate(
            _cut(path.stem, "vocals", read(path, start=5, seconds=50))
        ):
            if number % 2 and (voice := singer.analyse(soxr.resample(piece, RATE, singer.ANALYSIS_RATE))):
                piece = singer.revoice(voice, random)
            yield song, role, effects.produce(piece, role, random)


def _phrases(folder: Path, role: str, count: int, random: Generator) -> Iterator[Track]:
    """String a folder's single notes into phrases."""
    paths = [path for path in corpus_files(folder, "**/*") if path.suffix in (".wav", ".flac")]
    for _ in range(count):
        notes = [
            _quick_read(paths[index])[: random.integers(RATE // 3, 2 * RATE)]
            for index in random.integers(len(paths), size=16)
        ]
        faded = [note * np.minimum(np.arange(len(note), 0, -1, dtype="f4") / 2000, 1) for note in notes]
        yield folder.name, role, effects.produce(np.concatenate(faded)[:CLIP], role, random)


def syllables(data: Path, split: str, random: Generator) -> Iterator[Track]:
    """Held vowels and growls."""
    for folder in ("vowels", "growls") if split == "train" else ():
        yield from _phrases(data / "large/singing" / folder, "vocals", 25, random)


def soloists(data: Path, split: str, random: Generator) -> Iterator[Track]:
    """Winds and bowed strings, which are easily taken for a singer."""
    counts = {"mtg-saxophones": 40, "weresax": 15, "cello": 25, "erhu": 20}
    for folder, count in counts.items() if split == "train" else ():
        yield from _phrases(data / "more/instruments" / folder, "other", count, random)


def revoiced(data: Path, split: str, random: Generator) -> Iterator[Track]:
    from scripts.training.songs import singer

    leads = [path for _, _, path in _album(data, split) if "LEAD" in path.name]
    for path in leads + corpus_files(data, "large/singing/pjs/*.wav") * (split == "train"):
        for song, role, piece in _cut(
            path.stem, "vocals", _without_rests(read(path)) if path in leads else _quick_read(path)
        ):
            if voice := singer.analyse(soxr.resample(piece, RATE, singer.ANALYSIS_RATE)):
                for _ in range(2 if path in leads else 1):
                    yield song, role, effects.produce(singer.revoice(voice, random), role, random)


def sung_speech(data: Path, split: str, random: Generator) -> Iterator[Track]:
    return _sung(data, split, random, [1] * SUNG_SPEECH)


def choirs(data: Path, split: str, random: Generator) -> Iterator[Track]:
    """Voices in harmony, which are easily taken for an instrument's chords."""
    return _sung(data, split, random, random.integers(2, 5, CHOIRS).tolist())


def _sung(data: Path, split: str, random: Generator, part_counts: list[int]) -> Iterator[Track]:
    from scripts.training.songs import singer

    speakers = []
    with (data / "large/speakers.csv").open() as table:
        for row in csv.DictReader(table):
            folder = data / "large/speech" / row["corpus"]
            if row["split"] == split == "train" and "librispeech" in row["corpus"]:
                speakers += [corpus_files(folder / row["speaker"], "**/*.flac")] * 3
            elif (
                row["split"] == split == "train"
                and row["corpus"] == "speechocean762"
                and int(row["age"]) > 15
            ):
                speakers.append(sorted((folder / f"SPEAKER{row['speaker']}").iterdir()))
    speakers = [paths for paths in speakers if paths]
    for number, parts in enumerate(part_counts if speakers else ()):
        paths = speakers[number % len(speakers)]
        path = paths[random.integers(len(paths))]
        audio = _quick_read(path, singer.ANALYSIS_RATE)[singer.ANALYSIS_RATE // 3 : 5 * singer.ANALYSIS_RATE]
        if voice := singer.analyse(audio):
            sung = singer.sing(voice, random, parts=parts)
            yield path.stem, "vocals", effects.produce(sung, "vocals", random)


SHELVES: list[Callable[[Path, str, Generator], Iterator[Track]]] = [
    album_backing,
    album_vocals,
    rock,
    instrumentals,
    band,
    singers,
    syllables,
    revoiced,
    sung_speech,
    soundtracks,
    solfege,
    chant,
    soloists,
    choirs,
]


def as_sound(song: str, role: str, audio: np.ndarray) -> Sound:
    audio = effects.normalise(audio)
    return Sound(song, role, audio, chroma(audio))


def build(corpora: Path, folder: Path, split: str) -> None:
    for number, shelf in enumerate(SHELVES):
        tracks = shelf(corpora, split, np.random.default_rng([0, split == "train", number]))
        add_to_bank(folder, shelf.__name__, (as_sound(*track) for track in tracks))
