"""Extending the stems of a stereo song's mid signal to its left and right channels.

The mid signal is the channels' mean, and the side signal is half their difference. A stem's side is modelled
as its mid times a pan, plus an uncorrelated part, as of a reverb, whose relative power is the stem's width.
Pans and widths are fitted in each band. Given those, the multichannel Wiener filter shares out the side, and
corrects the mid too wherever stems are panned apart.
"""

from functools import partial

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore._numerics.parallel import in_parallel
from sepcore.models.base import Estimate
from sepcore.stft import power

_MIN_EIGENVALUE_RATIO = 1e-3  # of the channels' covariance
_BAND_EDGES = np.array([0, 16, 40, 100, 250, 600])  # bins
_RIDGE = 0.002  # of a band's energy: a faint stem is taken to be in the centre
_MIN_WIDTH = 0.01  # a stem's instruments are never all in one place
_WIDTH_FACTOR = 1.5  # overstating the widths tempers the correction


def is_stereo(spectrum: np.ndarray) -> bool:
    """Tell whether there are two channels that are not one signal, however that is panned or inverted."""
    if len(spectrum) != 2:
        return False
    rows = spectrum[:, ::4].reshape(2, -1).astype(np.complex128)
    weaker, stronger = np.linalg.eigvalsh(rows @ rows.conj().T)
    return bool(weaker > _MIN_EIGENVALUE_RATIO * stronger)


def mid_and_side(spectrum: np.ndarray) -> np.ndarray:
    """Turn left and right, (2, ...), into mid and side."""
    left, right = spectrum
    return np.stack([left + right, left - right]) * np.float32(0.5)


def multichannel_wiener(spectrum: np.ndarray, masks: np.ndarray, expected: np.ndarray) -> Estimate:
    """Estimate powers and expected values (stems, 2, frames, bins) for a spectrum (2, frames, bins).

    `masks` and `expected`, (stems, frames, bins), describe the mid signal.
    """
    pans, widths = fit_pans_and_widths(spectrum[:, ::2], masks[:, ::2])
    stems = np.empty((2, *masks.shape), np.complex64)  # channel by channel, as the filters read them
    powers = np.empty(stems.shape, np.float32)
    arrays = map(np.ascontiguousarray, (spectrum, masks, expected, pans, widths))
    in_parallel(partial(_wiener_kernel, *arrays, stems, powers), spectrum.shape[1], grain=16)
    return Estimate(powers.swapaxes(0, 1), expected=stems.swapaxes(0, 1))


def fit_pans_and_widths(spectrum: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit each stem's pan, from −1 (right) to 1 (left), and its width, both as (stems, bins)."""
    mid, side = mid_and_side(spectrum)
    pans, widths = np.empty((2, len(masks), masks.shape[-1]), np.float32)
    for band in map(slice, _BAND_EDGES, [*_BAND_EDGES[1:], None]):
        mask = masks[..., band].reshape(len(masks), -1)
        m, s = mid[:, band].ravel(), side[:, band].ravel()
        mid_power = power(m)
        gram = mask * mid_power @ mask.T
        pan = _ridge_solve(gram, mask @ (s * m.conj()).real).clip(-1, 1)
        mean_pan = pan @ mask
        unexplained = power(s - mean_pan * m) - (pan**2 @ mask - mean_pan**2) * mid_power
        width = _ridge_solve(gram, mask @ unexplained).clip(0, 100)
        pans[:, band], widths[:, band] = pan[:, None], _WIDTH_FACTOR * width[:, None] + _MIN_WIDTH
    return pans, widths


def _ridge_solve(gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
    ridge = _RIDGE * gram.sum(dtype=np.float64) + 1e-9 * np.abs(cross).max() + 1e-300
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), cross).astype(np.float32)


@kernel
def _wiener_kernel(
    spectrum: np.ndarray, masks: np.ndarray, expected: np.ndarray, pans: np.ndarray, widths: np.ndarray,
    stems: np.ndarray, powers: np.ndarray, start: int, stop: int,
) -> None:  # fmt: skip
    """Correct each stem by its Wiener gain times the innovation: the side, less what the pans predict."""
    count, _, bins = masks.shape
    half, one = np.float32(0.5), np.float32(1)
    mean_pan, variance = np.empty(bins, np.float32), np.empty(bins, np.float32)
    innovation = np.empty(bins, np.complex64)
    for t in range(start, stop):
        for f in range(bins):
            innovation[f] = half * (spectrum[0, t, f] - spectrum[1, t, f])
            mean_pan[f] = variance[f] = 0
        for j in range(count):
            for f in range(bins):
                innovation[f] -= pans[j, f] * expected[j, t, f]
                mean_pan[f] += masks[j, t, f] * pans[j, f]
                variance[f] += masks[j, t, f] * (pans[j, f] * pans[j, f] + widths[j, f])
        for f in range(bins):
            innovation[f] *= one / (variance[f] - mean_pan[f] * mean_pan[f])
        for channel in range(2):
            sign = np.float32(1 - 2 * channel)
            for j in range(count):
                for f in range(bins):
                    mask, x, gain = masks[j, t, f], spectrum[channel, t, f], one + sign * pans[j, f]
                    wiener_gain = mask * (gain * (pans[j, f] - mean_pan[f]) + sign * widths[j, f])
                    stem = gain * expected[j, t, f] + wiener_gain * innovation[f]
                    posterior_variance = mask * max(one - mask, np.float32(0)) * (x.real**2 + x.imag**2)
                    stems[channel, j, t, f] = stem
                    powers[channel, j, t, f] = stem.real**2 + stem.imag**2 + posterior_variance
