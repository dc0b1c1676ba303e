"""How far each bin's phase turns in one hop, if every source is a sum of slowly varying sinusoids."""

from typing import Literal

import numpy as np

from sepcore._numerics.compiled import kernel
from sepcore.stft import Transform

# Where peaks are sought: "power" and "magnitude" as published for the EM and the one-pass filter, down to
# 1 % of a frame's highest; "mid-step" takes every peak of the magnitude and averages successive frames.
Tracking = Literal["power", "magnitude", "mid-step"]


def peak_frequencies(spectra: np.ndarray, *, threshold: float = 0.0) -> np.ndarray:
    """The frequency, in bins, of the peak that rules each bin of positive `spectra` (..., bins).

    A parabola through the logarithms locates each peak above `threshold` times the highest. Two peaks
    share the bins between them in proportion to their heights (Magron, Badeau & David 2017).
    """
    rows = np.ascontiguousarray(spectra, np.float32).reshape(-1, spectra.shape[-1])
    frequencies = np.empty_like(rows)
    _assign_peaks(rows, np.log(rows), rows.max(axis=1) * np.float32(threshold), frequencies)
    return frequencies.reshape(spectra.shape)


@kernel
def _assign_peaks(heights: np.ndarray, logs: np.ndarray, least: np.ndarray, out: np.ndarray) -> None:
    rows, bins = heights.shape
    peaks = np.empty(bins, np.int64)
    for row in range(rows):
        h, level = heights[row], logs[row]
        count = 0
        for f in range(1, bins - 1):
            peaks[count] = f
            count += (h[f] > h[f - 1]) & (h[f] >= h[f + 1]) & (h[f] > least[row])
        start = 0
        for index in range(count):
            f, stop = peaks[index], bins
            if index + 1 < count:
                after = peaks[index + 1]
                stop = f + 1 + int((after - f) * np.float64(h[f]) / (np.float64(h[f]) + h[after]))
            curvature = 2.0 * level[f] - level[f - 1] - level[f + 1]
            offset = 0.5 * (level[f + 1] - level[f - 1]) / curvature if curvature > 0 else 0.0
            while start < stop:
                out[row, start] = f + offset
                start += 1
        for f in range(start, bins):  # a frame with no peak
            out[row, f] = f


def phase_advances(magnitudes: np.ndarray, transform: Transform, tracking: Tracking) -> np.ndarray:
    """The angle 2π·hop·ν from each frame to the next: (..., frames, bins) to (..., frames − 1, bins)."""
    if tracking == "mid-step":
        frequencies = peak_frequencies(magnitudes)
        steps = (frequencies[..., :-1, :] + frequencies[..., 1:, :]) / 2
    else:
        heights = magnitudes**2 if tracking == "power" else magnitudes
        steps = peak_frequencies(heights[..., 1:, :], threshold=0.01)
    steps *= np.float32(transform.hop / transform.n_fft)
    steps -= np.rint(steps)
    steps *= np.float32(2 * np.pi)
    return steps
