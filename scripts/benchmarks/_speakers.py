"""The speakers corpus for benchmarks: trained sources and test mixtures."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from sepcore import Source, train
from sepcore.audio import find_audio
from sepcore.sources.training import read_clips
from sepcore.stft import MODEL_RATE
from sepcore.studies.vq.corpus import read_utterance

Case = tuple[list[Source | str], list[np.ndarray]]


def speaker_folders(corpora: Path) -> list[Path]:
    return sorted(folder for folder in (corpora / "speakers").iterdir() if folder.is_dir())


@cache
def trained_speakers(corpora: Path) -> Mapping[str, Source]:
    """Each speaker as `sepcore train` learns it. A copy on disk would outlive changes to the training."""
    return {
        folder.name: train(
            read_clips(find_audio([folder / "train"])), MODEL_RATE, name=folder.name, sizes=[500]
        )
        for folder in speaker_folders(corpora)
    }


def speaker_cases(corpora: Path, sources: Mapping[str, Source]) -> Iterator[Case]:
    """Ten mixtures for each pair of speakers: their first test utterances, their second, and so on."""
    tests = {
        name: list(map(read_utterance, find_audio([corpora / "speakers" / name / "test"])))
        for name in sources
    }
    for first, second in combinations(sources, 2):
        for signals in zip(tests[first], tests[second], strict=True):
            yield [sources[first], sources[second]], list(signals)
