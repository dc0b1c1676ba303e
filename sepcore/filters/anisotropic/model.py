"""The anisotropic Gaussian model of one source in one bin."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import ive

from sepcore.filters.anisotropic.frequencies import Tracking


class Moments(NamedTuple):
    """A source of power v and favoured phasor z has mean λ·√v·z, variance (1 − λ²)·v and relation ρ·v·z²."""

    lam: float
    rho: float

    @property
    def along(self) -> float:
        """The variance along z, for unit power."""
        return (1 - self.lam**2 + self.rho) / 2

    @property
    def across(self) -> float:
        """The variance across z, for unit power."""
        return (1 - self.lam**2 - self.rho) / 2


def moments(kappa: float, *, rayleigh: bool = True) -> Moments:
    """The moments of r·e^{iφ} with a von Mises phase of concentration κ.

    The magnitude r is Rayleigh (Magron & Virtanen 2018) or exactly √v (Magron, Badeau & David 2017).
    """
    first, second = ive([1, 2], float(kappa)) / ive(0, float(kappa))
    lam = first * math.sqrt(math.pi) / 2 if rayleigh else first
    return Moments(float(lam), float(second - lam**2))


@dataclass(frozen=True, kw_only=True)
class PhaseRecipe:
    """What the presets of every filter that uses this model set.

    Attributes:
        tracking: How the sinusoids' frequencies are found.
        margin: Frames at each end whose phase EM leaves alone.
    """

    kappa: float
    tau: float = 0.0
    iterations: int = 0
    tracking: Tracking = "mid-step"
    margin: int = 0
