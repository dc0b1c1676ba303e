"""Fit the estimator of SDR to today's separators, measure it, and write its file and its rows in the manual.

python -m scripts.blind --corpora CORPORA --songs BANK [--only song] [--measure-only]
"""

import argparse
import re
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scripts.blind.fitting import fit, measure, rank_correlation
from scripts.blind.gathering import Stem, estimated_stems, stored, training_stems
from scripts.blind.material import Material, held_out_material, training_material
from scripts.blind.mismatches import MISMATCHES
from scripts.blind.trials import DEFAULT, MAKERS, Result, results, whole_song
from sepcore import separate
from sepcore.blind.calibration import PATH, Accuracy, Calibration, Regression, load_calibration
from sepcore.blind.kinds import KINDS
from sepcore.metrics.tables import bootstrap

_MANUAL = Path(__file__).parents[2] / "docs" / "scores.md"
_GROUPS = {"speech": ("voices", "background", "trained"), "song": ("song",)}
_SEEDS = {"voices": 0, "background": 2, "trained": 3, "song": 4}
_TRAINING_TRIALS = {"voices": 100, "background": 44, "trained": 20, "song": 66}
_TEST_TRIALS = {"voices": 24, "background": 14, "trained": 24, "song": 9}
_MISMATCH_TRIALS = 12

# A kind that misses any of these gets no number.
_MIN_MIXTURES, _MAX_ERROR_DB, _MIN_RANK_CORRELATION = 8, 2.5, 0.8

_RIDGES = {"default speech": 0.15, "speech": 0.1, "song": 0.1}  # by cross-validation
# How their names start. The others describe timbre, in which a few training songs are not like all songs.
_SONG_FEATURES = ("agreement", "expected", "is ", "level", "mask confidence", "similarity", "stems")


def fit_group(group: str, material: Material, store: Path | None) -> dict[str, Regression]:
    def run(kind: str, number: int) -> Iterator[Stem]:
        random = np.random.default_rng([0, _SEEDS[kind], number])
        trial = MAKERS[kind](material, random)
        return training_stems(f"{kind} {number}", trial, results(trial, random, testing=False))

    stems = [
        stem
        for kind in _GROUPS[group]
        for number in range(_TRAINING_TRIALS[kind])
        for stem in stored(store and store / f"{kind}-{number}.pickle", partial(run, kind, number))
    ]
    names = list(stems[0].features)
    if group == "song":
        return {"song": fit(stems, [n for n in names if n.startswith(_SONG_FEATURES)], _RIDGES["song"])}
    own = [n for n in names if not re.search("^agreement|^expected|pseudo-reference$", n)]
    defaults = [stem for stem in stems if stem.method == DEFAULT]
    return {
        "default speech": fit(defaults, own, _RIDGES["default speech"]),
        "speech": fit(stems, names, _RIDGES["speech"]),
    }


def run_kind(kind: str, material: Material, calibration: Calibration) -> Iterator[Stem]:
    for number in range(_TEST_TRIALS[kind]):
        random = np.random.default_rng([1, _SEEDS[kind], number])
        trial = whole_song(material, number) if kind == "song" else MAKERS[kind](material, random)
        yield from estimated_stems(str(number), trial, results(trial, random, testing=True), calibration)


def run_mismatch(title: str, material: Material, calibration: Calibration) -> Iterator[Stem]:
    for number in range(_MISMATCH_TRIALS):
        trial = MISMATCHES[title](material, np.random.default_rng([2, number]))
        result = Result(DEFAULT, separate(trial.mixture, trial.rate, trial.sources).stems, trial.sources)
        yield from estimated_stems(str(number), trial, [result], calibration)


def summarise(stems: Sequence[Stem]) -> tuple[Accuracy | None, list[str]]:
    """Return a kind's accuracy if it is good enough to show, and the cells of its row."""
    shown = [stem for stem in stems if stem.estimate is not None]
    mixtures = len({stem.trial for stem in shown})
    counts = [str(mixtures), f"{len(shown)} of {len(stems)}"]
    if mixtures < _MIN_MIXTURES:
        return None, [*counts, "", "", "", "**No**"]
    accuracy, correlation = measure(shown), rank_correlation(shown)
    error = bootstrap(_errors(shown), np.mean, groups=[stem.origin for stem in shown])
    passed = accuracy.error <= _MAX_ERROR_DB and correlation >= _MIN_RANK_CORRELATION
    figures = ["{:.2f} [{:.2f}, {:.2f}]".format(*error), f"{correlation:.2f}", f"{accuracy.margin:.1f}"]
    return accuracy if passed else None, [*counts, *figures, "Yes" if passed else "**No**"]


def _errors(stems: Sequence[Stem]) -> list[float]:
    return [abs(stem.estimate - stem.sdr) for stem in stems if stem.estimate is not None]


def _write_row(title: str, cells: Sequence[str]) -> None:
    row = f"| {' | '.join([title, *cells])} |"
    print(row, flush=True)
    manual = _MANUAL.read_text(encoding="utf-8")
    _MANUAL.write_text(re.sub(rf"(?m)^\| {re.escape(title)} \|.*", row, manual), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.blind", description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=Path, required=True, help="see docs/development.md")
    parser.add_argument("--songs", type=Path, help="the bank of scripts.training.songs.bank, to fit songs")
    parser.add_argument("--store", type=Path, help="keeps training trials; empty it when a model changes")
    parser.add_argument("--only", choices=_GROUPS, help="leave the other group as it is")
    parser.add_argument("--measure-only", action="store_true", help="keep the fit, and measure it again")
    arguments = parser.parse_args()
    groups = [arguments.only] if arguments.only else list(_GROUPS)
    if "song" in groups and not (arguments.songs or arguments.measure_only):
        parser.error("fitting songs needs --songs")

    regressions, accuracies = dict(load_calibration().regressions), dict(load_calibration().accuracy)
    if not arguments.measure_only:
        material = training_material(arguments.corpora, arguments.songs)
        for group in groups:
            regressions |= fit_group(group, material, arguments.store)

    # Every kind has to give numbers while it is being measured.
    unmeasured = Calibration(regressions, dict.fromkeys(KINDS, Accuracy(0, 0)))
    material = held_out_material(arguments.corpora)
    for kind in (kind for group in groups for kind in _GROUPS[group]):
        accuracy, cells = summarise(list(run_kind(kind, material, unmeasured)))
        _write_row(KINDS[kind].capitalize(), cells)
        accuracies.pop(kind, None)
        accuracies |= {kind: accuracy} if accuracy else {}
    Calibration(regressions, accuracies).save(PATH)

    for title in MISMATCHES:
        if ("song" if "song" in title else "speech") in groups:
            errors = _errors(stems := list(run_mismatch(title, material, unmeasured)))
            figures = [f"{each(errors):.1f}" if errors else "" for each in (np.mean, np.max)]
            _write_row(title, [f"{len(errors)} of {len(stems)}", *figures])
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
