"""The estimator's file: a kernel regression from cues to SDR, and how far it erred on test audio."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sepcore.audio import atomic_write
from sepcore.errors import SepcoreError
from sepcore.paths import PRETRAINED

PATH = PRETRAINED / "sdr-estimator.npz"
FORMAT_VERSION = 1

MOST_ERROR_DB = 2.5
LEAST_RANK_CORRELATION = 0.8
RANGE_DB = (-15, 30)

_STEPS = 30  # a standard deviation of a cue, in the whole numbers that examples are stored as
_DECAY = 0.1  # of likeness with distance; chosen by cross-validation among the training mixtures


@dataclass(frozen=True)
class Accuracy:
    """What was measured on one kind of test audio, in dB.

    Attributes:
        error: The mean distance from the true SDR.
        margin: The least gap between two estimates for one recording that shows which stem is better.
    """

    error: float
    rank_correlation: float
    margin: float

    @property
    def passed(self) -> bool:
        return self.error <= MOST_ERROR_DB and self.rank_correlation >= LEAST_RANK_CORRELATION


@dataclass(frozen=True, eq=False)
class Regression:
    """SDR as a weighted sum of a stem's likeness to the stems that it was fitted on.

    Attributes:
        cues: Their names. `centre`, `spread` and `importance` have a value for each.
        examples: int8 (examples, cues), from `coded`.
        weights: One for each example.
        reach: A stem that is farther than this from every example is of an unknown sort.
    """

    cues: tuple[str, ...]
    centre: np.ndarray
    spread: np.ndarray
    importance: np.ndarray
    examples: np.ndarray
    weights: np.ndarray
    reach: float

    def coded(self, stems: Sequence[Mapping[str, float]]) -> np.ndarray:
        """(stems, cues), standardised, in steps of a thirtieth and within ±127."""
        if any(tuple(stem) != self.cues for stem in stems):
            raise SepcoreError("The estimator of SDR was made for another version of sepcore.")
        values = np.array([list(stem.values()) for stem in stems])
        return ((values - self.centre) / self.spread * _STEPS).clip(-127, 127)

    def compare(self, coded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeness and the squared distance of each stem to each example, both (stems, examples)."""
        own, known = (
            each * self.importance / (_STEPS * len(self.cues) ** 0.5) for each in (coded, self.examples)
        )
        products = own @ known.T
        distances = np.vecdot(own, own)[:, None] + np.vecdot(known, known) - 2 * products
        return np.exp(-_DECAY * distances) + products + 1, distances

    def predict(self, stems: Sequence[Mapping[str, float]]) -> list[float | None]:
        """Each stem's SDR, or None if it is out of reach."""
        likeness, distances = self.compare(self.coded(stems))
        pairs = zip((likeness @ self.weights).clip(*RANGE_DB), distances.min(axis=1), strict=True)
        return [float(sdr) if distance <= self.reach else None for sdr, distance in pairs]


@dataclass(frozen=True, eq=False)
class Calibration:
    regression: Regression
    accuracy: dict[str, Accuracy]
    """By kind of audio. A kind that is absent was not measured."""

    def save(self, path: Path) -> None:
        fields = asdict(self.regression)
        about = {
            "version": FORMAT_VERSION,
            "cues": fields.pop("cues"),
            "reach": fields.pop("reach"),
            "accuracy": {kind: asdict(each) for kind, each in self.accuracy.items()},
            "passed": [kind for kind, each in self.accuracy.items() if each.passed],
        }
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **fields)


@cache
def load_calibration(path: Path = PATH) -> Calibration:
    if not path.is_file():
        raise SepcoreError(f"The file {path.name!r} is missing; install sepcore again.")
    with np.load(path) as file:
        arrays = dict(file)
    about = json.loads(arrays.pop("about").tobytes())
    if about["version"] != FORMAT_VERSION:
        raise SepcoreError(f"The file {path.name!r} was made for another version of sepcore.")
    regression = Regression(cues=tuple(about["cues"]), reach=about["reach"], **arrays)
    return Calibration(regression, {kind: Accuracy(**each) for kind, each in about["accuracy"].items()})
