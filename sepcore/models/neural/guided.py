"""A user's trained sources, which no network has heard: their codebooks guide the networks.

Linear-VQ knows who is who, and a network knows speech in general. Their errors differ, so a product of
their masks' odds beats both. A network counts only where it agrees with the codebooks, which also puts its
two outputs in order, and leaves music and other sounds to the codebooks. The constants were chosen on
utterances held out of the sources' training folders.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sepcore.models.base import Estimate, ModelInput
from sepcore.models.neural.tracking import track
from sepcore.models.vq import LINEAR_VQ
from sepcore.networks.speech import BINS
from sepcore.settings import Settings
from sepcore.sources.source import Source

Roles = tuple[str, str]

# Nothing says whether a trained source is a voice, so both are tried.
GUIDES = (("speech", "speech"), ("speech", "background"))
_VQ_DISCOUNT, _NETWORK_WEIGHT = 0.5, 0.6  # on the logits of the two masks
_BRIEF_SECONDS, _AMPLE_SECONDS = 60, 400  # of training; with ample, the network counts half as much
_LARGEST_MASK = 0.998
_NO_TRUST, _FULL_TRUST = 0.4, 0.7  # correlations between the two masks
_AGREEMENT_FRAMES = 64  # the spread of the window that they are measured in
_TINY = 1e-30


def guided_masks(block: ModelInput) -> tuple[np.ndarray, np.ndarray]:
    """Return two sources' masks, (2, frames, bins ≤ BINS), and the trust in the networks in each frame."""
    return guide(vq_mask(block, LINEAR_VQ.estimate), block.band[:, :BINS], block.sources)[:2]


def vq_mask(block: ModelInput, estimate: Callable[[ModelInput], Estimate]) -> np.ndarray:
    """Return the first source's mask by its codebook."""
    powers = estimate(replace(block, settings=Settings())).powers[..., :BINS] + _TINY
    return powers[0] / powers.sum(axis=0)


def guide(
    vq: np.ndarray,
    band: np.ndarray,
    sources: Sequence[Source],
    guides: Sequence[Roles] = GUIDES,
    leniency: float = 1,
) -> tuple[np.ndarray, np.ndarray, Roles]:
    """Do `guided_masks`, given `vq_mask` and the magnitudes (frames, bins). Also return the best guide.

    `leniency` multiplies the agreement, where the two masks are known to be rougher.
    """
    candidates = [track(band**2, roles)[0] for roles in guides]
    agreements = [leniency * agreement(vq, network, band) for network in candidates]
    best = int(np.argmax(np.abs(agreements) @ band.sum(axis=1)))
    seconds = min(source.seconds for source in sources)
    weight = float(np.interp(seconds, (_BRIEF_SECONDS, _AMPLE_SECONDS), (1, 0.5)))
    first = blend(vq, candidates[best], agreements[best], weight)
    return np.stack([first, 1 - first]), trust_from(agreements[best]), guides[best]


def agreement(first: np.ndarray, second: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    """Return the correlation of two masks around each frame, with loud bins counting more."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and bundled sources never come here

    weights = magnitude / (magnitude.sum() + _TINY)
    first, second = (mask - np.vdot(mask, weights) for mask in (first, second))

    def nearby(values: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(np.vecdot(values, weights).astype(float), _AGREEMENT_FRAMES)

    return nearby(first * second) / np.sqrt(nearby(first**2) * nearby(second**2) + _TINY)


def trust_from(correlation: np.ndarray) -> np.ndarray:
    """Map each frame's correlation to a trust from 0 to 1, (frames, 1)."""
    return np.interp(np.abs(correlation), (_NO_TRUST, _FULL_TRUST), (0, 1)).astype(np.float32)[:, None]


def blend(vq: np.ndarray, network: np.ndarray, correlation: np.ndarray, weight: float) -> np.ndarray:
    trust = weight * trust_from(correlation)
    own, other = (logit(mask.clip(1 - _LARGEST_MASK, _LARGEST_MASK)) for mask in (vq, network))
    other *= np.sign(correlation)[:, None]
    return expit(own + trust * (_NETWORK_WEIGHT * other - _VQ_DISCOUNT * own)).astype(np.float32)
