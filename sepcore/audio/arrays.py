"""Checking and resampling arrays of audio."""

import numbers

import numpy as np
import soxr
from numpy.typing import ArrayLike

from sepcore.errors import SepcoreError

MIN_RATE = 8_000
MAX_RATE = 192_000
MAX_CHANNELS = 8
# This leaves room for 32-bit integers saved as unscaled floats. Far beyond it, float32 powers overflow.
MAX_AMPLITUDE = 2.0**32


def check_audio(array: ArrayLike, rate: int, label: str = "The audio") -> np.ndarray:
    """Check (samples,) or (channels, samples) at `rate` Hz, and return it as float32 (channels, samples).

    Integers of 8, 16 or 32 bits are scaled to ±1. The result may share the caller's memory. An error's
    message calls the audio by `label`.
    """
    audio = as_channels(array, label)
    check_rate_and_channels(rate, len(audio), label)
    if audio.dtype.kind in "iu" and audio.itemsize <= 4:
        full_scale = np.float32(2 ** (8 * audio.itemsize - 1))
        audio = audio.astype(np.float32) / full_scale - np.float32(audio.dtype.kind == "u")
    check_samples(audio, rate, label)
    return np.ascontiguousarray(audio, np.float32)


def as_numbers(array: ArrayLike, label: str) -> np.ndarray:
    """Return an array of real numbers of any shape, and refuse anything else."""
    try:
        values = np.asarray(array)
    except (ValueError, TypeError, RuntimeError) as error:
        raise SepcoreError(f"{label} must be an array of real numbers, with rows of one length.") from error
    if values.dtype.kind not in "fiu":
        kind = values.dtype if values.ndim else type(array).__name__
        raise SepcoreError(f"{label} must be an array of real numbers, not {kind}.")
    return values


def as_channels(array: ArrayLike, label: str) -> np.ndarray:
    """Return (samples,) or (channels, samples) as (channels, samples), with its values unchanged."""
    audio = as_numbers(array, label)
    if audio.ndim not in (1, 2):
        raise SepcoreError(f"{label} must have shape (samples,) or (channels, samples), not {audio.shape}.")
    if audio.size == 0:
        raise SepcoreError(f"{label} is too short: it has no samples.")
    audio = np.atleast_2d(audio)
    if len(audio) > MAX_CHANNELS >= audio.shape[1]:
        raise SepcoreError(f"{label} must have shape (channels, samples), not {audio.shape}: transpose it.")
    if len(audio) > MAX_CHANNELS:
        raise SepcoreError(f"{label} has {len(audio)} channels; the limits are 1 and {MAX_CHANNELS}.")
    return audio


def check_rate_and_channels(rate: int, channels: int, label: str) -> None:
    """Refuse a sample rate or a number of channels that is past the limits."""
    if not isinstance(rate, numbers.Integral):
        raise SepcoreError(f"The sample rate must be an integer, in Hz, not {rate!r}.")
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SepcoreError(
            f"{label} has a sample rate of {rate:,} Hz; the limits are {MIN_RATE:,} and {MAX_RATE:,} Hz."
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise SepcoreError(f"{label} has {channels} channels; the limits are 1 and {MAX_CHANNELS}.")


def check_samples(audio: np.ndarray, rate: int, label: str, *, start_seconds: float = 0) -> None:
    """Refuse NaN, infinite and absurd values in (channels, samples), and say when the first comes."""
    if float(audio.min()) >= -MAX_AMPLITUDE and float(audio.max()) <= MAX_AMPLITUDE:
        return
    sample, channel = np.argwhere(~(np.abs(audio.T) <= np.float64(MAX_AMPLITUDE)))[0]
    value = audio[channel, sample]
    fault = "that is not a number (NaN)" if np.isnan(value) else f"of {value:.3g}, where full scale is 1,"
    raise SepcoreError(f"{label} has a sample {fault} at {start_seconds + sample / rate:.3f} s.")


def resample(audio: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """Resample (..., samples) from `rate` to `new_rate` Hz, with no delay. Equal rates return the input."""
    audio = as_numbers(audio, "The audio")
    if audio.ndim == 0:
        raise SepcoreError("The audio must have shape (..., samples), not ().")
    for name, value in (("rate", rate), ("new_rate", new_rate)):
        if not (isinstance(value, numbers.Real) and 100 <= float(value) <= 10**7):
            raise SepcoreError(f"{name} must be a sample rate in Hz, not {value!r}.")
    if rate == new_rate or audio.size == 0:
        return audio
    if audio.dtype not in (np.float32, np.float64, np.int16, np.int32):  # soxr takes no others
        audio = audio.astype(np.float64)
    columns = np.ascontiguousarray(audio.reshape(-1, audio.shape[-1]).T)
    resampled = np.ascontiguousarray(soxr.resample(columns, rate, new_rate).T)
    return resampled.reshape(*audio.shape[:-1], resampled.shape[-1])
