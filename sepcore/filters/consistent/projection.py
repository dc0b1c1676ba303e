"""P = STFT∘iSTFT, which projects any array of complex numbers on the STFTs of signals."""

import numpy as np

from sepcore._numerics.compiled import in_parallel
from sepcore.stft import Transform

_CHUNK = 2**18  # samples of frames that are transformed together


def inconsistency(spectra: np.ndarray, transform: Transform, out: np.ndarray | None = None) -> np.ndarray:
    """S − P·S for (sources, frames, bins), a few frames at a time so that they stay in the cache."""
    result = np.empty_like(spectra) if out is None else out
    frames = spectra.shape[1]
    reach = transform.padding // transform.hop
    length = max(16 * reach, _CHUNK // transform.n_fft)

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, length):
            last = min(first + length, stop)
            low, high = max(0, first - reach), min(frames, last + reach)
            for source, own in zip(spectra, result, strict=True):
                signal = transform.inverse(source[low:high], (high - low - reach) * transform.hop)
                projected = transform.forward(signal)[first - low : last - low]
                np.subtract(source[first:last], projected, out=own[first:last])

    in_parallel(work, frames, grain=16)
    return result
