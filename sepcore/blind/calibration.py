"""The estimator's file: kernel regressions from cues to SDR, and how far they erred on test audio."""

import json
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
FORMAT_VERSION = 2

MOST_ERROR_DB = 2.5
LEAST_RANK_CORRELATION = 0.8
RANGE_DB = (-15, 40)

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
        if any(set(self.cues) - set(stem) for stem in stems):
            raise SepcoreError("The estimator of SDR was made for another version of sepcore.")
        values = np.array([[stem[name] for name in self.cues] for stem in stems])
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
    """All that was fitted, and each kind's accuracy. A kind that is absent was not measured.

    Attributes:
        alone: For the default's own stems of speech, with no second opinion.
        compared: For other stems of speech.
    """

    alone: Regression
    compared: Regression
    song: Regression
    conversation: Regression
    accuracy: dict[str, Accuracy]

    def save(self, path: Path) -> None:
        parts = asdict(self)
        about = {"version": FORMAT_VERSION, "accuracy": parts.pop("accuracy")}
        arrays: dict[str, Any] = {
            f"{part}.{name}": value for part, fields in parts.items() for name, value in fields.items()
        }
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)


@cache
def load_calibration(path: Path = PATH) -> Calibration:
    if not path.is_file():
        raise SepcoreError(f"The file {path.name!r} is missing; install sepcore again.")
    with np.load(path) as file:
        arrays = dict(file)
    about = json.loads(arrays.pop("about").tobytes())
    if about["version"] != FORMAT_VERSION:
        raise SepcoreError(f"The file {path.name!r} was made for another version of sepcore.")

    def fields(part: str) -> dict[str, Any]:
        own = {key.partition(".")[2]: value for key, value in arrays.items() if key.startswith(f"{part}.")}
        return own | {"cues": tuple(own["cues"].tolist())}

    parts = [Regression(**fields(part)) for part in ("alone", "compared", "song", "conversation")]
    alone, compared, song, conversation = parts
    accuracy = {kind: Accuracy(**each) for kind, each in about["accuracy"].items()}
    return Calibration(alone, compared, song, conversation, accuracy)
