"""Consistent Wiener filtering (Le Roux & Vincent 2013). Most arrays are the STFT of no signal."""

import numpy as np
from scipy.ndimage import uniform_filter

from sepcore.stft import Transform


def consistent_wiener(
    mixture: np.ndarray, powers: np.ndarray, transform: Transform, weight: float = 10, steps: int = 30
) -> np.ndarray:
    """Find STFTs that are near the Wiener estimate S⁰, and near those of signals (Le Roux & Vincent 2013).

    It minimises Σ |S − S⁰|²/v + δ·|inconsistency(S)|² over sources S that add up to the mixture, by
    preconditioned conjugate gradients. δ is `weight` over the mixture's mean power.
    """
    v, delta = powers, weight / np.mean(abs(mixture) ** 2)
    k = 1 / (1 / v + delta * (1 - transform.hop / transform.n_fft))  # the inverse of the cost's diagonal

    def precondition(r: np.ndarray) -> np.ndarray:  # adds up to zero over the sources, so S keeps its sum
        return k * (r - (k * r).sum(axis=0) / k.sum(axis=0))

    s = v / v.sum(axis=0) * mixture  # S⁰
    r = -delta * inconsistency(s, transform)  # minus half the cost's gradient
    p = precondition(r)
    for _ in range(steps):
        if not (r_norm := dot(r, precondition(r))) > 0:
            break
        hessian_p = p / v + delta * inconsistency(p, transform)  # the Hessian times p
        alpha = r_norm / dot(p, hessian_p)  # the step to the minimum along p
        s, r = s + alpha * p, r - alpha * hessian_p
        p = precondition(r) + dot(r, precondition(r)) / r_norm * p
    return s


def douglas_rachford(
    start: np.ndarray, powers: np.ndarray, transform: Transform, steps: int = 10, magnitude_weight: float = 0
) -> np.ndarray:
    """Move any estimate S⁰ = `start` towards consistency by Douglas-Rachford splitting (our addition).

    With `magnitude_weight`, each source is also drawn to the magnitude √v, at its consistent phase.
    """
    v, state = powers, start
    interference = uniform_filter(v.sum(axis=0) - 0.999 * v.max(axis=0), 11)  # the others' power nearby
    k = v / (v + interference / 2)  # a Wiener gain: how freely a source leaves its prior mean m
    for _ in range(steps):
        consistent = state - inconsistency(state, transform)
        m = start + magnitude_weight * (np.sqrt(v) * np.sign(consistent) - start)
        s = m + k * (2 * consistent - state - m)  # towards the state's reflection in the consistent arrays
        s += (start - s).sum(axis=0) * k / k.sum(axis=0)  # keep the sum
        state = state + 1.7 * (s - consistent)
    return s


def inconsistency(spectra: np.ndarray, transform: Transform) -> np.ndarray:
    """Compute S − STFT(iSTFT(S)) for S of shape (..., frames, bins). It is 0 for the STFT of a signal."""
    samples = spectra.shape[-2] * transform.hop - transform.padding
    return spectra - transform.forward(transform.inverse(spectra, samples))


def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Take the inner product of two STFTs. All bins but the first and last stand for a mirror image too."""
    products = (a.conj() * b).real
    return products.sum() + products[..., 1:-1].sum()
