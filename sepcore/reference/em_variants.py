"""The rest of the anisotropic EM (Magron & Virtanen 2018): objective, power steps and monotone phase step.

The symbols are those of `sepcore.reference.anisotropic`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sepcore.reference.anisotropic import moments, posterior_mean, prior, unit

Array = np.ndarray
PowerStep = Callable[[Array, Array, Array], Array]


def objective(x: Array, v: Array, z: Array, u: Array, kappa: float, tau: float) -> float:
    """The log-posterior that EM climbs, up to a constant."""
    m, gamma, c = (each.sum(axis=0) for each in prior(v, z, *moments(kappa)))
    e, d = x - m, gamma**2 - abs(c) ** 2
    log_likelihood = -np.log(d) / 2 - (gamma * abs(e) ** 2 - (c.conj() * e**2).real) / d
    log_prior = tau * (z[:, 1:] * (z[:, :-1] * u[:, 1:]).conj()).real  # slide "Phase location"
    return log_likelihood.sum() + log_prior.sum()  # slide "Expectation-maximization (EM) framework"


def posterior_covariance(v: Array, z: Array, lam: float, rho: float) -> tuple[Array, Array]:
    """γ′ and c′ of Γ − Γ·Γₓ⁻¹·Γ, on the slide "E-step"."""
    _, gamma, c = prior(v, z, lam, rho)
    gamma_x, c_x = gamma.sum(axis=0), c.sum(axis=0)
    d = gamma_x**2 - abs(c_x) ** 2
    return (
        gamma - (gamma_x * (gamma**2 + abs(c) ** 2) - 2 * gamma * (c * c_x.conj()).real) / d,
        c - (2 * gamma * gamma_x * c - gamma**2 * c_x - c**2 * c_x.conj()) / d,
    )


def power_statistics(x: Array, v: Array, z: Array, lam: float, rho: float) -> tuple[Array, Array]:
    """p and q of the slide "M-step (1/2)"."""
    mean, (gamma, c), g = posterior_mean(x, v, z, lam, rho), posterior_covariance(v, z, lam, rho), 1 - lam**2
    p = (g * (gamma + abs(mean) ** 2) - rho * ((c + mean**2) * z.conj() ** 2).real) / (g**2 - rho**2)
    return p, -2 * lam * (mean * z.conj()).real / (g + rho)


def free_power_step(v: Array, p: Array, q: Array) -> Array:
    """The minimum of ln v + p/v + q/√v, on the slide "M-step (1/2)"."""
    return ((q + np.sqrt(q**2 + 16 * p)) / 4) ** 2


def anchored_power_step(given: Array, trust: float) -> PowerStep:
    """The minimum of ln v + p/v + q/√v + trust·(ln v + given/v), which keeps v near the model's powers."""
    return lambda v, p, q: free_power_step(v, (p + trust * given) / (1 + trust), q / (1 + trust))


def nmf_power_step(activations: Array, dictionaries: Array, published: bool) -> PowerStep:
    """For v = activations @ dictionaries; it updates the activations in place (Magron & Virtanen 2019)."""

    def step(v: Array, p: Array, q: Array) -> Array:
        above, below = np.maximum(q, 0) / v**1.5, np.maximum(-q, 0) / v**1.5
        up, down = (p / v**2, 1 / v + below) if published else (p / v**2 + above / 2, 1 / v + below / 2)
        activations[:] *= np.sqrt((up @ dictionaries.mT) / (down @ dictionaries.mT))
        return activations @ dictionaries

    return step


def em_step(
    x: Array, v: Array, z: Array, u: Array, kappa: float, tau: float,
    *, margin: int = 0, monotone: bool = False, power_step: PowerStep | None = None, inertia: float = 1,
) -> tuple[Array, Array]:  # fmt: skip
    """One iteration: the new v and z."""
    lam, rho = moments(kappa)
    g, frames = 1 - lam**2, len(x)
    mean = posterior_mean(x, v, z, lam, rho)  # slide "E-step"
    mean -= (1 - inertia) * prior(v, z, lam, rho)[0]  # ours: less of what merely holds z in place
    new_v = power_step(v, *power_statistics(x, v, z, lam, rho)) if power_step else v
    beta = 2 * lam * mean / ((g + rho) * np.sqrt(new_v))  # slide "M-step (1/2)"
    if monotone:  # the tangent of that slide's α term, made convex, bounds it from below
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


def one_pass_phases(x: Array, v: Array, u: Array, kappa: float) -> Array:
    """Our start for EM: each z is predicted from the estimate in the frame before."""
    z = np.broadcast_to(unit(x), v.shape).copy()
    for t in range(1, len(x)):
        before = posterior_mean(x[t - 1], v[:, t - 1], z[:, t - 1], *moments(kappa)) if t > 1 else z[:, 0]
        z[:, t] = unit(before) * u[:, t]
    return z


def run_em(
    x: Array, v: Array, u: Array, kappa: float, tau: float, iterations: int,
    start: Array | None = None, **options: Any,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """The estimates, the favoured phases, and the objective before and after each `em_step`."""
    z = np.broadcast_to(unit(x), v.shape) if start is None else start
    curve = [objective(x, v, z, u, kappa, tau)]
    for _ in range(iterations):
        v, z = em_step(x, v, z, u, kappa, tau, **options)
        curve.append(objective(x, v, z, u, kappa, tau))
    return posterior_mean(x, v, z, *moments(kappa)), z, np.array(curve)
