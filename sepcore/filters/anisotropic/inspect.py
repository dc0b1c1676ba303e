"""What the anisotropic model sees in one bin, for drawing on the complex plane."""

from dataclasses import dataclass

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.filters.anisotropic.em import PhaseFit
from sepcore.filters.anisotropic.prior import LEAST_VARIANCE, PriorFit, confidence_of, trust
from sepcore.filters.base import Filtered, FilterInput
from sepcore.filters.masks import continuous_mask


@dataclass(frozen=True)
class SourceInBin:
    """One source in one bin, in the scale of the channel's mixture.

    Attributes:
        magnitude: √v, the root of its power.
        mean: The centre of its prior.
        angle: Its favoured phase, in radians.
        along: The prior ellipse's half-axis in the direction `angle`: one standard deviation.
        across: The other half-axis.
        wiener: The Wiener estimate, which has the mixture's phase.
        estimate: The filter's estimate.
        expected: The model's expected value, if it gave one. Only "anisotropic" uses it.
        confidence: |expected| / magnitude, from 0 to 1.
    """

    magnitude: float
    mean: complex
    angle: float
    along: float
    across: float
    wiener: complex
    estimate: complex
    expected: complex | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class BinExplanation:
    """`follows_prior` is whether the favoured phases came from the model."""

    mixture: complex
    kappa: float
    sources: list[SourceInBin]
    follows_prior: bool = False


def explain_bin(channel: FilterInput, filtered: Filtered, frame: int, bin: int) -> BinExplanation:
    """Each source's prior and estimates. A filter with no phase model has circles about 0, as at κ = 0."""
    frames, bins = channel.mixture.shape
    if not (0 <= frame < frames and 0 <= bin < bins):
        raise SepcoreError(f"Frame {frame}, bin {bin} is outside the {frames} frames of {bins} bins.")
    mixture, powers = complex(channel.mixture[frame, bin]), channel.powers[:, frame, bin]
    expected = None if channel.expected is None else channel.expected[:, frame, bin]
    confidences = None if expected is None else confidence_of(expected, powers)

    fit, kappa = filtered.details, 0.0
    magnitudes, phasors = np.sqrt(powers), np.ones(len(powers))
    means, along, across = np.zeros(len(powers)), powers / 2, powers / 2
    if isinstance(fit, PriorFit) and confidences is not None:
        kappa, phasors = fit.kappa, fit.favoured[:, frame, bin]
        weight, sharpness = trust(kappa)
        gains = weight * sharpness / np.sqrt(1 + (sharpness**2 - 1) * confidences**2)
        means = gains * phasors
        along = across = powers * np.maximum(1 - (gains * confidences) ** 2, LEAST_VARIANCE) / 2
    elif isinstance(fit, PhaseFit) and not (fit.causal and frame == 0):
        kappa, (magnitudes, phasors) = fit.kappa, fit.prior(frame, bin)
        means = fit.moments.lam * magnitudes * phasors
        along, across = fit.moments.along * magnitudes**2, fit.moments.across * magnitudes**2

    sources = [
        SourceInBin(
            magnitude=float(magnitudes[n]),
            mean=complex(means[n]),
            angle=float(np.angle(phasors[n])),
            along=float(along[n] ** 0.5),
            across=float(across[n] ** 0.5),
            wiener=float(share) * mixture,
            estimate=complex(filtered.spectra[n, frame, bin]),
            expected=None if expected is None else complex(expected[n]),
            confidence=None if confidences is None else float(confidences[n]),
        )
        for n, share in enumerate(continuous_mask(powers))
    ]
    return BinExplanation(mixture, kappa, sources, isinstance(fit, PriorFit))
