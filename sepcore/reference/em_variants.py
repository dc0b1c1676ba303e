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
    """Compute the log-posterior that EM climbs, up to a constant."""
    m, gamma, c = (each.sum(axis=0) for each in prior(v, z, *moments(kappa)))
    e, d = x - m, gamma**2 - abs(c) ** 2
    log_likelihood = -np.log(d) / 2 - (gamma * abs(e) ** 2 - (c.conj() * e**2).real) / d
    log_prior = tau * (z[:, 1:] * (z[:, :-1] * u[:, 1:]).conj()).real  # slide "Phase location"
    return log_likelihood.sum() + log_prior.sum()  # slide "Expectation-maximization (EM) framework"


def posterior_covariance(v: Array, z: Array, lam: float, rho: float) -> tuple[Array, Array]:
    """Compute γ′ and c′ of Γ − Γ·Γₓ⁻¹·Γ, on the slide "E-step"."""
    _, gamma, c = prior(v, z, lam, rho)
    gamma_x, c_x = gamma.sum(axis=0), c.sum(axis=0)
    d = gamma_x**2 - abs(c_x) ** 2
    return (
        gamma - (gamma_x * (gamma**2 + abs(c) ** 2) - 2 * gamma * (c * c_x.conj()).real) / d,
        c - (2 * gamma * gamma_x * c - gamma**2 * c_x - c**2 * c_x.conj()) / d,
    )


def power_statistics(x: Array, v: Array, z: Array, lam: float, rho: float) -> tuple[Array, Array]:
    """Compute p and q of the power step's cost ln v + p/v + q/√v, on the slide "M-step (1/2)"."""
    mean, (gamma, c), g = posterior_mean(x, v, z, lam, rho), posterior_covariance(v, z, lam, rho), 1 - lam**2
    p = (g * (gamma + abs(mean) ** 2) - rho * ((c + mean**2) * z.conj() ** 2).real) / (g**2 - rho**2)
    return p, -2 * lam * (mean * z.conj()).real / (g + rho)


def free_power_step(v: Array, p: Array, q: Array) -> Array:
    """Minimise ln v + p/v + q/√v over v, as on the slide "M-step (1/2)"."""
    return ((q + np.sqrt(q**2 + 16 * p)) / 4) ** 2


def regularised_power_step(given: Array, weight: float) -> PowerStep:
    """Minimise ln v + p/v + q/√v + weight·(ln v + given/v), which keeps v near the model's powers."""
    return lambda v, p, q: free_power_step(v, (p + weight * given) / (1 + weight), q / (1 + weight))


def nmf_power_step(activations: Array, dictionaries: Array, published: bool) -> PowerStep:
    """Make a power step that updates H of v = H·W in place (Magron & Virtanen 2019)."""

    def step(v: Array, p: Array, q: Array) -> Array:
        q_plus, q_minus = np.maximum(q, 0) / v**1.5, np.maximum(-q, 0) / v**1.5
        if published:  # the negative and the positive part of the gradient
            negative, positive = p / v**2, 1 / v + q_minus
        else:
            negative, positive = p / v**2 + q_plus / 2, 1 / v + q_minus / 2
        activations[:] *= np.sqrt((negative @ dictionaries.mT) / (positive @ dictionaries.mT))
        return activations @ dictionaries

    return step


def em_step(
    x: Array, v: Array, z: Array, u: Array, kappa: float, tau: float,
    *, margin: int = 0, monotone: bool = False, power_step: PowerStep | None = None,
    over_relaxation: float = 0,
) -> tuple[Array, Array]:  # fmt: skip
    """Run one iteration of EM, and return the new v and z."""
    lam, rho = moments(kappa)
    g, frames = 1 - lam**2, len(x)
    mean = posterior_mean(x, v, z, lam, rho)  # slide "E-step"
    mean -= over_relaxation * prior(v, z, lam, rho)[0]  # our addition: m merely holds z in place
    new_v = power_step(v, *power_statistics(x, v, z, lam, rho)) if power_step else v
    beta = 2 * lam * mean / ((g + rho) * np.sqrt(new_v))  # slide "M-step (1/2)"
    if monotone:  # the tangent of that slide's α term, made convex, bounds it from below
        alpha = rho * (posterior_covariance(v, z, lam, rho)[1] + mean**2) / ((g**2 - rho**2) * new_v)
        beta += 2 * alpha * z.conj() + 2 * abs(alpha) * z
    z = z.copy()
    for t in range(margin, frames - margin):
        neighbours = z[:, t - 1] * u[:, t] if t > 0 else 0
        if t + 1 < frames:
            neighbours = neighbours + z[:, t + 1] * u[:, t + 1].conj()
        total = beta[:, t] + tau * neighbours
        z[:, t] = total / abs(total)
    return new_v, z


def one_pass_phases(x: Array, v: Array, u: Array, kappa: float) -> Array:
    """Predict each z from the estimate in the frame before. sepcore starts EM from these phases."""
    z = np.broadcast_to(unit(x), v.shape).copy()
    for t in range(1, len(x)):
        before = posterior_mean(x[t - 1], v[:, t - 1], z[:, t - 1], *moments(kappa)) if t > 1 else z[:, 0]
        z[:, t] = unit(before) * u[:, t]
    return z


def run_em(
    x: Array, v: Array, u: Array, kappa: float, tau: float, iterations: int,
    start: Array | None = None, **options: Any,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Return the estimates, the favoured phases, and the objective before and after each `em_step`."""
    z = np.broadcast_to(unit(x), v.shape) if start is None else start
    curve = [objective(x, v, z, u, kappa, tau)]
    for _ in range(iterations):
        v, z = em_step(x, v, z, u, kappa, tau, **options)
        curve.append(objective(x, v, z, u, kappa, tau))
    return posterior_mean(x, v, z, *moments(kappa)), z, np.array(curve)
