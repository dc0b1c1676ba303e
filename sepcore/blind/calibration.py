"""The estimator's file: kernel ridge regressions from features to SDR, and their errors on test audio."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.audio import atomic_write
from sepcore.errors import SepcoreError
from sepcore.paths import PRETRAINED

PATH = PRETRAINED / "sdr-estimator.npz"
FORMAT_VERSION = 3
RANGE_DB = (-15, 40)

_STEPS = 30  # quantisation steps in one standard deviation of a feature
_GAMMA = 0.1  # of the RBF kernel; chosen by cross-validation among the training mixtures


@dataclass(frozen=True)
class Accuracy:
    """An accuracy says how well the estimate did on one kind of test audio.

    Attributes:
        error: The mean absolute error, in dB.
        margin: The least gap, in dB, between two estimates for one recording that shows which stem is better.
    """

    error: float
    margin: float


@dataclass(frozen=True, eq=False)
class Regression:
    """A kernel ridge regression predicts SDR from a stem's similarity to the training examples.

    Attributes:
        features: Their names. `mean`, `std` and `importance` have a value for each.
        examples: int8 (examples, features), from `standardise`.
        weights: One for each example.
        max_distance: A stem whose squared distance to every example is above this is an outlier.
    """

    features: tuple[str, ...]
    mean: np.ndarray
    std: np.ndarray
    importance: np.ndarray
    examples: np.ndarray
    weights: np.ndarray
    max_distance: float

    def standardise(self, stems: Sequence[Mapping[str, float]]) -> np.ndarray:
        """Return z-scores (stems, features), scaled and limited so that they fit in int8."""
        values = np.array([[stem[name] for name in self.features] for stem in stems])
        return ((values - self.mean) / self.std * _STEPS).clip(-127, 127)

    def kernel(self, standardised: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernel (RBF plus linear) and the squared distances, both (stems, examples)."""
        scale = self.importance / (_STEPS * len(self.features) ** 0.5)
        stems, examples = standardised * scale, self.examples * scale
        products = stems @ examples.T
        distances = np.vecdot(stems, stems)[:, None] + np.vecdot(examples, examples) - 2 * products
        return np.exp(-_GAMMA * distances) + products + 1, distances

    def predict(self, stems: Sequence[Mapping[str, float]]) -> list[float | None]:
        """Return each stem's SDR in dB, or None for an outlier."""
        kernel, distances = self.kernel(self.standardise(stems))
        pairs = zip((kernel @ self.weights).clip(*RANGE_DB), distances.min(axis=1), strict=True)
        return [float(sdr) if distance <= self.max_distance else None for sdr, distance in pairs]


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibration holds all that was fitted and measured.

    Attributes:
        regressions: "default speech", which needs no pseudo-reference, "speech" and "song".
        accuracy: For each kind of audio on which the estimate is good enough to show.
    """

    regressions: dict[str, Regression]
    accuracy: dict[str, Accuracy]

    def save(self, path: Path) -> None:
        parts = asdict(self)
        about = {"version": FORMAT_VERSION, "accuracy": parts["accuracy"]}
        arrays: dict[str, Any] = {
            f"{name}.{field}": value
            for name, fields in parts["regressions"].items()
            for field, value in fields.items()
        }
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)


@cache
def load_calibration(path: Path = PATH) -> Calibration:
    with np.load(path) as file:
        arrays = dict(file)
    about = json.loads(arrays.pop("about").tobytes())
    if about["version"] != FORMAT_VERSION:
        raise SepcoreError(f"The file {path.name!r} was made for another version of sepcore.")
    fields: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in arrays.items():
        name, field = key.split(".")
        fields[name][field] = tuple(value.tolist()) if field == "features" else value
    return Calibration(
        {name: Regression(**each) for name, each in fields.items()},
        {kind: Accuracy(**each) for kind, each in about["accuracy"].items()},
    )
