"""The phase-aware filters, equation by equation.

x is (frames, bins); v, z and u are (sources, frames, bins). u[:, t] turns frame t − 1 into frame t.
"""

from itertools import pairwise

import numpy as np
from scipy.special import iv


def unit(w):
    return np.exp(1j * np.angle(w))


def moments(kappa, rayleigh=True):
    lam = iv(1, kappa) / iv(0, kappa) * (np.sqrt(np.pi) / 2 if rayleigh else 1)
    return lam, iv(2, kappa) / iv(0, kappa) - lam**2


def frequencies(heights, threshold):
    """In bins, for (..., bins)."""
    result = np.broadcast_to(np.arange(heights.shape[-1], dtype=float), heights.shape).copy()
    for row in np.ndindex(heights.shape[:-1]):
        h, level = heights[row], np.log(heights[row])
        peaks = [
            f for f in range(1, len(h) - 1) if h[f - 1] < h[f] >= h[f + 1] and h[f] > threshold * h.max()
        ]
        edges = [int((h[b] * a + h[a] * b) / (h[a] + h[b])) + 1 for a, b in pairwise(peaks)]
        for f, (start, stop) in zip(peaks, pairwise([0, *edges, len(h)]), strict=False):
            offset = (level[f + 1] - level[f - 1]) / (2 * level[f] - level[f - 1] - level[f + 1]) / 2
            result[row][start:stop] = f + offset
    return result


def turns(v, transform, tracking):
    if tracking == "mid-step":
        nu = frequencies(np.sqrt(v), 0)
        nu = (nu + np.roll(nu, 1, axis=1)) / 2
    else:
        nu = frequencies(v if tracking == "power" else np.sqrt(v), 0.01)
    return np.exp(2j * np.pi * transform.hop * nu / transform.n_fft)


def prior(v, z, lam, rho):
    """m, γ and c."""
    return lam * np.sqrt(v) * z, (1 - lam**2) * v, rho * v * z**2


def posterior_mean(x, v, z, lam, rho):
    m, gamma, c = prior(v, z, lam, rho)
    e, gamma_x, c_x = x - m.sum(axis=0), gamma.sum(axis=0), c.sum(axis=0)
    y = (gamma_x * e - c_x * e.conj()) / (gamma_x**2 - abs(c_x) ** 2)
    return m + gamma * y + c * y.conj()


def posterior_covariance(v, z, lam, rho):
    """γ′ and c′."""
    _, gamma, c = prior(v, z, lam, rho)
    gamma_x, c_x = gamma.sum(axis=0), c.sum(axis=0)
    d = gamma_x**2 - abs(c_x) ** 2
    return (
        gamma - (gamma_x * (gamma**2 + abs(c) ** 2) - 2 * gamma * (c * c_x.conj()).real) / d,
        c - (2 * gamma * gamma_x * c - gamma**2 * c_x - c**2 * c_x.conj()) / d,
    )


def power_statistics(x, v, z, lam, rho):
    """p and q."""
    mean, (gamma, c), g = posterior_mean(x, v, z, lam, rho), posterior_covariance(v, z, lam, rho), 1 - lam**2
    p = (g * (gamma + abs(mean) ** 2) - rho * ((c + mean**2) * z.conj() ** 2).real) / (g**2 - rho**2)
    return p, -2 * lam * (mean * z.conj()).real / (g + rho)


def objective(x, v, z, u, kappa, tau):
    m, gamma, c = (each.sum(axis=0) for each in prior(v, z, *moments(kappa)))
    e, d = x - m, gamma**2 - abs(c) ** 2
    likelihood = -np.log(d) / 2 - (gamma * abs(e) ** 2 - (c.conj() * e**2).real) / d
    return likelihood.sum() + tau * (z[:, 1:] * (z[:, :-1] * u[:, 1:]).conj()).real.sum()


def free_power_step(v, p, q):
    return ((q + np.sqrt(q**2 + 16 * p)) / 4) ** 2


def anchored_power_step(given, trust):
    """The minimum of ln v + p/v + q/√v + trust·(ln v + given/v)."""
    return lambda v, p, q: free_power_step(v, (p + trust * given) / (1 + trust), q / (1 + trust))


def nmf_power_step(activations, dictionaries, published):
    """A power step for v = activations @ dictionaries, which it updates in place."""

    def step(v, p, q):
        above, below = np.maximum(q, 0) / v**1.5, np.maximum(-q, 0) / v**1.5
        up, down = (p / v**2, 1 / v + below) if published else (p / v**2 + above / 2, 1 / v + below / 2)
        activations[:] *= np.sqrt((up @ dictionaries.mT) / (down @ dictionaries.mT))
        return activations @ dictionaries

    return step


def em_step(x, v, z, u, kappa, tau, *, margin=0, monotone=False, power_step=None):
    """One iteration: the new v and z."""
    lam, rho = moments(kappa)
    g, frames = 1 - lam**2, len(x)
    mean = posterior_mean(x, v, z, lam, rho)
    new_v = power_step(v, *power_statistics(x, v, z, lam, rho)) if power_step else v
    beta = 2 * lam * mean / ((g + rho) * np.sqrt(new_v))
    if monotone:
        alpha = rho * (posterior_covariance(v, z, lam, rho)[1] + mean**2) / ((g**2 - rho**2) * new_v)
        beta += 2 * alpha * z.conj() + 2 * abs(alpha) * z
    z = z.copy()
    for t in range(margin, frames - margin):
        pull = z[:, t - 1] * u[:, t] if t > 0 else 0
        if t + 1 < frames:
            pull = pull + z[:, t + 1] * u[:, t + 1].conj()
        total = beta[:, t] + tau * pull
        z[:, t] = total / abs(total)
    return new_v, z


def bayesian_anisotropic(x, v, u, kappa, tau, iterations, **options):
    """The estimates, the phasors, and the objective before and after each iteration."""
    z = np.broadcast_to(unit(x), v.shape)
    curve = [objective(x, v, z, u, kappa, tau)]
    for _ in range(iterations):
        v, z = em_step(x, v, z, u, kappa, tau, **options)
        curve.append(objective(x, v, z, u, kappa, tau))
    return posterior_mean(x, v, z, *moments(kappa)), z, np.array(curve)


def anisotropic_wiener(x, v, u, kappa, published):
    first = np.sqrt(v[:, 0]) * unit(x[0]) if published else x[0] * v[:, 0] / v[:, 0].sum(axis=0)
    frames = [first]
    for t in range(1, len(x)):
        frames.append(posterior_mean(x[t], v[:, t], unit(frames[-1]) * u[:, t], *moments(kappa, False)))
    return np.stack(frames, axis=1)


def inconsistency(spectra, transform):
    samples = spectra.shape[-2] * transform.hop - transform.padding
    return spectra - transform.forward(transform.inverse(spectra, samples))


def consistency_gradient(spectra, start, v, transform, delta):
    """Half the slope of the consistent filter's cost. At the optimum it is the same for every source."""
    return (spectra - start) / v + delta * inconsistency(spectra, transform)
