"""Making another separator's stems add up to the mixture, which is known as mixture consistency.

Each stem s gets a gain g, and then a part of the residual in proportion to its power times a weight w:

    E = g·s + (x − Σ g·s) · w·|s|² / Σ w·|s|²

Stems that already add up come back unchanged.
"""

from functools import partial

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore._numerics.parallel import in_parallel
from sepcore.stft import power

_SAMPLED_FRAMES = 128
_RIDGE = 0.01  # times the energy that no gains explain: a much fainter stem keeps the common gain
_MIN_RESIDUAL_WEIGHT = 0.03  # relative to the highest
_TINY = np.finfo(np.float32).tiny


def repair_stems(mixture: np.ndarray, stems: np.ndarray) -> np.ndarray:
    """Correct the spectra `stems`, (sources, frames, bins), so that they add up to `mixture`."""
    mixture, stems = (np.ascontiguousarray(each, np.complex64) for each in (mixture, stems))
    gains, unexplained = _fit_gains(mixture, stems)
    sample = slice(None, None, max(2, len(mixture) // _SAMPLED_FRAMES))
    residual = mixture[sample] - np.tensordot(gains, stems[:, sample], 1)
    weights = _residual_weights(residual, power(stems[:, sample]))
    weights = np.maximum(weights, max(_MIN_RESIDUAL_WEIGHT, unexplained))
    out = np.empty_like(stems)
    arrays = (each.view(np.float32) for each in (mixture, stems, out))
    in_parallel(partial(_add_residual, *arrays, gains, weights), len(mixture), grain=16)
    return out


def _fit_gains(mixture: np.ndarray, stems: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit the gains g by ridge regression, and return the fraction of the energy that no gains explain too.

    Many tools normalise each stem that they save. Stems that are out of step with the mixture get gains
    near 0, which leaves only their powers in use.
    """
    rows = stems.view(np.float32).swapaxes(0, 1)
    gram = (rows @ rows.mT).sum(axis=0, dtype=np.float64)
    cross = np.vecdot(rows, mixture.view(np.float32)[:, None]).sum(axis=0, dtype=np.float64)
    energy = float(power(mixture).sum(dtype=np.float64)) + 1e-300
    unexplained = float(np.clip(1 - cross @ np.linalg.lstsq(gram, cross, 1e-9)[0] / energy, 1e-6, 1))
    ridge = _RIDGE * unexplained * min(energy, gram.trace()) + _TINY
    common_gain = cross.sum() / (gram.sum() + _TINY)
    gains = np.linalg.lstsq(gram + ridge * np.eye(len(stems)), cross + ridge * common_gain)[0]
    return gains.astype(np.float32), unexplained


def _residual_weights(residual: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Regress the residual's power on the stems', so that a good stem is spared a bad one's errors.

    Returns:
        The slopes w, (sources,), scaled so that the highest is 1.
    """
    target, rows = power(residual).ravel().astype(float), powers.reshape(len(powers), -1).astype(float)
    # The least squares are weighted, so that a few loud bins do not decide.
    weighted = rows / (rows.sum(axis=0) + target + _TINY)
    slopes = np.linalg.lstsq(weighted @ rows.T, weighted @ target)[0]
    if not slopes.max() > 0:
        return np.ones(len(powers), np.float32)
    return (slopes / slopes.max()).astype(np.float32)


@kernel
def _add_residual(
    mixture: np.ndarray, stems: np.ndarray, out: np.ndarray, gains: np.ndarray, weights: np.ndarray,
    start: int, stop: int,
) -> None:  # fmt: skip
    """Write E to `out`. Complex arrays have real and imaginary parts interleaved."""
    sources, bins = len(stems), mixture.shape[1] // 2
    variances, total = np.empty((sources, bins), np.float32), np.empty(bins, np.float32)
    residual = np.empty(2 * bins, np.float32)
    for t in range(start, stop):
        for f in range(2 * bins):
            residual[f] = mixture[t, f]
        for f in range(bins):
            total[f] = 0
        for j in range(sources):
            s, v, g, w = stems[j, t], variances[j], gains[j], weights[j]
            for f in range(2 * bins):
                residual[f] -= g * s[f]
            for f in range(bins):
                v[f] = w * (s[2 * f] * s[2 * f] + s[2 * f + 1] * s[2 * f + 1]) + np.float32(1e-33)
                total[f] += v[f]
        for j in range(sources):
            s, v, g, e = stems[j, t], variances[j], gains[j], out[j, t]
            for f in range(bins):
                mask = v[f] / total[f]
                e[2 * f] = g * s[2 * f] + mask * residual[2 * f]
                e[2 * f + 1] = g * s[2 * f + 1] + mask * residual[2 * f + 1]
