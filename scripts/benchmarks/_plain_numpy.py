"""The quickest forms that we found for each kernel in plain float32 NumPy. They are the baselines."""

import numpy as np

from sepcore.filters.phase_model import Moments
from sepcore.models.vq.shortlist import SearchCodebook


def linear_search(frames: np.ndarray, first: SearchCodebook, second: SearchCodebook) -> np.ndarray:
    """(frames, 2), the best pairs: three matrix products, and one table of sums a frame."""
    scale = 1 / np.sqrt(first.variances + second.variances)
    x, a, b = frames * scale, first.codewords * scale, second.codewords * scale
    a_costs = np.vecdot(a, a) / 2 + first.prior_costs - x @ a.T
    b_costs = np.vecdot(b, b) / 2 + second.prior_costs - x @ b.T
    cross = a @ b.T
    sums, best = np.empty_like(cross), []
    for a_cost, b_cost in zip(a_costs, b_costs, strict=True):
        row = (np.add(cross, b_cost, out=sums).min(axis=1) + a_cost).argmin()
        best.append((row, sums[row].argmin()))
    return np.array(best)


def max_search(frames: np.ndarray, first: SearchCodebook, second: SearchCodebook) -> np.ndarray:
    """(frames, 2), the best pairs: matrix products over all frames, for one first codeword at a time."""
    a_weights, b_weights = 0.5 / first.variances, 0.5 / second.variances
    b, squares = second.codewords, frames**2
    b_linear, b_constant = -2 * b_weights * b, b_weights * b**2 + 0.5 * np.log(second.variances)
    b_totals = (
        (squares @ b_weights)[:, None] + frames @ b_linear.T + b_constant.sum(axis=1) + second.prior_costs
    )
    least, partners = np.empty((2, len(first.codewords), len(frames)), np.float32)
    for row, a in enumerate(first.codewords):
        # Start from the partner's costs, and swap them for this codeword's in the bins where it is louder.
        louder = (a >= b).astype(np.float32)
        own = a_weights * (frames - a) ** 2 + 0.5 * np.log(first.variances) - b_weights * squares
        costs = b_totals + own @ louder.T - frames @ (louder * b_linear).T - np.vecdot(louder, b_constant)
        least[row], partners[row] = costs.min(axis=1) + first.prior_costs[row], costs.argmin(axis=1)
    rows = least.argmin(axis=0)
    return np.stack([rows, partners[rows, np.arange(len(frames))].astype(int)], axis=1)


def em_iteration(
    x: np.ndarray, a: np.ndarray, z: np.ndarray, u: np.ndarray, shape: Moments, tau: float
) -> None:
    """One sweep over z in place, a frame at a time so as to stay in the cache. Frames are the first axis."""
    lam, rho = shape
    g = 1 - lam**2
    for t in range(1, len(x) - 1):
        means = a[t] * z[t]
        e, gamma = x[t] - lam * means.sum(axis=0), g * (a[t] * a[t]).sum(axis=0)
        c = rho * (means * means).sum(axis=0)
        y = (gamma * e - c * e.conj()) * (1 / (gamma * gamma - (c * c.conj()).real))
        beta = 2 * lam / (g + rho) * (lam * z[t] + a[t] * (g * y + rho * z[t] * z[t] * y.conj()))
        beta += tau * (z[t - 1] * u[t] + z[t + 1] * u[t + 1].conj())
        np.multiply(beta, 1 / np.abs(beta), out=z[t])


def wiener(mixture: np.ndarray, powers: np.ndarray) -> np.ndarray:
    return powers * (mixture / (powers.sum(axis=0) + np.float32(1e-30)))
