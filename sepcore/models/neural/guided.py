"""A user's trained sources, which no network has heard: their codebooks guide the networks.

Linear-VQ knows who is who, and a network knows speech in general. Their errors differ, so the mean of their
masks beats both. A network counts only where it agrees with the codebooks, which also puts its two outputs
in order, and leaves music and other sounds to the codebooks. The constants were chosen on audio held out of
the sources' training, never on test audio.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sepcore.models.base import Scene
from sepcore.models.neural.network import BINS
from sepcore.models.neural.tracking import follow
from sepcore.models.vq import LINEAR_VQ
from sepcore.settings import Settings

# Nothing says whether a trained source is a voice, so both are tried.
_GUESSES = (("speech", "speech"), ("speech", "background"))
_NETWORK_WEIGHT = 0.5
_DOUBTED, _TRUSTED = 0.4, 0.7  # correlations between the two masks
_AGREEMENT_FRAMES = 64  # the spread of the window that they are measured in
_TINY = 1e-30


def guided_masks(scene: Scene) -> np.ndarray:
    """Two sources' shares, (2, frames, bins ≤ BINS)."""
    band = scene.band[:, :BINS]
    powers = LINEAR_VQ.estimate(replace(scene, settings=Settings())).powers[..., : band.shape[1]] + _TINY
    classical = powers[0] / powers.sum(axis=0)
    guesses = [follow(band**2, roles, {})[0] for roles in _GUESSES]
    agreements = [agreement(classical, guess, band) for guess in guesses]
    best = int(np.argmax(np.abs(agreements) @ band.sum(axis=1)))
    first = blend(classical, guesses[best], agreements[best])
    return np.stack([first, 1 - first])


def agreement(first: np.ndarray, second: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    """(frames,), the correlation of two masks around each frame, with loud bins counting more."""
    weights = magnitude / (magnitude.sum() + _TINY)
    first, second = (mask - np.vdot(mask, weights) for mask in (first, second))

    def nearby(values: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(np.vecdot(values, weights).astype(float), _AGREEMENT_FRAMES)

    return nearby(first * second) / np.sqrt(nearby(first**2) * nearby(second**2) + _TINY)


def blend(classical: np.ndarray, guess: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    weight = np.interp(np.abs(correlation), (_DOUBTED, _TRUSTED), (0, _NETWORK_WEIGHT)).astype(np.float32)
    ordered = np.where(correlation[:, None] < 0, 1 - guess, guess)
    return classical + weight[:, None] * (ordered - classical)
