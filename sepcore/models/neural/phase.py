"""Turning any network's masks into an estimate that has phases."""

import numpy as np

from sepcore.models.base import Estimate, ModelInput, high_band_masks
from sepcore.networks.phase import values_and_powers
from sepcore.stft import power


def widened(masks: np.ndarray, power: np.ndarray, block: ModelInput) -> np.ndarray:
    """Extend masks above the networks' band."""
    wide = np.empty((len(masks), *block.magnitude.shape), np.float32)
    known = masks.shape[-1]
    wide[..., :known], wide[..., known:] = masks.clip(0, 1), high_band_masks(masks * power)
    return wide


def with_phase(block: ModelInput, masks: np.ndarray) -> Estimate:
    """Run the phase network on each channel, with the same masks (sources, frames, bins) for all."""
    hertz_a_bin = block.rate / block.transform.n_fft
    return _joined([values_and_powers(channel, masks, hertz_a_bin) for channel in block.spectrum])


def without_phase(block: ModelInput, masks: np.ndarray) -> Estimate:
    """Keep the mixture's phase, for sounds that the phase network does not know."""
    return _joined([(masks * channel, masks * power(channel)) for channel in block.spectrum])


def _joined(channels: list[tuple[np.ndarray, np.ndarray]]) -> Estimate:
    """Join each channel's expected values and powers."""
    if len(channels) == 1:
        return Estimate(channels[0][1], expected=channels[0][0])
    # Channel by channel in memory, as the filters read them.
    expected, powers = (np.stack(each).swapaxes(0, 1) for each in zip(*channels, strict=True))
    return Estimate(powers, expected=expected)
