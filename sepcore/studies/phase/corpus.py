"""Finding songs in a folder of stems, and cutting an excerpt from each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sepcore.audio import find_audio, read_audio
from sepcore.errors import SepcoreError
from sepcore.models.base import MAX_STEMS
from sepcore.paths import ASSETS
from sepcore.sources.examples import EXAMPLES

_MIXTURES = {"mixture", "linear_mixture"}
_LEARNING_FOLDERS, _TEST_FOLDERS = {"dev", "train"}, {"test"}


@dataclass(frozen=True)
class Song:
    """A song has a file for each of its named `stems`. `seconds` is the length of its excerpt."""

    name: str
    stems: tuple[str, ...]
    files: tuple[Path, ...]
    seconds: int = 10


def bundled_songs() -> tuple[list[Song], list[Song]]:
    """Return the learning songs and the test songs."""

    def song(name: str) -> Song:
        example = EXAMPLES[name]
        return Song(name, example.stem_names, tuple(ASSETS / f"{clip}.flac" for clip in example.clips))

    return [song("guitar"), song("two-men")], [song("four-stems"), song("two-women")]


def find_songs(corpus: Path, seed: int) -> tuple[list[Song], list[Song]]:
    """Return the learning songs and the test songs. A song is any folder with two or more stems.

    DSD100's Dev and Test and MUSDB18-HQ's train and test give the split; otherwise it is a seeded half.
    """
    folders: dict[Path, list[Path]] = {}
    for file in find_audio([corpus]):
        if file.stem.lower() not in _MIXTURES:
            folders.setdefault(file.parent.relative_to(corpus), []).append(file)
    songs = {folder: _song(folder, files) for folder, files in folders.items() if len(files) > 1}
    if len(songs) < 2:
        raise SepcoreError(
            f"The study needs two or more songs, each a folder of two or more stems, but found {len(songs)}."
        )
    learning, test = (
        [song for folder, song in songs.items() if folder.parent.name.lower() in names]
        for names in (_LEARNING_FOLDERS, _TEST_FOLDERS)
    )
    if learning and test:
        return learning, test
    learns = np.random.default_rng(seed).permutation(len(songs)) < len(songs) // 2
    marked = list(zip(songs.values(), learns, strict=True))
    return [song for song, learn in marked if learn], [song for song, learn in marked if not learn]


def _song(folder: Path, files: list[Path]) -> Song:
    if len(files) > 2:  # some copies of MUSDB18 add the sum of all but the vocals
        files = [file for file in files if file.stem.lower() != "accompaniment"]
    name = folder.as_posix()
    if len(files) > MAX_STEMS:
        raise SepcoreError(
            f"A song has at most {MAX_STEMS} stems, but {name!r} has {len(files)} audio files."
        )
    return Song(name, tuple(file.stem for file in files), tuple(files))


def read_excerpt(song: Song) -> tuple[np.ndarray, int]:
    """Return mono stems (sources, 1, samples) and their rate, from where the quietest stem is loudest."""
    signals, rates = zip(
        *((audio.mean(axis=0), rate) for audio, rate in map(read_audio, song.files)), strict=True
    )
    if len(set(rates)) > 1:
        raise SepcoreError(f"The stems of {song.name!r} differ in sample rate.")
    rate, samples = rates[0], min(map(len, signals))
    seconds, start = samples // rate, 0
    if seconds > song.seconds:
        levels = np.array([signal[: seconds * rate].reshape(-1, rate).std(axis=1) for signal in signals])
        windows = np.lib.stride_tricks.sliding_window_view(levels, song.seconds, axis=1).sum(axis=2)
        # A stem that never plays, such as an instrumental's vocals, is ignored.
        start = rate * int(windows[levels.any(axis=1)].min(axis=0, initial=np.inf).argmax())
    stop = min(samples, start + song.seconds * rate)
    return np.stack([signal[None, start:stop] for signal in signals]), rate
