"""A user's trained sources, which no network has heard: their codebooks guide the network.

A walk through a codebook sounds like its source, so it tells whether that is a voice, and gives a speaker
embedding. The network parts two voices as strangers, and the embeddings and linear-VQ say which is whose.
Linear-VQ errs elsewhere than the network does, so their masks' odds are multiplied. The constants were chosen
on validation speakers, singers and instruments.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sepcore.diarisation.hmm import forward_backward
from sepcore.models.base import Estimate, ModelInput
from sepcore.models.neural.phase import widened, with_phase, without_phase
from sepcore.models.neural.tracking import SAMPLE
from sepcore.models.vq import LINEAR_VQ
from sepcore.networks.speech import BINS, FRAMES_A_STEP, predict_embeddings, predict_masks, unit_length
from sepcore.settings import Settings
from sepcore.sources.source import Codebook, Source

Network = Callable[[np.ndarray], np.ndarray]  # from (inputs, frames, bins) to masks (stems, frames, bins)

_RETURNING = 0.2  # a factor on the chance of a codeword at each visit, so that a walk hears many
_NETWORK_WEIGHT, _VQ_WEIGHT = 0.9, 0.25  # on the logits of the two masks
_VQ_EVIDENCE, _EMBEDDING_EVIDENCE = 0.2, 0.6  # of who is who, as log odds in a frame of mean loudness
_SWITCHING = 2e-4  # the chance in each frame that the network's order is drawn anew
_LARGEST_MASK = 0.998
_TINY = 1e-30


class Guide:
    """Separates two sources. `vq` is linear-VQ's `estimate`, or what stands in for it on a stream."""

    def __init__(
        self, sources: Sequence[Source], vq: Callable[[ModelInput], Estimate] = LINEAR_VQ.estimate
    ) -> None:
        samples = [walk(source.codebook("linear")) for source in sources]
        embeddings, speech = map(np.stack, zip(*map(predict_embeddings, samples), strict=True))
        spoken_shares = speech.mean(axis=1)
        voices = np.array(list(map(is_voice, samples, spoken_shares)))
        self._vq, self._roles = vq, ["speech" if voice else "background" for voice in voices]
        # A guitar can pass for a singer, but the network is no help unless somebody speaks.
        self._network_helps = (spoken_shares[voices] > 0.5).any()
        first, second = unit_length((speech[..., None] * embeddings).sum(axis=1))
        self._towards_first = first - second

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
        (mask,) = over_block(self._first_mask, np.stack([band, vq_mask]))
        first = expit(_VQ_WEIGHT * _logit(vq_mask) + _NETWORK_WEIGHT * _logit(mask))
        return with_phase(block, widened(np.stack([first, 1 - first]), band**2, block))

    def likeness(self, embeddings: np.ndarray) -> np.ndarray:
        """Return each embedding's cosine with the first source's, less that with the second's."""
        return unit_length(embeddings) @ self._towards_first

    def _first_mask(self, inputs: np.ndarray) -> np.ndarray:
        band, vq_mask = inputs
        power = band**2
        masks = predict_masks(power, self._roles)
        if not self.has_two_voices:
            return masks[:1]
        # The network may give one output to two like voices in turn, so their order is followed over time.
        lead = band * (masks[0] - masks[1]) / (band.sum(axis=1).mean() + _TINY)
        likeness = np.repeat(self.likeness(predict_embeddings(power)[0]), FRAMES_A_STEP)[: len(power), None]
        log_odds = np.vecdot(lead, _VQ_EVIDENCE * (2 * vq_mask - 1) + _EMBEDDING_EVIDENCE * likeness)
        orders = forward_backward(np.outer(log_odds, [1, 0]), np.full(len(power), _SWITCHING))
        return np.einsum("to,otf->tf", orders, masks)[None]


def walk(codebook: Codebook) -> np.ndarray:
    """Return the power (frames, BINS) of codewords that follow each other as in training, with few pauses."""
    sizes = np.linalg.norm(codebook.codewords, axis=1)
    loudness = np.minimum(sizes, codebook.priors @ sizes / 2, dtype=float)
    chances = (codebook.transitions + 1e-3 * codebook.priors) * loudness
    random, path = np.random.default_rng(0), [int(np.argmax(codebook.priors * sizes))]
    for _ in range(SAMPLE):
        chances[:, path[-1]] *= _RETURNING
        path.append(random.choice(codebook.size, p=chances[path[-1]] / chances[path[-1]].sum()))
    return codebook.codewords[path[1:], :BINS] ** 2


def is_voice(power: np.ndarray, spoken_share: float) -> bool:
    """Tell whether the detector is sure that a sound is speech, or else the denoiser keeps most of it.

    Only the second knows singing. But it can take a walk through many people's codewords for babble.
    """
    return bool(
        spoken_share > 0.9 or np.vdot(predict_masks(power, ("speech", "background"))[0] - 0.5, power) > 0
    )


def _logit(mask: np.ndarray) -> np.ndarray:
    return logit(mask.clip(1 - _LARGEST_MASK, _LARGEST_MASK))
