"""What several channels tell about who speaks: where a sound comes from, and whose microphone it is in."""

import numpy as np

from sepcore.diarisation import tuning
from sepcore.stft import power

# In bins of about 16 Hz. A band is narrow enough for a delay of a millisecond to keep one phase across it.
_LOWEST_BIN, _BAND_BINS, _BANDS = 8, 16, 8


def spatial_cues(spectrum: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's power (steps, channels), and each step's direction (steps, values).

    `spectrum` is (channels, steps, frames, bins). A direction holds, for each band, the channels' shares of
    the power and the coherence of each with the next. The squared distance from all left to all right is 2.
    """
    channels, steps, frames, _ = spectrum.shape
    bands = spectrum[..., _LOWEST_BIN:][..., : _BANDS * _BAND_BINS].reshape(
        channels, steps, frames, _BANDS, -1
    )
    powers, products = power(bands).sum(axis=(2, 4)), (bands[1:] * bands[:-1].conj()).sum(axis=(2, 4))
    covariances = np.concatenate([powers, 2**0.5 * products.real, 2**0.5 * products.imag])
    shares = covariances / (powers.sum(axis=0) + np.float32(1e-30)) / np.float32(_BANDS**0.5)
    directions = (
        shares.swapaxes(0, 1).reshape(steps, -1) if channels > 1 else np.empty((steps, 0), np.float32)
    )
    return powers.sum(axis=2).T, directions


def mono(audio: np.ndarray) -> np.ndarray:
    """Add up (channels, samples), inverting any channel that would cancel the loudest."""
    products = audio @ audio.T
    loudest = products.diagonal().argmax()
    opposed = products[loudest] < -0.5 * np.sqrt(products[loudest, loudest]) * np.sqrt(products.diagonal())
    return np.where(opposed, np.float32(-1), np.float32(1)) @ audio


def dominant_channels(levels: np.ndarray) -> np.ndarray:
    """Return whether one channel holds nearly all of a step, whatever its gain: bool (steps, channels)."""
    relative = levels / (levels.mean(axis=0) + np.float32(1e-30))
    return relative > tuning.DOMINANT_SHARE * relative.sum(axis=1, keepdims=True) + tuning.FAINT_SPEECH


def activity_by_channel(levels: np.ndarray, alone: np.ndarray) -> np.ndarray | None:
    """Return whether each speaker's own microphone holds more than bleed, bool (steps, speakers).

    `levels` (steps, channels) are powers, and `alone` (steps, speakers) marks who speaks alone. The result is
    None unless each speaker has a channel in which they are far louder than the others.
    """
    speakers = alone.shape[1]
    if not (2 <= speakers <= levels.shape[1] and alone.any(axis=0).all()):
        return None
    typical = np.stack([np.median(levels[own], axis=0) for own in alone.T]) + np.float32(1e-30)
    shares = typical / typical.sum(axis=1, keepdims=True)
    own_channels = (shares / shares.sum(axis=0)).argmax(axis=1)
    # bleed[j, k] is speaker j's level in speaker k's channel, as a share of k's own level there.
    bleed = typical[:, own_channels] / typical[np.arange(speakers), own_channels]
    np.fill_diagonal(bleed, 0)
    if (bleed * bleed.T).max() > tuning.MOST_BLEED**2:
        return None
    loudness = levels[:, own_channels] / typical[np.arange(speakers), own_channels]
    unwanted = loudness @ bleed + np.quantile(loudness, 0.05, axis=0)  # bleed, and the channel's own noise
    return loudness > tuning.FAINT_SPEECH + tuning.BLEED_MARGIN * unwanted
