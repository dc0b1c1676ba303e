"""The speakers corpus for benchmarks: trained sources and test mixtures."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np

from sepcore import Source, read_source
from sepcore.audio import find_audio
from sepcore.cli import run
from sepcore.studies.vq.corpus import read_utterance

_CACHE = Path("build/speakers")

Case = tuple[list[Source | str], list[np.ndarray]]


def speaker_folders(corpora: Path) -> list[Path]:
    return sorted(folder for folder in (corpora / "speakers").iterdir() if folder.is_dir())


def trained_speakers(corpora: Path) -> dict[str, Source]:
    """Each speaker as `sepcore train` learns it, kept under build/."""
    sources = {}
    for folder in speaker_folders(corpora):
        path = _CACHE / f"{folder.name}.npz"
        if not path.exists():
            run(["train", str(folder / "train"), "--out", str(path), "--size", "500"])
        sources[folder.name] = read_source(path)
    return sources


def speaker_cases(corpora: Path, sources: Mapping[str, Source]) -> Iterator[Case]:
    """Ten mixtures for each pair of speakers: their first test utterances, their second, and so on."""
    tests = {
        name: list(map(read_utterance, find_audio([corpora / "speakers" / name / "test"])))
        for name in sources
    }
    for first, second in combinations(sources, 2):
        for signals in zip(tests[first], tests[second], strict=True):
            yield [sources[first], sources[second]], list(signals)
