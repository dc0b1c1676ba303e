"""The anisotropic filter for a model that gives a phase. This is our addition to Magron & Virtanen 2018.

The symbols are those of `sepcore.reference.anisotropic`.
"""

import numpy as np

from sepcore.reference.anisotropic import unit


def anisotropic_with_prior(
    mixture: np.ndarray,
    powers: np.ndarray,
    expected: np.ndarray,
    turns: np.ndarray,
    kappa: float = 5,
    tau: float = 0,
    sweeps: int = 20,
) -> np.ndarray:
    """Estimate each source's STFT. κ = 0 gives the Wiener estimate, and κ = 5 with τ = 0 gives `expected`."""
    x, v, u = mixture, powers, turns
    confidence, z = np.minimum(abs(expected) / np.sqrt(v), 1), unit(expected)
    anchor = confidence * z
    for _ in range(sweeps):
        for t in range(len(x)):  # κ pulls to the model's phase, and τ to that of a steady sinusoid
            before = z[:, t - 1] * u[:, t] if t > 0 else 0
            after = z[:, t + 1] / u[:, t + 1] if t + 1 < len(x) else 0
            z[:, t] = unit(kappa * anchor[:, t] + tau * (before + after))
    lam = mean_weight(confidence, kappa)
    m, gamma = lam * np.sqrt(v) * z, np.maximum(1 - lam**2, 1e-4) * v  # a circular prior: ρ = 0
    return m + (x - m.sum(axis=0)) * gamma / gamma.sum(axis=0)  # slide "E-step"


def mean_weight(confidence: np.ndarray, kappa: float) -> np.ndarray:
    """Compute λ, which rises from 0 to the model's confidence at κ = 5, and then towards 1."""
    s = kappa / 5
    return s * (2 - s) * confidence if s < 1 else s * confidence / np.sqrt(1 + (s**2 - 1) * confidence**2)
