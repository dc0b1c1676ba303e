"""Fit the estimator of SDR to today's separators, measure it, and write its file and its table in the manual.

python -m scripts.blind --corpora CORPORA --songs BANK --store FOLDER
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from scripts.blind.fitting import fit, measure
from scripts.blind.gathering import Stem, gather, stored
from scripts.blind.material import Material, held_out_material, training_material
from scripts.blind.trials import DEFAULT, MAKERS, STAND_IN, results, whole_song
from sepcore.blind.calibration import PATH, Accuracy, Calibration
from sepcore.blind.kinds import KINDS
from sepcore.metrics.tables import bootstrap

_MANUAL = Path(__file__).parents[2] / "docs" / "scores.md"
_HEADER = (
    "| Kind of audio | Mixtures | Stems | Mean error, dB | Rank correlation | Default alone | Margin "
    "| Shown |"
)
_FEWEST_MIXTURES = 8  # a kind with fewer counts as not measured
_RIDGES = {"alone": 0.15, "compared": 0.1, "song": 0.1, "conversation": 0.1}  # by cross-validation
# How their names start. The others describe timbre, in which a few training songs are not like all songs.
_SONG_CUES = ("agreement", "expected", "is ", "level", "sureness", "likeness", "stems")
TRIALS = {
    "fit": {"voices": 100, "conversation": 80, "background": 44, "trained": 20, "song": 66},
    "test": {"voices": 24, "conversation": 24, "background": 14, "trained": 10, "song": 9},
}


def run_trial(material: Callable[[], Material], split: str, kind: str, number: int) -> Iterator[Stem]:
    """Seeded by its place in `TRIALS`."""
    testing = split == "test"
    random = np.random.default_rng([testing, list(MAKERS).index(kind), number])
    trial = whole_song(material(), number) if testing and kind == "song" else MAKERS[kind](material(), random)
    return gather(f"{kind} {number}", trial, results(trial, random, testing=testing))


def collect(material: Callable[[], Material], split: str, store: Path) -> list[Stem]:
    material = cache(material)
    return [
        stem
        for kind, count in TRIALS[split].items()
        for number in range(count)
        for stem in stored(
            store / f"{split}-{kind}-{number}.pickle", partial(run_trial, material, split, kind, number)
        )
    ]


def calibrate(stems: Sequence[Stem]) -> Calibration:
    speech = [stem for stem in stems if stem.kind not in ("song", "conversation")]
    songs, turns = (
        [stem for stem in stems if stem.kind == kind and stem.cues] for kind in ("song", "conversation")
    )
    return Calibration(
        alone=fit([stem for stem in speech if stem.method == DEFAULT], speech[0].alone, _RIDGES["alone"]),
        compared=fit(speech, list(speech[0].cues), _RIDGES["compared"]),
        song=fit(songs, [name for name in songs[0].cues if name.startswith(_SONG_CUES)], _RIDGES["song"]),
        conversation=fit(turns, list(turns[0].cues), _RIDGES["conversation"]),
        accuracy={},
    )


def predict(calibration: Calibration, stem: Stem) -> float | None:
    """As `SdrEstimator.estimate` does when it is told which stems are the default's."""
    speech = calibration.alone if stem.method == DEFAULT else calibration.compared
    regression = {"song": calibration.song, "conversation": calibration.conversation}.get(stem.kind, speech)
    return regression.predict([stem.cues])[0] if stem.cues else None


def benchmark(calibration: Calibration, testing: Sequence[Stem]) -> tuple[dict[str, Accuracy], str]:
    """Each kind's accuracy, and a Markdown table of it."""
    found = [predict(calibration, stem) for stem in testing]
    accuracies, lines = {}, [_HEADER, "|---" * 8 + "|"]
    for kind, title in KINDS.items():
        every = [
            (stem, sdr)
            for stem, sdr in zip(testing, found, strict=True)
            if ("outside" if stem.method == STAND_IN else stem.kind) == kind
        ]
        pairs = [(stem, sdr) for stem, sdr in every if sdr is not None]
        mixtures = len({stem.trial for stem, _ in pairs})
        if mixtures < _FEWEST_MIXTURES:
            lines.append(f"| {title.capitalize()} | Not measured | | | | | | No |")
            continue
        accuracy = accuracies[kind] = measure(pairs)
        errors = [abs(sdr - stem.sdr) for stem, sdr in pairs]
        error = "{:.2f} [{:.2f}, {:.2f}]".format(
            *bootstrap(errors, np.mean, groups=[stem.origin for stem, _ in pairs])
        )
        defaults = [pair for pair in pairs if pair[0].method == DEFAULT]
        alone = "{0.error:.2f} dB, {0.rank_correlation:.2f}".format(measure(defaults)) if defaults else ""
        cells = [
            title.capitalize(),
            mixtures,
            f"{len(pairs)} of {len(every)}",
            error,
            f"{accuracy.rank_correlation:.2f}",
            alone,
            f"{accuracy.margin:.1f}",
        ]
        lines.append(f"| {' | '.join(map(str, cells))} | {'Yes' if accuracy.passed else '**No**'} |")
    return accuracies, "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.blind", description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=Path, required=True, help="see docs/development.md")
    parser.add_argument("--songs", type=Path, required=True, help="the bank of scripts.training.songs.bank")
    parser.add_argument(
        "--store", type=Path, required=True, help="keeps trials; empty it when a model changes"
    )
    arguments = parser.parse_args()

    arguments.store.mkdir(parents=True, exist_ok=True)
    learning = collect(lambda: training_material(arguments.corpora, arguments.songs), "fit", arguments.store)
    calibration = calibrate(learning)
    testing = collect(lambda: held_out_material(arguments.corpora), "test", arguments.store)
    accuracies, table = benchmark(calibration, testing)
    replace(calibration, accuracy=accuracies).save(PATH)
    manual = _MANUAL.read_text(encoding="utf-8")
    _MANUAL.write_text(re.sub(re.escape(_HEADER) + r"\n(\|.*\n)*", table, manual), encoding="utf-8")
    print(f"\n{table}\nFitted on {len(learning)} stems; {PATH.stat().st_size // 1000} kB.")
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
