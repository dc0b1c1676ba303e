"""A user's trained sources, which no network has heard: their codebooks guide the networks.

Linear-VQ knows who is who, and a network knows speech in general. Their errors differ, so a product of
their odds beats both. A network counts only where it agrees with the codebooks, which also puts its two
outputs in order, and leaves music and other sounds to the codebooks. The constants were chosen on
utterances held out of the sources' training folders.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sepcore.models.base import ModelInput
from sepcore.models.neural.network import BINS
from sepcore.models.neural.tracking import follow
from sepcore.models.vq import LINEAR_VQ
from sepcore.settings import Settings

# Nothing says whether a trained source is a voice, so both are tried.
_GUESSES = (("speech", "speech"), ("speech", "background"))
_GIVEN_UP, _NETWORK_EXPONENT = 0.5, 0.6  # of the codebooks' log odds, and on the network's odds
_BRIEF_SECONDS, _AMPLE_SECONDS = 60, 400  # of training; with ample, the network counts half as much
_SUREST = 0.998
_DOUBTED, _TRUSTED = 0.4, 0.7  # correlations between the two masks
_AGREEMENT_FRAMES = 64  # the spread of the window that they are measured in
_TINY = 1e-30


def guided_masks(block: ModelInput) -> tuple[np.ndarray, np.ndarray]:
    """Two sources' shares, (2, frames, bins ≤ BINS), and how far the networks count in each frame."""
    band = block.band[:, :BINS]
    powers = LINEAR_VQ.estimate(replace(block, settings=Settings())).powers[..., : band.shape[1]] + _TINY
    classical = powers[0] / powers.sum(axis=0)
    guesses = [follow(band**2, roles, {})[0] for roles in _GUESSES]
    agreements = [agreement(classical, guess, band) for guess in guesses]
    best = int(np.argmax(np.abs(agreements) @ band.sum(axis=1)))
    seconds = min(source.seconds for source in block.sources)
    need = float(np.interp(seconds, (_BRIEF_SECONDS, _AMPLE_SECONDS), (1, 0.5)))
    first = blend(classical, guesses[best], agreements[best], need)
    return np.stack([first, 1 - first]), trust_from(agreements[best])


def agreement(first: np.ndarray, second: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    """(frames,), the correlation of two masks around each frame, with loud bins counting more."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and bundled sources never come here

    weights = magnitude / (magnitude.sum() + _TINY)
    first, second = (mask - np.vdot(mask, weights) for mask in (first, second))

    def nearby(values: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(np.vecdot(values, weights).astype(float), _AGREEMENT_FRAMES)

    return nearby(first * second) / np.sqrt(nearby(first**2) * nearby(second**2) + _TINY)


def trust_from(correlation: np.ndarray) -> np.ndarray:
    """(frames, 1), from 0 to 1."""
    return np.interp(np.abs(correlation), (_DOUBTED, _TRUSTED), (0, 1)).astype(np.float32)[:, None]


def blend(classical: np.ndarray, guess: np.ndarray, correlation: np.ndarray, need: float) -> np.ndarray:
    trust = need * trust_from(correlation)
    own, other = (logit(mask.clip(1 - _SUREST, _SUREST)) for mask in (classical, guess))
    other *= np.sign(correlation)[:, None]
    return expit(own + trust * (_NETWORK_EXPONENT * other - _GIVEN_UP * own)).astype(np.float32)
