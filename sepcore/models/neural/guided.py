"""A user's trained sources, which no network has heard: their codebooks guide the network.

A walk through a codebook sounds like its source, so it tells whether that is a voice, and gives a speaker
embedding. The network parts two voices as strangers, and the embeddings and linear-VQ say which is whose.
Linear-VQ errs elsewhere than the network does, so their masks' odds are multiplied. The constants were chosen
on validation speakers, singers and instruments.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit, logit

from sepcore.diarisation.hmm import forward_backward
from sepcore.models.base import Estimate, ModelInput
from sepcore.models.neural.phase import widened, with_phase, without_phase
from sepcore.models.vq import LINEAR_VQ
from sepcore.networks.speech import (
    BINS,
    FRAMES_A_STEP,
    predict_embeddings,
    predict_masks,
    predict_two_strangers,
    unit_length,
)
from sepcore.settings import Settings
from sepcore.sources.source import Codebook, Source

Network = Callable[[np.ndarray], np.ndarray]  # from (inputs, frames, bins) to (outputs, frames, bins)

_WALK_FRAMES = 384
_RETURNING = 0.6  # a factor on the chance of a codeword at each visit, so that a walk hears many
_NETWORK_WEIGHT, _VQ_WEIGHT = 0.9, 0.25  # on the logits of the two masks
_VQ_EVIDENCE, _EMBEDDING_EVIDENCE = 0.2, 0.6  # of who is who, as log odds in a frame of mean loudness
_SWITCHING = 2e-4  # the chance in each frame that the network's order is drawn anew
_LONE_VOICE_WEIGHT, _NEARBY_FRAMES = 30, 20  # on the likeness where one speaks alone, and its smoothing
_LARGEST_MASK = 0.998
_TINY = 1e-30


class Sound(NamedTuple):
    """What the networks hear in a walk through a source's codebook."""

    is_voice: bool
    spoken_share: float
    embedding: np.ndarray


_cached_sounds: WeakKeyDictionary[Source, Sound] = WeakKeyDictionary()


class Guide:
    """Separates two sources. `vq` is linear-VQ's `estimate`, or what stands in for it on a stream."""

    def __init__(
        self, sources: Sequence[Source], vq: Callable[[ModelInput], Estimate] = LINEAR_VQ.estimate
    ) -> None:
        sounds = list(map(sound_of, sources))
        self._vq, self._roles = vq, ["speech" if sound.is_voice else "background" for sound in sounds]
        # A guitar can pass for a singer, but the network is no help unless somebody speaks.
        self._network_helps = any(sound.is_voice and sound.spoken_share > 0.5 for sound in sounds)
        self._towards_first = sounds[0].embedding - sounds[1].embedding

    @property
    def has_two_voices(self) -> bool:
        return "background" not in self._roles

    def estimate(
        self, block: ModelInput, over_block: Callable[[Network, np.ndarray], np.ndarray]
    ) -> Estimate:
        """`over_block` runs a network over inputs for the block's frames, with whatever context it has."""
        powers = self._vq(replace(block, settings=Settings())).powers + _TINY
        vq = powers / powers.sum(axis=0)
        if not self._network_helps:
            return without_phase(block, vq)
        band, vq_mask = block.band[:, :BINS], vq[0, :, :BINS]
        (logits,) = over_block(self._first_logits, np.stack([band, vq_mask]))
        first = expit(_VQ_WEIGHT * _logit(vq_mask) + _NETWORK_WEIGHT * logits)
        return with_phase(block, widened(np.stack([first, 1 - first]), band**2, block))

    def _first_logits(self, inputs: np.ndarray) -> np.ndarray:
        from scipy.ndimage import gaussian_filter1d  # slow to import, and bundled sources never come here

        band, vq_mask = inputs
        power = band**2
        if not self.has_two_voices:
            return _logit(predict_masks(power, self._roles)[:1])
        masks, overlap = predict_two_strangers(power)
        # A step's cosine with the first source's embedding, less that with the second's.
        by_step = unit_length(predict_embeddings(power)[0]) @ self._towards_first
        likeness = np.repeat(by_step, FRAMES_A_STEP)[: len(power), None]
        # The network may give one output to two like voices in turn, so their order is followed over time.
        lead = band * (masks[0] - masks[1]) / (band.sum(axis=1).mean() + _TINY)
        log_odds = np.vecdot(lead, _VQ_EVIDENCE * (2 * vq_mask - 1) + _EMBEDDING_EVIDENCE * likeness)
        orders = forward_backward(np.outer(log_odds, [1, 0]), np.full(len(power), _SWITCHING))
        # It can also split a voice that is alone, which the embedding then names.
        overlap, likeness = gaussian_filter1d([overlap[:, None], likeness], _NEARBY_FRAMES, axis=1)
        lone = _LONE_VOICE_WEIGHT * (1 - overlap) ** 10 * likeness  # steep, to spare a faint second voice
        return _logit(np.einsum("to,otf->tf", orders, masks))[None] + lone


def sound_of(source: Source) -> Sound:
    """A source is a voice if the detector is sure of its speech, or else the denoiser keeps most of it.

    Only the second knows singing. But it can take a walk through many people's codewords for babble.
    """
    if source not in _cached_sounds:
        power = _walk(source.codebook("linear"))
        embeddings, speech = predict_embeddings(power)
        is_voice = speech.mean() > 0.9 or (
            np.vdot(predict_masks(power, ("speech", "background"))[0] - 0.5, power) > 0
        )
        _cached_sounds[source] = Sound(is_voice, speech.mean(), unit_length(speech @ embeddings))
    return _cached_sounds[source]


def _walk(codebook: Codebook) -> np.ndarray:
    """Return the power (frames, BINS) of codewords that follow each other as in training, with few pauses."""
    sizes = np.linalg.norm(codebook.codewords, axis=1)
    loudness = np.minimum(sizes, codebook.priors @ sizes / 2, dtype=float)
    chances = (codebook.transitions + 1e-3 * codebook.priors) * loudness
    random, path = np.random.default_rng(0), [int(np.argmax(codebook.priors * sizes))]
    for _ in range(_WALK_FRAMES):
        chances[:, path[-1]] *= _RETURNING
        path.append(random.choice(codebook.size, p=chances[path[-1]] / chances[path[-1]].sum()))
    return codebook.codewords[path[1:], :BINS] ** 2


def _logit(mask: np.ndarray) -> np.ndarray:
    return logit(mask.clip(1 - _LARGEST_MASK, _LARGEST_MASK))
