"""The consistency projection P = STFT∘iSTFT, from any complex array to the nearest STFT of a signal."""

import numpy as np

from sepcore._numerics.parallel import in_parallel
from sepcore.stft import Transform

_CHUNK = 2**18  # samples of frames that are transformed together


def inconsistency(spectra: np.ndarray, transform: Transform, out: np.ndarray | None = None) -> np.ndarray:
    """Compute S − P·S for (sources, frames, bins), a few frames at a time to stay in the cache."""
    result = np.empty_like(spectra) if out is None else out
    frames = spectra.shape[1]
    context = transform.padding // transform.hop
    length = max(16 * context, _CHUNK // transform.n_fft)

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, length):
            last = min(first + length, stop)
            low, high = max(0, first - context), min(frames, last + context)
            for source, difference in zip(spectra, result, strict=True):
                signal = transform.inverse(source[low:high], (high - low - context) * transform.hop)
                projected = transform.forward(signal)[first - low : last - low]
                np.subtract(source[first:last], projected, out=difference[first:last])

    in_parallel(work, frames, grain=16)
    return result
