"""Expected values from another tool's stems: the stems themselves, with the faults that the mixture reveals.

Stems that are right, or merely add up and have phases of their own, come back unchanged.
"""

from functools import partial

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore.stft import power

_SAMPLED_FRAMES = 128
_RIDGE = 0.01  # of the energy that no gains explain: a much fainter stem keeps the common gain
_LEAST_BLAME = 0.03  # against the most blamed stem
_TINY = np.finfo(np.float32).tiny


def repaired(mixture: np.ndarray, stems: np.ndarray) -> np.ndarray:
    """Spectra (sources, frames, bins) that add up to `mixture`, (frames, bins)."""
    mixture, stems = (np.ascontiguousarray(each, np.complex64) for each in (mixture, stems))
    gains, unexplained = _gains(mixture, stems)
    sample = slice(None, None, max(2, len(mixture) // _SAMPLED_FRAMES))
    heard, given = mixture[sample].copy(), stems[:, sample].copy()
    blames = _blames(heard - np.tensordot(gains, given, 1), power(given))
    blames = np.maximum(blames, max(_LEAST_BLAME, unexplained))
    steps = _remasking_steps(heard, _corrected(heard, given, gains, blames, (0, 0)))
    return _corrected(mixture, stems, gains, blames, steps)


def _gains(mixture: np.ndarray, stems: np.ndarray) -> tuple[np.ndarray, float]:
    """The levels at which the stems best add up, and the share of the mixture's energy that is then missed.

    Many tools normalise each stem that they save. Stems that are out of step with the mixture get gains
    near 0, which leaves only their powers in use.
    """
    rows = stems.view(np.float32).swapaxes(0, 1)
    products = (rows @ rows.mT).sum(axis=0, dtype=np.float64)
    matches = np.vecdot(rows, mixture.view(np.float32)[:, None]).sum(axis=0, dtype=np.float64)
    energy = float(power(mixture).sum(dtype=np.float64)) + 1e-300
    unexplained = float(np.clip(1 - matches @ np.linalg.lstsq(products, matches, 1e-9)[0] / energy, 1e-6, 1))
    ridge = _RIDGE * unexplained * min(energy, products.trace()) + _TINY
    common = matches.sum() / (products.sum() + _TINY)
    gains = np.linalg.lstsq(products + ridge * np.eye(len(stems)), matches + ridge * common)[0]
    return gains.astype(np.float32), unexplained


def _blames(lack: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """How far each stem's power predicts what the sum lacks; it spares a good stem a bad one's faults."""
    missing, rows = power(lack).ravel().astype(float), powers.reshape(len(powers), -1).astype(float)
    # Least squares, weighted so that a few loud bins do not decide.
    weighted = rows / (rows.sum(axis=0) + missing + _TINY)
    slopes = np.linalg.lstsq(weighted @ rows.T, weighted @ missing)[0]
    if not slopes.max() > 0:
        return np.ones(len(powers), np.float32)
    return (slopes / slopes.max()).astype(np.float32)


def _remasking_steps(mixture: np.ndarray, stems: np.ndarray) -> tuple[float, float]:
    """How far to move stems towards the masks made from their own powers, and from their magnitudes.

    Stems from a mask are in phase with the mixture and with each other, which true sources are not. Such
    stems gain from slightly more contrast. The constants were fitted to training audio: see docs/filters.md.
    """
    powers, heard = power(stems) + _TINY, power(mixture) + _TINY
    shares, roots = powers / powers.sum(axis=0), np.sqrt(powers)
    overlap = float((shares * (1 - shares) * heard).sum()) + 1e-300
    out_of_phase = float(np.square((stems * mixture.conj()).imag / np.sqrt(heard)).sum()) / overlap
    in_common = float(heard.sum() - powers.sum()) / overlap
    masked = np.clip((0.25 - out_of_phase) / 0.1, 0, 1) * np.clip((in_common - 0.7) / 0.4, 0, 1)

    hard, soft = (mask * mixture - stems for mask in (shares, roots / roots.sum(axis=0)))
    lengths = float(np.linalg.norm(hard)) * float(np.linalg.norm(soft))
    roughness = float(np.vdot(hard, soft).real) / (lengths + 1e-300)  # what both masks would remove
    return masked * (0.035 + 0.11 * roughness), masked * -0.075


def _corrected(
    mixture: np.ndarray, stems: np.ndarray, gains: np.ndarray, blames: np.ndarray, steps: tuple[float, float]
) -> np.ndarray:
    out = np.empty_like(stems)
    arrays = (each.view(np.float32) for each in (mixture, stems, out))
    in_parallel(partial(_correct, *arrays, gains, blames, *map(np.float32, steps)), len(mixture), grain=16)
    return out


@kernel
def _correct(
    mixture: np.ndarray, stems: np.ndarray, out: np.ndarray, gains: np.ndarray, blames: np.ndarray,
    to_powers: float, to_magnitudes: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Complex arrays come as real and imaginary parts side by side."""
    sources, bins = len(stems), mixture.shape[1] // 2
    kept, least = np.float32(1) - to_powers - to_magnitudes, np.float32(1e-33)
    powers, lack = np.empty((sources, bins), np.float32), np.empty(2 * bins, np.float32)
    total, roots = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(start, stop):
        heard = mixture[t]
        for f in range(2 * bins):
            lack[f] = heard[f]
        for f in range(bins):
            total[f] = 0
        for j in range(sources):
            stem, blamed, gain, blame = stems[j, t], powers[j], gains[j], blames[j]
            for f in range(2 * bins):
                lack[f] -= gain * stem[f]
            for f in range(bins):
                blamed[f] = blame * (stem[2 * f] * stem[2 * f] + stem[2 * f + 1] * stem[2 * f + 1]) + least
                total[f] += blamed[f]
        for j in range(sources):
            stem, blamed, gain, own = stems[j, t], powers[j], gains[j], out[j, t]
            for f in range(bins):
                share = blamed[f] / total[f]
                own[2 * f] = gain * stem[2 * f] + share * lack[2 * f]
                own[2 * f + 1] = gain * stem[2 * f + 1] + share * lack[2 * f + 1]
        if to_powers == to_magnitudes == 0:
            continue

        for f in range(bins):
            total[f] = roots[f] = 0
        for j in range(sources):
            own, size = out[j, t], powers[j]
            for f in range(bins):
                size[f] = own[2 * f] * own[2 * f] + own[2 * f + 1] * own[2 * f + 1] + least
                total[f] += size[f]
                roots[f] += np.sqrt(size[f])
        for j in range(sources):
            own, size = out[j, t], powers[j]
            for f in range(bins):
                mask = to_powers * size[f] / total[f] + to_magnitudes * np.sqrt(size[f]) / roots[f]
                own[2 * f] = kept * own[2 * f] + mask * heard[2 * f]
                own[2 * f + 1] = kept * own[2 * f + 1] + mask * heard[2 * f + 1]
