"""What each filter gains over the continuous mask: on true powers, and on every other kind."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scripts.benchmarks import _trials
from scripts.benchmarks._gains import Case, one_against_the_rest, read_songs, with_interval
from scripts.benchmarks.common import table
from sepcore.settings import Settings

TRUE_POWER_ROWS = [
    Settings(filter="anisotropic", kappa=0),
    Settings(filter="anisotropic", published=True),
    Settings(filter="anisotropic"),
    Settings(filter="anisotropic", monotone=True),
    Settings(filter="anisotropic", update_powers=True),
    Settings(filter="anisotropic", update_powers=True, published=True),
    Settings(filter="anisotropic-wiener", published=True),
    Settings(filter="anisotropic-wiener"),
    Settings(filter="consistent", published=True),
    Settings(filter="consistent"),
    Settings(filter="anisotropic", consistent=True),
    Settings(filter="complex-nmf"),
]
FILTERS = ("anisotropic", "anisotropic-wiener", "consistent", "complex-nmf")
VOICES = ("allison", "june", "carlo", "nsh")
CODEBOOK_MODELS = ("nmf", "linear-vq", "max-vq")
DRUMS = 1


def true_powers(songs: Sequence[np.ndarray], rate: int) -> None:
    cases = [Case(song, rate, Settings(model="oracle")) for song in songs]
    mask = np.mean([case.mask_sdr for case in cases])
    rows = [["`continuous`", mask, ""]]
    for settings in TRUE_POWER_ROWS:
        gains = np.concatenate([case.gains(settings) for case in cases])
        rows.append([f"`{' '.join(settings.flags()[1:])}`", mask + gains.mean(), with_interval(gains)])
    table(["True powers, DSD100", "Mean SDR", "Gain [95 % interval]"], rows)


def conditions(corpora: Path, songs: Sequence[np.ndarray], rate: int) -> Iterator[tuple[str, list[Case]]]:
    def speech(trials: Sequence[_trials.Trial], settings: Settings) -> list[Case]:
        named = settings.model != "oracle"
        return [
            Case(each.references(), _trials.RATE, settings, each.sources if named else ()) for each in trials
        ]

    voices = _trials.bundled_voices(VOICES, each=2)
    yield "Voices, true", speech(voices, Settings(model="oracle"))
    for error in (4, 8):
        settings = Settings(model="oracle", power_error_db=error)
        yield f"Voices, {error} dB of error", speech(voices, settings)
        yield f"Songs, {error} dB of error", [Case(song, rate, settings) for song in songs]
    yield (
        "Songs, `repet`",
        [Case(one_against_the_rest(song), rate, Settings(model="repet")) for song in songs],
    )
    split = (one_against_the_rest(song, DRUMS)[::-1] for song in songs)
    yield "Songs, `hpss`", [Case(song, rate, Settings(model="hpss")) for song in split]
    others = {"Voices": voices, "Strangers": _trials.woman_and_man(corpora)[:4]}
    others["Noise"] = _trials.speech_in_noise(corpora)[::4]
    for title, trials in others.items():
        for model in CODEBOOK_MODELS:
            yield f"{title}, `{model}`", speech(trials, Settings(model=model))


def main(corpora: Path) -> None:
    songs, rate = read_songs(corpora / "dsd100")
    true_powers(songs, rate)

    def row(title: str, cases: list[Case]) -> list[object]:
        gains = ([case.gains(Settings(filter=name)).mean() for case in cases] for name in FILTERS)
        return [title, len(cases), np.mean([case.mask_sdr for case in cases]), *map(with_interval, gains)]

    header = ["Powers", "Mixtures", "Mask's SDR", *(f"`{name}`" for name in FILTERS)]
    table(header, (row(*each) for each in conditions(corpora, songs, rate)))
