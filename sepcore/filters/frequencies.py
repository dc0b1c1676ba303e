"""The phase advance of each bin in one hop, if a source is a sum of slowly varying sinusoids."""

from typing import Literal

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore.stft import Transform

# "power" and "magnitude" pick the peaks of that spectrum above 1 % of a frame's highest, as published for EM
# and for the one-pass filter. "mid-step" picks every peak of the magnitude, and averages successive frames.
FrequencyEstimator = Literal["power", "magnitude", "mid-step"]


def peak_frequencies(spectra: np.ndarray, *, threshold: float = 0.0) -> np.ndarray:
    """Give each bin of positive `spectra` (..., bins) the frequency, in bins, of the peak that it belongs to.

    Quadratic interpolation of the log spectrum locates each peak above `threshold` times the highest. Two
    peaks divide the bins between them into regions of influence, in proportion to their heights (Magron,
    Badeau & David 2017).
    """
    rows = np.ascontiguousarray(spectra, np.float32).reshape(-1, spectra.shape[-1])
    frequencies = np.empty_like(rows)
    _assign_peaks(rows, np.log(rows), rows.max(axis=1) * np.float32(threshold), frequencies)
    return frequencies.reshape(spectra.shape)


@kernel
def _assign_peaks(heights: np.ndarray, logs: np.ndarray, thresholds: np.ndarray, out: np.ndarray) -> None:
    rows, bins = heights.shape
    peaks = np.empty(bins, np.int64)
    for row in range(rows):
        h, log_h = heights[row], logs[row]
        count = 0
        for f in range(1, bins - 1):
            peaks[count] = f
            count += (h[f] > h[f - 1]) & (h[f] >= h[f + 1]) & (h[f] > thresholds[row])
        start = 0
        for index in range(count):
            f, stop = peaks[index], bins
            if index + 1 < count:
                next_peak = peaks[index + 1]
                stop = f + 1 + int((next_peak - f) * np.float64(h[f]) / (np.float64(h[f]) + h[next_peak]))
            curvature = 2.0 * log_h[f] - log_h[f - 1] - log_h[f + 1]
            offset = 0.5 * (log_h[f + 1] - log_h[f - 1]) / curvature if curvature > 0 else 0.0
            while start < stop:
                out[row, start] = f + offset
                start += 1
        for f in range(start, bins):  # a frame with no peak
            out[row, f] = f


def phase_advances(magnitudes: np.ndarray, transform: Transform, estimator: FrequencyEstimator) -> np.ndarray:
    """Compute the phase advance 2π·hop·ν from each frame to the next, in radians from −π to π.

    `magnitudes` are (..., frames, bins), and the result is (..., frames − 1, bins).
    """
    if estimator == "mid-step":
        frequencies = peak_frequencies(magnitudes)
        advances = (frequencies[..., :-1, :] + frequencies[..., 1:, :]) / 2
    else:
        heights = magnitudes**2 if estimator == "power" else magnitudes
        advances = peak_frequencies(heights[..., 1:, :], threshold=0.01)
    advances *= np.float32(transform.hop / transform.n_fft)
    advances -= np.rint(advances)
    advances *= np.float32(2 * np.pi)
    return advances
