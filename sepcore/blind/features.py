"""The features from which a stem's SDR is estimated. None needs the true source, or depends on the level.

A stem splits the mixture into a *part* and the *rest*. A feature describes that split, or compares it with
the split of a *pseudo-reference*: the same source, as a second separation gives it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from sepcore.lazy import cached_property
from sepcore.stft import MODEL_RATE, Transform, power

TRANSFORM = Transform(1024, 512)

_TINY = np.float32(1e-20)
_HERTZ = np.linspace(0, MODEL_RATE / 2, TRANSFORM.bins, dtype=np.float32)
_PITCH_LAGS = slice(MODEL_RATE // 500, MODEL_RATE // 70)
_LIMIT_DB = 35


def _decibels(above: float, below: float) -> float:
    return float(np.clip(10 * np.log10((above + _TINY) / (below + _TINY)), -_LIMIT_DB, _LIMIT_DB))


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """A spectrogram holds an STFT (frames, bins), scaled so that the mixture's mean power is 1."""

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
    def timbre(self) -> dict[str, float]:
        """These features tell one source from a mixture, which is denser, steadier and less periodic."""
        correlations = scipy.fft.irfft(self.magnitude)
        periodicity = correlations[:, _PITCH_LAGS].max(axis=1) / correlations[:, 0]
        loudness = np.sqrt(self.envelope)
        shapes = self.magnitude / loudness[:, None]
        return {
            "periodicity": _weighted_mean(periodicity, loudness),
            "l1 over l2": _weighted_mean(np.log(shapes.sum(axis=1)), loudness),
            "stationarity": _weighted_mean(np.vecdot(shapes[2:], shapes[:-2]), loudness[2:] * loudness[:-2]),
            "noise floor": _decibels(np.quantile(self.envelope, 0.15), self.envelope.mean()),
            "centroid": _weighted_mean(np.log(_HERTZ + 50), self.power.sum(axis=0)),
        }


@dataclass(frozen=True, eq=False)
class Split:
    """A split divides a mixture into one part and the rest."""

    mixture: Spectrogram
    part: Spectrogram

    @cached_property
    def rest(self) -> Spectrogram:
        return Spectrogram(self.mixture.spectrum - self.part.spectrum)

    @cached_property
    def mask(self) -> np.ndarray:
        return self.part.magnitude / (self.part.magnitude + self.rest.magnitude)

    @cached_property
    def expected_error(self) -> float:
        """This is the error's energy, if the mask is each bin's probability of belonging to the part."""
        return float(np.vdot(self.mask * (1 - self.mask), self.mixture.power))

    @cached_property
    def features(self) -> dict[str, float]:
        part, rest, mask, weights = self.part, self.rest, self.mask, self.mixture.magnitude
        return {
            "level": _decibels(part.energy, rest.energy),
            "mask confidence": _decibels(part.energy, self.expected_error),
            "dominant share": _decibels(np.vdot(mask > 0.85, part.power), np.vdot(mask <= 0.85, part.power)),
            "disjointness in bins": _disjointness(part.magnitude, rest.magnitude),
            "disjointness in time": _disjointness(np.sqrt(part.envelope), np.sqrt(rest.envelope)),
            "disjointness in frequency": _disjointness(
                *(np.sqrt(each.power.sum(axis=0)) for each in (part, rest))
            ),
            "mask change in time": _weighted_mean(
                np.abs(mask[1:] - mask[:-1]), np.minimum(weights[1:], weights[:-1])
            ),
            "mask change in frequency": _weighted_mean(
                np.abs(mask[:, 1:] - mask[:, :-1]), np.minimum(weights[:, 1:], weights[:, :-1])
            ),
            **part.timbre,
            **{f"{name} of the rest": value for name, value in rest.timbre.items()},
        }


def stem_features(stem: Split) -> dict[str, float]:
    """Return the features that need only the stem and the mixture."""
    return {
        "similarity to the mixture": _si_sdr(stem.part, stem.mixture),
        **stem.features,
        **{f"{name} of the mixture": value for name, value in stem.mixture.timbre.items()},
    }


def agreement_features(stem: Split, pseudo: Split) -> dict[str, float]:
    """Return the pseudo-reference's own features, and how far the stem agrees with it."""
    mixture = stem.mixture
    error = power(stem.part.spectrum - pseudo.part.spectrum).sum(axis=1)
    swapped_error = power(stem.part.spectrum - pseudo.rest.spectrum).sum(axis=1)
    masks = [each.mask - _weighted_mean(each.mask, mixture.magnitude) for each in (stem, pseudo)]
    by_frame = np.log((stem.part.envelope + pseudo.part.envelope) / (error + 1e-3 * mixture.envelope))
    return {
        "agreement": _si_sdr(stem.part, pseudo.part),
        "agreement of the rest": _si_sdr(stem.rest, pseudo.rest),
        "agreement beyond the mixture": _si_sdr(stem.part, pseudo.part) - _si_sdr(mixture, pseudo.part),
        "agreement by frame": _weighted_mean(by_frame, np.sqrt(stem.part.envelope)),
        "agreement but for swaps": _decibels(stem.part.energy, np.minimum(error, swapped_error).sum()),
        "agreement of masks": _cosine(*(mask * np.sqrt(mixture.magnitude) for mask in masks)),
        "expected": _decibels(stem.part.energy, error.sum() + pseudo.expected_error),
        "expected by both": _decibels(
            stem.part.energy, error.sum() + (pseudo.expected_error + stem.expected_error) / 2
        ),
        **{f"{name}, pseudo-reference": value for name, value in pseudo.features.items()},
    }


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights) / (weights.sum() + _TINY))


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    norms = float(np.linalg.norm(first)) * float(np.linalg.norm(second))
    return float(np.vdot(first, second).real) / (norms + 1e-30)


def _disjointness(first: np.ndarray, second: np.ndarray) -> float:
    """Return the energy that two arrays do not share over the energy that they do, in dB."""
    shared = _cosine(first, second) ** 2
    return _decibels(max(0, 1 - shared), shared)


def _si_sdr(first: Spectrogram, second: Spectrogram) -> float:
    return -_disjointness(first.spectrum, second.spectrum)
