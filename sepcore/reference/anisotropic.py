"""The anisotropic Gaussian model and its two filters. Slides are those of Magron & Virtanen 2018.

In one bin, x is the mixture, v a source's power, and z = e^{iμ} its favoured phase μ as a point on the unit
circle. u is the phasor by which a steady sinusoid advances from one frame to the next.
"""

import numpy as np
from scipy.special import iv


def anisotropic_em(
    mixture: np.ndarray,
    powers: np.ndarray,
    turns: np.ndarray,
    kappa: float = 5,
    tau: float = 0.5,
    iterations: int = 150,
    margin: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each source's favoured phases by EM, with the powers held fixed (Magron & Virtanen 2018).

    Args:
        turns: The phase advances u, from `phase_turns`.
        margin: The number of frames at each end that keep the mixture's phase.

    Returns:
        Each source's STFT, and its favoured phases as points on the unit circle; both as `powers`.
    """
    x, v, u = mixture, powers, turns
    lam, rho = moments(kappa)
    z = np.broadcast_to(unit(x), v.shape).copy()
    for _ in range(iterations):
        mean = posterior_mean(x, v, z, lam, rho)  # slide "E-step"
        beta = 2 * lam * mean / ((1 - lam**2 + rho) * np.sqrt(v))  # slide "M-step (1/2)", leaving out α
        for t in range(margin, len(x) - margin):
            # Slide "Phase location": each neighbouring frame pulls towards a steady sinusoid.
            before = z[:, t - 1] * u[:, t] if t > 0 else 0
            after = z[:, t + 1] / u[:, t + 1] if t + 1 < len(x) else 0
            z[:, t] = unit(beta[:, t] + tau * (before + after))
    return posterior_mean(x, v, z, lam, rho), z


def anisotropic_wiener(
    mixture: np.ndarray, powers: np.ndarray, turns: np.ndarray, kappa: float = 1.6, published: bool = True
) -> np.ndarray:
    """Estimate each source's STFT with phases from the frame before (Magron, Badeau & David 2017).

    Args:
        turns: The phase advances u, from `phase_turns`.
        published: Start from the given magnitudes, which do not add up to the mixture, and not from a mask.
    """
    x, v, u = mixture, powers, turns
    lam, rho = moments(kappa, rayleigh=False)
    frames = [np.sqrt(v[:, 0]) * unit(x[0]) if published else x[0] * v[:, 0] / v[:, 0].sum(axis=0)]
    for t in range(1, len(x)):
        z = unit(frames[-1]) * u[:, t]  # slide "Phase model": μ[t] ≈ μ[t − 1] + 2π·l·ν
        frames.append(posterior_mean(x[t], v[:, t], z, lam, rho))  # slide "E-step"
    return np.stack(frames, axis=1)


def posterior_mean(x: np.ndarray, v: np.ndarray, z: np.ndarray, lam: float, rho: float) -> np.ndarray:
    """Compute each source's mean, given that the sources add up to x. At κ = 0 it is the Wiener estimate."""
    m, gamma, c = prior(v, z, lam, rho)
    e = x - m.sum(axis=0)  # slide "E-step", which misprints this as one source's mean
    gamma_x, c_x = gamma.sum(axis=0), c.sum(axis=0)
    y = (gamma_x * e - c_x * e.conj()) / (gamma_x**2 - abs(c_x) ** 2)  # Γₓ⁻¹·(e, ē), written out
    return m + gamma * y + c * y.conj()


def prior(v: np.ndarray, z: np.ndarray, lam: float, rho: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each source's prior mean m, variance γ and relation term c."""
    return lam * np.sqrt(v) * z, (1 - lam**2) * v, rho * v * z**2  # slide "Anisotropic Gaussian model"


def moments(kappa: float, rayleigh: bool = True) -> tuple[float, float]:
    """Compute λ and ρ for a von Mises phase of concentration κ, and a Rayleigh or a fixed magnitude."""
    lam = iv(1, kappa) / iv(0, kappa) * (np.sqrt(np.pi) / 2 if rayleigh else 1)  # slide "Von Mises phase"
    return lam, iv(2, kappa) / iv(0, kappa) - lam**2


def unit(w: np.ndarray) -> np.ndarray:
    """Return the point on the unit circle with the phase of w."""
    return np.exp(1j * np.angle(w))
