"""Bringing a channel to a standard level, so that iterative filters stay within float32's range."""

import numpy as np

from sepcore.filters.base import FilterInput

_MIN_MAGNITUDE = 1e-6  # of a source, relative to the mixture's root mean square
_MAX_OVER_PEAK = 100  # a source's magnitude, relative to the mixture's highest in that frame


def normalise(channel: FilterInput) -> tuple[np.ndarray, np.ndarray, float]:
    """Divide a channel by the root mean square of its mixture.

    Returns:
        The mixture, (frames, bins), at a mean power of 1; each source's positive magnitude √v in that
        scale, (sources, frames, bins); and the root mean square.
    """
    scale = float(np.sqrt(np.square(np.abs(channel.mixture), dtype=np.float64).mean()))
    gain = np.float32(1 / scale if scale > 1e-30 else 1)
    magnitudes = np.sqrt(channel.powers)
    magnitudes *= gain
    mixture = channel.mixture * gain
    # Given power in a silent frame, a phase model would fill the pause with sounds that cancel.
    np.minimum(magnitudes, _MAX_OVER_PEAK * np.abs(mixture).max(axis=1, keepdims=True), out=magnitudes)
    return mixture, np.maximum(magnitudes, _MIN_MAGNITUDE, out=magnitudes), scale
