"""From the stems of a stereo song's middle to those of its left and right.

The middle is the channels' mean, and the side is half their difference. A stem's side is taken to be its
middle times a pan, plus an unrelated part, as of a reverb, whose relative power is the stem's width. Pans and
widths are fitted for each band. Given those, the two-channel Wiener filter shares out the side, and corrects
the middle too wherever stems are panned apart.
"""

from functools import partial

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore.models.base import Estimate
from sepcore.stft import power

_LEAST_SIDE = 1e-3
_BAND_EDGES = np.array([0, 16, 40, 100, 250, 600])  # bins
_RIDGE = 0.002  # of a band's energy: a faint stem is taken to be in the centre
_LEAST_WIDTH = 0.01  # a stem's instruments are never all in one place
_CAUTION = 1.5  # widths are overstated, which tempers the correction


def is_stereo(spectrum: np.ndarray) -> bool:
    """Whether there are two channels that are not one signal, however that is panned or inverted."""
    if len(spectrum) != 2:
        return False
    rows = spectrum[:, ::4].reshape(2, -1).astype(np.complex128)
    weaker, stronger = np.linalg.eigvalsh(rows @ rows.conj().T)
    return bool(weaker > _LEAST_SIDE * stronger)


def middle_and_side(spectrum: np.ndarray) -> np.ndarray:
    left, right = spectrum
    return np.stack([left + right, left - right]) * np.float32(0.5)


def to_channels(spectrum: np.ndarray, shares: np.ndarray, expected: np.ndarray) -> Estimate:
    """Powers and expected values (stems, 2, frames, bins) for a spectrum (2, frames, bins).

    `shares` and `expected`, (stems, frames, bins), describe the middle.
    """
    pans, widths = placement(spectrum[:, ::2], shares[:, ::2])
    stems = np.empty((2, *shares.shape), np.complex64)  # channel by channel, as the filters read them
    powers = np.empty(stems.shape, np.float32)
    arrays = map(np.ascontiguousarray, (spectrum, shares, expected, pans, widths))
    in_parallel(partial(_share_out, *arrays, stems, powers), spectrum.shape[1], grain=16)
    return Estimate(powers.swapaxes(0, 1), expected=stems.swapaxes(0, 1))


def placement(spectrum: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each stem's pan, from −1 (right) to 1 (left), and its width; both (stems, bins)."""
    middle, side = middle_and_side(spectrum)
    pans, widths = np.empty((2, len(shares), shares.shape[-1]), np.float32)
    for band in map(slice, _BAND_EDGES, [*_BAND_EDGES[1:], None]):
        own = shares[..., band].reshape(len(shares), -1)
        heard, apart = middle[:, band].ravel(), side[:, band].ravel()
        level = power(heard)
        products = own * level @ own.T
        pan = _fit(products, own @ (apart * heard.conj()).real).clip(-1, 1)
        mean_pan = pan @ own
        unexplained = power(apart - mean_pan * heard) - (pan**2 @ own - mean_pan**2) * level
        width = _fit(products, own @ unexplained).clip(0, 100)
        pans[:, band], widths[:, band] = pan[:, None], _CAUTION * width[:, None] + _LEAST_WIDTH
    return pans, widths


def _fit(products: np.ndarray, matches: np.ndarray) -> np.ndarray:
    ridge = _RIDGE * products.sum(dtype=np.float64) + 1e-9 * np.abs(matches).max() + 1e-300
    return np.linalg.solve(products + ridge * np.eye(len(products)), matches).astype(np.float32)


@kernel
def _share_out(
    spectrum: np.ndarray, shares: np.ndarray, expected: np.ndarray, pans: np.ndarray, widths: np.ndarray,
    stems: np.ndarray, powers: np.ndarray, start: int, stop: int,
) -> None:  # fmt: skip
    count, _, bins = shares.shape
    half, one = np.float32(0.5), np.float32(1)
    mean_pan, variance = np.empty(bins, np.float32), np.empty(bins, np.float32)
    surprise = np.empty(bins, np.complex64)
    for t in range(start, stop):
        for f in range(bins):
            surprise[f] = half * (spectrum[0, t, f] - spectrum[1, t, f])
            mean_pan[f] = variance[f] = 0
        for j in range(count):
            for f in range(bins):
                surprise[f] -= pans[j, f] * expected[j, t, f]
                mean_pan[f] += shares[j, t, f] * pans[j, f]
                variance[f] += shares[j, t, f] * (pans[j, f] * pans[j, f] + widths[j, f])
        for f in range(bins):
            surprise[f] *= one / (variance[f] - mean_pan[f] * mean_pan[f])
        for channel in range(2):
            sign = np.float32(1 - 2 * channel)
            for j in range(count):
                for f in range(bins):
                    share, heard, gain = shares[j, t, f], spectrum[channel, t, f], one + sign * pans[j, f]
                    step = share * (gain * (pans[j, f] - mean_pan[f]) + sign * widths[j, f])
                    stem = gain * expected[j, t, f] + step * surprise[f]
                    doubt = share * max(one - share, np.float32(0)) * (heard.real**2 + heard.imag**2)
                    stems[channel, j, t, f] = stem
                    powers[channel, j, t, f] = stem.real**2 + stem.imag**2 + doubt
