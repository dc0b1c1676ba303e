"""Train the bundled sources into pretrained/sources."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.recordings import music_clips, voice_clips
from sepcore.audio import find_audio
from sepcore.sources.bundled import SOURCES
from sepcore.sources.file import save_source
from sepcore.sources.source import Source
from sepcore.sources.training import PAPER_SIZES, read_clips, train
from sepcore.stft import MODEL_RATE

_GENERAL_SIZES = (50, 500)
_FIRST_EMPTY_BIN = 440  # 6.9 kHz, where the voices' low-pass filter has closed
_MUSIC_CLIP = 10 * MODEL_RATE  # each clip is brought to one level, so quiet passages count too


def _training_clips(name: str, packages_root: Path, corpora: Path) -> Iterable[np.ndarray]:
    if SOURCES[name].kind == "voice":
        return [clip for _, clip in voice_clips(packages_root, name, "train")]
    if name == "music":
        return _music(packages_root)
    if name == "noise":
        return read_clips(file for file in find_audio([corpora / "noise"]) if not file.name.startswith("5-"))
    speakers = corpora / "librispeech" / "train"
    return read_clips(find_audio([speakers if name == "speech" else speakers / name]))


def _music(packages_root: Path) -> Iterator[np.ndarray]:
    for _, song in music_clips(packages_root, "train"):
        yield from np.array_split(song, max(1, len(song) // _MUSIC_CLIP))


def without_empty_band(source: Source) -> Source:
    """Give the bins that our low-pass filter emptied too much variance to count.

    They hold only the window's leakage, yet the published cost would weigh them like any other bin.
    """
    codebooks = {}
    for key, codebook in source.codebooks.items():
        variances = codebook.variances.copy()
        variances[_FIRST_EMPTY_BIN:] = {"linear": 1, "log": 100}[codebook.domain]
        codebooks[key] = replace(codebook, variances=variances)
    return replace(source, codebooks=codebooks)


def build(packages_root: Path, corpora: Path, names: Iterable[str] = SOURCES) -> None:
    for name in names:
        sizes = PAPER_SIZES if SOURCES[name].kind == "voice" else _GENERAL_SIZES
        source = train(_training_clips(name, packages_root, corpora), MODEL_RATE, name=name, sizes=sizes)
        if SOURCES[name].kind == "voice":
            source = without_empty_band(source)
        save_source(source, SOURCES[name].path, overwrite=True)
        print(f"{name}: {source.seconds / 60:.1f} minutes", flush=True)
