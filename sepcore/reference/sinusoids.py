"""The phase advance of a bin in one hop, if each source is a sum of slowly varying sinusoids."""

from itertools import pairwise
from typing import Literal

import numpy as np

from sepcore.stft import Transform


def phase_turns(
    powers: np.ndarray, transform: Transform, tracking: Literal["power", "magnitude", "mid-step"] = "power"
) -> np.ndarray:
    """Compute each bin's phase advance from frame t − 1 to frame t (Magron & Virtanen 2018).

    The result holds complex numbers of modulus 1, and has the shape of `powers`.

    Args:
        tracking: Where the frequencies come from. As published, the strong peaks of the "power" for EM and
            of the "magnitude" for the one-pass filter. sepcore's "mid-step" takes every peak of the
            magnitude, and averages the two frames.
    """
    if tracking == "mid-step":
        nu = frequencies(np.sqrt(powers), 0)
        nu = (nu + np.roll(nu, 1, axis=1)) / 2
    else:
        nu = frequencies(powers if tracking == "power" else np.sqrt(powers), 0.01)
    return np.exp(2j * np.pi * transform.hop * nu / transform.n_fft)  # slide "Phase model": 2π·l·ν


def frequencies(heights: np.ndarray, threshold: float) -> np.ndarray:
    """Give each bin the frequency, in bins, of the peak that it belongs to (Magron, Badeau & David 2017)."""
    nu = np.broadcast_to(np.arange(heights.shape[-1], dtype=float), heights.shape).copy()
    for row in np.ndindex(heights.shape[:-1]):
        h, log_h = heights[row], np.log(heights[row])
        peaks = [
            f for f in range(1, len(h) - 1) if h[f - 1] < h[f] >= h[f + 1] and h[f] > threshold * h.max()
        ]
        # Two peaks share the bins between them in proportion to their heights.
        edges = [int((h[b] * a + h[a] * b) / (h[a] + h[b])) + 1 for a, b in pairwise(peaks)]
        for f, (start, stop) in zip(peaks, pairwise([0, *edges, len(h)]), strict=False):
            # The top of the parabola through the peak and its neighbours.
            offset = (log_h[f + 1] - log_h[f - 1]) / (2 * log_h[f] - log_h[f - 1] - log_h[f + 1]) / 2
            nu[row][start:stop] = f + offset
    return nu
