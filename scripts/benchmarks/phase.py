"""What each filter gains over the continuous mask, and automatic κ against fixed settings."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import table
from sepcore.audio import find_audio, read_audio
from sepcore.evaluation.tables import bootstrap
from sepcore.metrics import evaluate
from sepcore.models import MODELS
from sepcore.pipeline import separate
from sepcore.settings import Settings
from sepcore.sources.bundled import load_source
from sepcore.sources.examples import utterances
from sepcore.sources.mixing import mix
from sepcore.stages import Analysis, analyse, render
from sepcore.stft import MODEL_RATE

TRUE_POWER_ROWS = [
    ({"filter": "anisotropic", "kappa": 0}, "0"),
    ({"filter": "anisotropic", "published": True}, "1.5"),
    ({"filter": "anisotropic"}, "2.0"),
    ({"filter": "anisotropic", "monotone": True}, ""),
    ({"filter": "anisotropic", "update_powers": True}, ""),
    ({"filter": "anisotropic", "update_powers": True, "published": True}, ""),
    ({"filter": "anisotropic-wiener", "published": True}, ""),
    ({"filter": "anisotropic-wiener"}, ""),
    ({"filter": "consistent", "published": True}, ""),
    ({"filter": "consistent"}, "2.0"),
    ({"filter": "anisotropic", "consistent": True}, "3.5"),
    ({"filter": "complex-nmf"}, ""),
]
GRID = list(product((0.25, 1, 2, 5, 10), (0.15, 0.5, 2)))
OTHER_FILTERS = ("anisotropic-wiener", "consistent", "complex-nmf")
VOICES = ("allison", "june", "carlo", "nsh")

Case = tuple[np.ndarray, Analysis]


def sdr(references: np.ndarray, stems: np.ndarray) -> np.ndarray:
    return np.array([score.sdr for score in evaluate(references, stems)])


def with_interval(values: Sequence[float] | np.ndarray) -> str:
    return "{:+z.2f} [{:z.2f}, {:z.2f}]".format(*bootstrap(values, np.mean))


def true_powers(songs: Sequence[np.ndarray], rate: int) -> None:
    def scores(**settings: object) -> np.ndarray:
        results = (
            separate(song.sum(axis=0), rate, references=song, model="oracle", **settings) for song in songs
        )
        return np.concatenate([sdr(song, result.stems) for song, result in zip(songs, results, strict=True)])

    wiener = scores()
    rows = [["`continuous`", wiener.mean(), "", ""]]
    for settings, target in TRUE_POWER_ROWS:
        found = scores(**settings)
        name = ", ".join(
            f"`{value}`" if key == "filter" else key if value is True else f"{key} {value}"
            for key, value in settings.items()
        )
        rows.append([name, found.mean(), with_interval(found - wiener), target])
    table(["True powers, DSD100", "Mean SDR", "Gain [95 % interval]", "Target"], rows)


def conditions(songs: Sequence[np.ndarray], rate: int) -> Iterator[tuple[str, list[Case]]]:
    """Test audio only: the rule for κ was fitted to other recordings."""
    pairs = [
        (names, mix([utterances(name)[(number + turn) % 10] for turn, name in enumerate(names)]).references)
        for number, names in enumerate(list(combinations(VOICES, 2)) * 2)
    ]

    def case(
        references: np.ndarray, rate: int, model: str, names: Sequence[str] = (), error: float = 0
    ) -> Case:
        given = {"stems": references} if model == "oracle" else {"sources": list(map(load_source, names))}
        settings = Settings(power_error_db=error)
        return references, analyse(references.sum(axis=0), rate, MODELS[model], settings, **given)

    for error in (0, 4, 8):
        powers = f"{error} dB of error" if error else "true"
        yield f"Songs, {powers}", [case(song, rate, "oracle", error=error) for song in songs]
        yield f"Voices, {powers}", [case(pair, MODEL_RATE, "oracle", error=error) for _, pair in pairs]
    # The songs' files are bass, drums, other, vocals.
    split = (np.stack([song[3], song[:3].sum(axis=0)]) for song in songs)
    yield "Songs, `repet`", [case(song, rate, "repet") for song in split]
    for model in ("nmf", "linear-vq"):
        yield f"Voices, `{model}`", [case(pair, MODEL_RATE, model, names) for names, pair in pairs]


def by_powers(songs: Sequence[np.ndarray], rate: int) -> None:
    rows, margins = [], []
    for title, cases in conditions(songs, rate):

        def scores(cases: list[Case] = cases, **settings: object) -> np.ndarray:
            """One mean for each mixture."""
            stems = (render(analysis, Settings(**settings)).stems for _, analysis in cases)
            return np.array([sdr(case[0], found).mean() for case, found in zip(cases, stems, strict=True)])

        wiener = scores()
        automatic = scores(filter="anisotropic") - wiener
        fixed = (
            {"kappa": 5, "tau": 0.5} if cases[0][1].true_powers else {"kappa": 2, "tau": 2, "iterations": 50}
        )
        plain = scores(filter="anisotropic", **fixed) - wiener
        best = np.max([scores(filter="anisotropic", kappa=kappa, tau=tau) for kappa, tau in GRID], axis=0)
        gains = automatic, plain, best - wiener, *(scores(filter=name) - wiener for name in OTHER_FILTERS)
        rows.append([title, wiener.mean(), *(f"{gain.mean():+z.2f}" for gain in gains)])
        margins += list(automatic - plain)
    header = ["Powers", "Wiener SDR", "Automatic κ", "Fixed κ, τ", "Best of grid"]
    table([*header, *(f"`{name}`" for name in OTHER_FILTERS)], rows)
    print(f"Automatic minus fixed, over all {len(margins)} cases: {with_interval(margins)} dB.\n")


def main(corpora: Path) -> None:
    folders = sorted(path for path in (corpora / "dsd100").iterdir() if path.is_dir())
    read = [[read_audio(file) for file in find_audio([folder])] for folder in folders]
    songs, rate = [np.stack([audio for audio, _ in stems]) for stems in read], read[0][0][1]
    true_powers(songs, rate)
    by_powers(songs, rate)
