"""What the anisotropic model sees in one bin, for drawing on the complex plane."""

from dataclasses import dataclass

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.filters.anisotropic.em import PhaseFit
from sepcore.filters.anisotropic.model import Moments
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
    """

    magnitude: float
    mean: complex
    angle: float
    along: float
    across: float
    wiener: complex
    estimate: complex


@dataclass(frozen=True)
class BinExplanation:
    mixture: complex
    kappa: float
    sources: list[SourceInBin]


def explain_bin(channel: FilterInput, filtered: Filtered, frame: int, bin: int) -> BinExplanation:
    """Each source's prior and estimates. A filter with no phase model has circles about 0, as at κ = 0."""
    frames, bins = channel.mixture.shape
    if not (0 <= frame < frames and 0 <= bin < bins):
        raise SepcoreError(f"Frame {frame}, bin {bin} is outside the {frames} frames of {bins} bins.")
    mixture, powers = complex(channel.mixture[frame, bin]), channel.powers[:, frame, bin]
    fit = filtered.details
    if isinstance(fit, PhaseFit) and not (fit.causal and frame == 0):
        kappa, shape = fit.kappa, fit.moments
        magnitudes, phasors = fit.prior(frame, bin)
    else:
        kappa, shape = 0.0, Moments(0.0, 0.0)
        magnitudes, phasors = np.sqrt(powers), np.ones(len(powers))
    rows = zip(magnitudes, phasors, continuous_mask(powers), filtered.spectra[:, frame, bin], strict=True)
    sources = [
        SourceInBin(
            magnitude=float(magnitude),
            mean=complex(shape.lam * magnitude * phasor),
            angle=float(np.angle(phasor)),
            along=float(magnitude * shape.along**0.5),
            across=float(magnitude * shape.across**0.5),
            wiener=float(share) * mixture,
            estimate=complex(estimate),
        )
        for magnitude, phasor, share, estimate in rows
    ]
    return BinExplanation(mixture, kappa, sources)
