"""Fit the estimator of SDR to today's separators, measure it, and write its file and its table in the manual.

python -m scripts.blind --corpora CORPORA
"""

import argparse
import re
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np

from scripts.blind.fitting import fit, measure
from scripts.blind.gathering import Stem, gather
from scripts.blind.material import Material, held_out_material, training_material
from scripts.blind.trials import DEFAULT, MAKERS, whole_songs
from sepcore.evaluation.blind.calibration import PATH, Accuracy, Calibration, Regression
from sepcore.evaluation.blind.kinds import KINDS
from sepcore.evaluation.tables import bootstrap

_MANUAL = Path(__file__).parents[2] / "docs" / "scores.md"
_HEADER = "| Kind of audio | Mixtures | Mean error, dB | Rank correlation | Default alone | Margin | Shown |"
_ROUND = ("voices", "background", "trained", "song", "voices")
_TEST_EVERY = 3  # trials; it shares no factor with the round's length, so every kind gets its part
_FEWEST_MIXTURES = 8  # a kind with fewer counts as not measured


def collect(
    training: Material, held_out: Material, kinds: Sequence[str], seconds: float, trials: int | None
) -> tuple[list[Stem], list[Stem]]:
    """Stems to fit on and stems to test on. Each trial is seeded by its number."""
    learning: list[Stem] = []
    testing: list[Stem] = []
    for number, song in enumerate(whole_songs(held_out) if "song" in kinds else (), 1):
        testing += gather(-number, song, np.random.default_rng([1, number]), testing=True)
    for number in count():
        if number == trials or (trials is None and time.process_time() > seconds):
            print(f"{number} trials; --trials {number} repeats them.")
            break
        if (kind := _ROUND[number % len(_ROUND)]) in kinds:
            random = np.random.default_rng([0, number])
            is_test = number % _TEST_EVERY == 0 and kind != "song"
            trial = MAKERS[kind](held_out if is_test else training, random)
            (testing if is_test else learning).extend(gather(number, trial, random, testing=is_test))
    return learning, testing


def benchmark(regression: Regression, testing: Sequence[Stem]) -> tuple[dict[str, Accuracy], str]:
    """Each kind's accuracy, and a Markdown table of it."""
    found = regression.predict([stem.cues for stem in testing])
    print(f"{found.count(None)} of {len(found)} test stems were out of reach, and got no estimate.")
    accuracies, lines = {}, [_HEADER, "|---" * 7 + "|"]
    for kind, title in KINDS.items():
        pairs = [
            (stem, sdr)
            for stem, sdr in zip(testing, found, strict=True)
            if stem.kind == kind and sdr is not None
        ]
        mixtures = len({stem.trial for stem, _ in pairs})
        if mixtures < _FEWEST_MIXTURES:
            lines.append(f"| {title.capitalize()} | Not measured | | | | | No |")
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
            error,
            f"{accuracy.rank_correlation:.2f}",
            alone,
            f"{accuracy.margin:.1f}",
        ]
        lines.append(f"| {' | '.join(map(str, cells))} | {'Yes' if accuracy.passed else '**No**'} |")
        print(f"{title}: a first estimate costs {median(stem.cost for stem, _ in pairs):.1f} separations.")
    return accuracies, "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.blind", description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=Path, required=True, help="see docs/development.md")
    parser.add_argument("--seconds", type=float, default=225, help="of CPU time, after which no trial starts")
    parser.add_argument("--trials", type=int, help="run exactly this many, however long they take")
    parser.add_argument("--kinds", nargs="+", choices=list(MAKERS), default=list(MAKERS))
    arguments = parser.parse_args()

    materials = (make(arguments.corpora) for make in (training_material, held_out_material))
    learning, testing = collect(*materials, arguments.kinds, arguments.seconds, arguments.trials)
    regression = fit(learning)
    accuracies, table = benchmark(regression, testing)
    Calibration(regression, accuracies).save(PATH)
    manual = _MANUAL.read_text(encoding="utf-8")
    _MANUAL.write_text(re.sub(re.escape(_HEADER) + r"\n(\|.*\n)*", table, manual), encoding="utf-8")
    print(f"\n{table}\nFitted on {len(regression.weights)} stems; {PATH.stat().st_size // 1000} kB.")
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
