"""The sources' priors and estimates in one bin, for drawing on the complex plane."""

from dataclasses import dataclass

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.filters.anisotropic.prior import PriorFit, confidence_of
from sepcore.filters.base import Filtered, FilterInput
from sepcore.filters.masks import continuous_mask
from sepcore.filters.phase_model import BinPrior


@dataclass(frozen=True)
class SourceInBin:
    """One source in one bin, in the scale of the channel's mixture.

    Attributes:
        magnitude: √v, the root of its power.
        mean: The mean of its prior.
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
    """The mixture and the sources in one bin. `follows_prior` says that the model gave the phases."""

    mixture: complex
    kappa: float
    sources: list[SourceInBin]
    follows_prior: bool = False


def explain_bin(channel: FilterInput, filtered: Filtered, frame: int, bin: int) -> BinExplanation:
    """Describe one bin. Where no phase is favoured, the priors are circular with mean 0, as at κ = 0."""
    frames, bins = channel.mixture.shape
    if not (0 <= frame < frames and 0 <= bin < bins):
        raise SepcoreError(f"Frame {frame}, bin {bin} is outside the {frames} frames of {bins} bins.")
    mixture, powers = complex(channel.mixture[frame, bin]), channel.powers[:, frame, bin]
    expected = None if channel.expected is None else channel.expected[:, frame, bin]
    confidences = None if expected is None else confidence_of(expected, powers)

    fit = filtered.details
    if fit and (prior := fit.prior(frame, bin)):
        kappa = fit.kappa
    else:
        zeros = np.zeros(len(powers))
        kappa, prior = 0.0, BinPrior(np.sqrt(powers), zeros, zeros, powers / 2, powers / 2)

    sources = [
        SourceInBin(
            magnitude=float(prior.magnitudes[n]),
            mean=complex(prior.means[n]),
            angle=float(prior.angles[n]),
            along=float(prior.along[n] ** 0.5),
            across=float(prior.across[n] ** 0.5),
            wiener=float(mask) * mixture,
            estimate=complex(filtered.spectra[n, frame, bin]),
            expected=None if expected is None else complex(expected[n]),
            confidence=None if confidences is None else float(confidences[n]),
        )
        for n, mask in enumerate(continuous_mask(powers))
    ]
    return BinExplanation(mixture, kappa, sources, isinstance(fit, PriorFit))
