"""The short-time Fourier transform and its least-squares inverse."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.fft

from sepcore.lazy import cached_property

Window = Literal["hann", "hamming"]

# Trained sources describe 64 ms frames up to 8 kHz.
MODEL_RATE = 16_000
MODEL_FFT = 1024
MODEL_BINS = MODEL_FFT // 2 + 1


@dataclass(frozen=True)
class Transform:
    """An unscaled STFT with a periodic window. `hop` divides `n_fft`.

    Time counts from the start of each frame. The signal is padded with n_fft − hop zeros in front and
    at least as many behind, so every sample lies under the same number of windows.

    Examples:
        >>> from sepcore.stft import Transform
        >>> transform = Transform(n_fft=1024, hop=256)
        >>> spectrum = transform.forward(np.ones(16000))
        >>> spectrum.shape, np.allclose(transform.inverse(spectrum, 16000), 1)
        ((66, 513), True)
    """

    n_fft: int
    hop: int
    window: Window = "hann"

    @property
    def bins(self) -> int:
        """In a frame: n_fft / 2 + 1, from 0 Hz to half the rate."""
        return self.n_fft // 2 + 1

    @property
    def padding(self) -> int:
        """The zeros in front of a signal, in samples."""
        return self.n_fft - self.hop

    @property
    def cut_frames(self) -> int:
        """The frames at each end of a signal that hold some of the padding."""
        return self.padding // self.hop

    @property
    def overlap(self) -> float:
        return 1 - self.hop / self.n_fft

    def frames(self, samples: int) -> int:
        return -(-(samples + self.padding) // self.hop)

    def frame_times(self, frames: int, rate: int) -> np.ndarray:
        """The centre of each frame, in seconds. The first is before 0 when frames overlap by over half."""
        return (np.arange(frames) * self.hop - self.padding + self.n_fft / 2) / rate

    @cached_property
    def analysis_window(self) -> np.ndarray:
        pedestal = {"hann": 0.5, "hamming": 0.54}[self.window]
        return pedestal - (1 - pedestal) * np.cos(2 * np.pi * np.arange(self.n_fft) / self.n_fft)

    @cached_property
    def synthesis_window(self) -> np.ndarray:
        parts = self.analysis_window.reshape(-1, self.hop)
        return (parts / (parts**2).sum(axis=0)).ravel()

    def forward(self, signal: np.ndarray) -> np.ndarray:
        """Transform real (..., samples) to complex (..., frames, bins), at the input's precision."""
        samples = signal.shape[-1]
        padded = np.zeros((*signal.shape[:-1], self.frames(samples) * self.hop + self.padding), signal.dtype)
        padded[..., self.padding : self.padding + samples] = signal
        frames = np.lib.stride_tricks.sliding_window_view(padded, self.n_fft, axis=-1)[..., :: self.hop, :]
        return scipy.fft.rfft(frames * self.analysis_window.astype(signal.dtype))

    def inverse(self, spectrum: np.ndarray, samples: int) -> np.ndarray:
        """Invert complex (..., frames, bins) to the real (..., samples) whose transform is nearest."""
        frames = scipy.fft.irfft(spectrum, self.n_fft)
        frames *= self.synthesis_window.astype(frames.dtype)
        *lead, count, _ = frames.shape
        overlap = self.n_fft // self.hop
        parts = frames.reshape(*lead, count, overlap, self.hop)
        signal = np.zeros((*lead, count + overlap - 1, self.hop), frames.dtype)
        for shift in range(overlap):
            signal[..., shift : shift + count, :] += parts[..., shift, :]
        return signal.reshape(*lead, -1)[..., self.padding : self.padding + samples]


def model_transform(rate: int, *, window: Window = "hamming", overlap: int = 4) -> Transform:
    """Return a transform with 64 ms frames, so that bin k has the frequency that it has in a trained source.

    This spares resampling. A fast length is taken if it detunes the bins by under 5 cents.
    """
    exact = rate * MODEL_FFT / MODEL_RATE / 4
    fast = min(
        scipy.fft.next_fast_len(round(exact)),
        scipy.fft.prev_fast_len(round(exact)),
        key=lambda length: abs(length - exact),
    )
    n_fft = 4 * (fast if abs(fast / exact - 1) < 0.0029 else round(exact))
    return Transform(n_fft, n_fft // overlap, window)


def phase_transform(rate: int, *, window_ms: float | None = None, overlap: float | None = None) -> Transform:
    """Return a Hann transform, by default with 75 % overlap, of 4096 points at 44.1 kHz or 1024 at 16 kHz.

    The overlap becomes the nearest 1 − 1/k, and the window the nearest even length that k divides.
    """
    length = 2 ** round(math.log2(0.08 * rate)) if window_ms is None else window_ms * rate / 1000
    hops = 4 if overlap is None else min(range(2, 11), key=lambda count: abs(1 - 1 / count - overlap))
    unit = math.lcm(2, hops)
    n_fft = unit * max(2, round(length / unit))
    return Transform(n_fft, n_fft // hops)


def power(spectrum: np.ndarray) -> np.ndarray:
    """|spectrum|², without the square root that `abs` would take."""
    return spectrum.real**2 + spectrum.imag**2
