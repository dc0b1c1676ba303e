"""The anisotropic Gaussian model of a source's STFT, and what every fit of it offers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ive

from sepcore.filters.frequencies import FrequencyEstimator


class Moments(NamedTuple):
    """The moments λ and ρ shape a source's Gaussian prior.

    A source of power v and favoured phasor z has mean λ·√v·z, variance (1 − λ²)·v and relation term ρ·v·z².
    """

    lam: float
    rho: float

    @property
    def along(self) -> float:
        """The variance along z, for unit power."""
        return (1 - self.lam**2 + self.rho) / 2

    @property
    def across(self) -> float:
        """The variance at right angles to z, for unit power."""
        return (1 - self.lam**2 - self.rho) / 2


def moments(kappa: float, *, rayleigh: bool = True) -> Moments:
    """Compute the moments of r·e^{iφ}, where the phase φ is von Mises with concentration κ.

    The magnitude r is Rayleigh (Magron & Virtanen 2018) or exactly √v (Magron, Badeau & David 2017).
    """
    first, second = ive([1, 2], float(kappa)) / ive(0, float(kappa))
    lam = first * math.sqrt(math.pi) / 2 if rayleigh else first
    return Moments(float(lam), float(second - lam**2))


@dataclass(frozen=True, kw_only=True)
class PhaseRecipe:
    """The parameters that all filters with this model share.

    Attributes:
        kappa: κ, the concentration of each phase about its favoured value.
        tau: τ, the weight of the Markov chain prior that favours steady sinusoids.
        frequency_estimator: How the sinusoids' frequencies are found.
        margin: The number of frames at each end whose phase EM does not update.
    """

    kappa: float
    tau: float = 0.0
    iterations: int = 0
    frequency_estimator: FrequencyEstimator = "mid-step"
    margin: int = 0


class BinPrior(NamedTuple):
    """The sources' Gaussian priors in one bin. Each field is (sources,), in the scale of the mixture.

    Attributes:
        magnitudes: √v.
        angles: The favoured phases, in radians.
        means: The complex means.
        along: The variances in the direction of the favoured phase.
        across: The variances at right angles to it.
    """

    magnitudes: np.ndarray
    angles: np.ndarray
    means: np.ndarray
    along: np.ndarray
    across: np.ndarray


@dataclass(eq=False)
class PhaseFit(ABC):
    """The favoured phases that a filter gave the sources of one channel, whether by EM or from a model.

    Attributes:
        recipe: The parameters that were used, with κ as it was chosen.
        objective: (iterations + 1,), the log-posterior before EM and after each iteration, up to a
            constant. It is None unless EM ran with the monotone step.
    """

    recipe: PhaseRecipe

    def __post_init__(self) -> None:
        self.objective: np.ndarray | None = None

    @property
    def kappa(self) -> float:
        return self.recipe.kappa

    @property
    def tau(self) -> float:
        return self.recipe.tau

    @property
    @abstractmethod
    def phasors(self) -> np.ndarray:
        """Each source's favoured phase, as complex64 (sources, frames, bins) of modulus 1."""

    @abstractmethod
    def prior(self, frame: int, bin: int) -> BinPrior | None:
        """Return the sources' priors in one bin, or None if no phase is favoured there."""
