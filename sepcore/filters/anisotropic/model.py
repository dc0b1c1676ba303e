"""The anisotropic Gaussian model of one source in one bin, and its default settings."""

import math
from typing import NamedTuple

from scipy.special import ive

from sepcore.settings import Settings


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


class PhaseParameters(NamedTuple):
    kappa: float
    tau: float
    iterations: int


# By filter: as published, for true powers, and for estimated powers.
_DEFAULTS = {
    "anisotropic": ((5.0, 0.5, 150), (5.0, 0.5, 150), (5.0, 0.5, 150)),
    "anisotropic-wiener": ((1.6, 0.0, 0), (1.6, 0.0, 0), (0.4, 0.0, 0)),
    "complex-nmf": ((0.5, 1.0, 100), (5.0, 0.5, 30), (0.5, 1.0, 10)),
}


def phase_defaults(settings: Settings, true_powers: bool) -> PhaseParameters:
    """κ, τ and the iterations that these settings stand for: their own, or else the filter's defaults.

    Unless it is given or published, the "anisotropic" filter lowers this κ to suit the powers (`auto_phase`).
    """
    published, true, estimated = _DEFAULTS.get(settings.filter, _DEFAULTS["anisotropic"])
    kappa, tau, iterations = published if settings.published else true if true_powers else estimated
    return PhaseParameters(
        kappa if settings.kappa is None else float(settings.kappa),
        tau if settings.tau is None else float(settings.tau),
        iterations if settings.iterations is None else int(settings.iterations),
    )
