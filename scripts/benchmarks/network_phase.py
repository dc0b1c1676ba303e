"""What each filter gains over the continuous mask on the networks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scripts.benchmarks import _trials
from scripts.benchmarks._gains import Case, one_against_the_rest, read_songs, with_interval
from scripts.benchmarks.common import table
from scripts.benchmarks.phase import FILTERS, VOICES
from sepcore.settings import Settings

# The other filters are slow, and only have to show that they do no harm.
MIXTURES_FOR_OTHERS = 6


def conditions(corpora: Path) -> Iterator[tuple[str, list[Case]]]:
    def speech(trials: Sequence[_trials.Trial]) -> list[Case]:
        return [Case(each.references(), _trials.RATE, Settings(), each.sources) for each in trials]

    yield "Strangers", speech([*_trials.woman_and_man(corpora)[:10], *_trials.one_sex(corpora)[:20:2]])
    yield "Speech in noise", speech(_trials.speech_in_noise(corpora))
    yield "Bundled voices", speech(_trials.bundled_voices(VOICES, each=2))
    songs = []
    for folder in ("dsd100", "bands"):
        stems, rate = read_songs(corpora / folder)
        songs += [Case(one_against_the_rest(song), rate, Settings(), ["vocals", "backing"]) for song in stems]
    yield "Songs: vocals and backing", songs


def main(corpora: Path) -> None:
    def row(title: str, cases: list[Case]) -> list[object]:
        few = cases[:: -(-len(cases) // MIXTURES_FOR_OTHERS)]
        gains = (
            [case.gains(Settings(filter=name)).mean() for case in (cases if name == "anisotropic" else few)]
            for name in FILTERS
        )
        return [title, len(cases), np.mean([case.mask_sdr for case in cases]), *map(with_interval, gains)]

    header = ["Networks", "Mixtures", "Mask's SDR", *(f"`{name}`" for name in FILTERS)]
    table(header, (row(*each) for each in conditions(corpora)))
