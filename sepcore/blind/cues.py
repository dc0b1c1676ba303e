"""What can be measured of a stem without its true source.

A cue describes the stem's split of the mixture into a part and the rest, or compares it with a second
opinion's. None depends on the level.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from sepcore.lazy import cached_property
from sepcore.stft import MODEL_RATE, Transform, power

TRANSFORM = Transform(1024, 512)

_TINY = np.float32(1e-20)
_HERTZ = np.linspace(0, MODEL_RATE / 2, TRANSFORM.bins, dtype=np.float32)
_PERIODS = slice(MODEL_RATE // 500, MODEL_RATE // 70)
_LIMIT_DB = 35


def _decibels(above: float, below: float) -> float:
    return float(np.clip(10 * np.log10((above + _TINY) / (below + _TINY)), -_LIMIT_DB, _LIMIT_DB))


@dataclass(frozen=True, eq=False)
class Sound:
    """A spectrum (frames, bins), scaled so that the mixture's mean power is 1."""

    spectrum: np.ndarray

    @cached_property
    def power(self) -> np.ndarray:
        return power(self.spectrum) + _TINY

    @cached_property
    def magnitude(self) -> np.ndarray:
        return np.sqrt(self.power)

    @cached_property
    def energy(self) -> float:
        return float(self.power.sum())

    @cached_property
    def envelope(self) -> np.ndarray:
        return self.power.sum(axis=1)

    @cached_property
    def character(self) -> dict[str, float]:
        """How much it is like one clean source: a mixture is denser, steadier and less periodic."""
        correlations = scipy.fft.irfft(self.magnitude)
        periodicity = correlations[:, _PERIODS].max(axis=1) / correlations[:, 0]
        loudness = np.sqrt(self.envelope)
        shapes = self.magnitude / loudness[:, None]
        return {
            "periodicity": _mean(periodicity, loudness),
            "density": _mean(np.log(shapes.sum(axis=1)), loudness),
            "steadiness": _mean(np.vecdot(shapes[2:], shapes[:-2]), loudness[2:] * loudness[:-2]),
            "pauses": _decibels(np.quantile(self.envelope, 0.15), self.envelope.mean()),
            "height": _mean(np.log(_HERTZ + 50), self.power.sum(axis=0)),
        }


@dataclass(frozen=True, eq=False)
class Split:
    """A mixture as one part and the rest."""

    mixture: Sound
    part: Sound

    @cached_property
    def rest(self) -> Sound:
        return Sound(self.mixture.spectrum - self.part.spectrum)

    @cached_property
    def mask(self) -> np.ndarray:
        return self.part.magnitude / (self.part.magnitude + self.rest.magnitude)

    @cached_property
    def doubt(self) -> float:
        """The error's energy, if the mask were each bin's chance of belonging to the part."""
        return float(np.vdot(self.mask * (1 - self.mask), self.mixture.power))

    @cached_property
    def description(self) -> dict[str, float]:
        part, rest, mask, weights = self.part, self.rest, self.mask, self.mixture.magnitude
        return {
            "level": _decibels(part.energy, rest.energy),
            "sureness": _decibels(part.energy, self.doubt),
            "firm share": _decibels(np.vdot(mask > 0.85, part.power), np.vdot(mask <= 0.85, part.power)),
            "apart in bins": _unlikeness(part.magnitude, rest.magnitude),
            "apart in time": _unlikeness(np.sqrt(part.envelope), np.sqrt(rest.envelope)),
            "apart in pitch": _unlikeness(*(np.sqrt(each.power.sum(axis=0)) for each in (part, rest))),
            "flicker": _mean(np.abs(mask[1:] - mask[:-1]), np.minimum(weights[1:], weights[:-1])),
            "grain": _mean(np.abs(mask[:, 1:] - mask[:, :-1]), np.minimum(weights[:, 1:], weights[:, :-1])),
            **part.character,
            **{f"{name} of the rest": value for name, value in rest.character.items()},
        }


def own_cues(stem: Split) -> dict[str, float]:
    """The stem's split, and the mixture."""
    return {
        "likeness to the mixture": _fit(stem.part, stem.mixture),
        **stem.description,
        **{f"{name} of the mixture": value for name, value in stem.mixture.character.items()},
    }


def compared_cues(stem: Split, opinion: Split) -> dict[str, float]:
    """The second opinion's split, and how far the two agree."""
    mixture = stem.mixture
    apart = power(stem.part.spectrum - opinion.part.spectrum).sum(axis=1)
    crossed = power(stem.part.spectrum - opinion.rest.spectrum).sum(axis=1)
    masks = [each.mask - _mean(each.mask, mixture.magnitude) for each in (stem, opinion)]
    by_frame = np.log((stem.part.envelope + opinion.part.envelope) / (apart + 1e-3 * mixture.envelope))
    return {
        "agreement": _fit(stem.part, opinion.part),
        "agreement of the rest": _fit(stem.rest, opinion.rest),
        "agreement beyond the mixture": _fit(stem.part, opinion.part) - _fit(mixture, opinion.part),
        "agreement by frame": _mean(by_frame, np.sqrt(stem.part.envelope)),
        "agreement but for swaps": _decibels(stem.part.energy, np.minimum(apart, crossed).sum()),
        "agreement of masks": _cosine(*(mask * np.sqrt(mixture.magnitude) for mask in masks)),
        "expected": _decibels(stem.part.energy, apart.sum() + opinion.doubt),
        "expected by both": _decibels(stem.part.energy, apart.sum() + (opinion.doubt + stem.doubt) / 2),
        **{f"{name}, second opinion": value for name, value in opinion.description.items()},
    }


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights) / (weights.sum() + _TINY))


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    norms = float(np.linalg.norm(first)) * float(np.linalg.norm(second))
    return float(np.vdot(first, second).real) / (norms + 1e-30)


def _unlikeness(first: np.ndarray, second: np.ndarray) -> float:
    shared = _cosine(first, second) ** 2
    return _decibels(max(0, 1 - shared), shared)


def _fit(first: Sound, second: Sound) -> float:
    """The SI-SDR of one against the other."""
    return -_unlikeness(first.spectrum, second.spectrum)
