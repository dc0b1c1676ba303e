"""A model's estimate for one block of a conversation."""

from dataclasses import replace

import numpy as np

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.neural.model import NEURAL, estimate_from
from sepcore.models.neural.network import BINS
from sepcore.models.neural.tracking import follow
from sepcore.models.talk.conversation import Conversation
from sepcore.models.talk.shares import network_shares, turn_gates

_CODEBOOK_REACH = 6  # frames; codebooks are less sure than the network of who is silent
_SHUT = np.float32(1e-6)


def estimate_talk(model: Model, block: ModelInput, talk: Conversation) -> Estimate:
    """The block's sources are the people in order, and any background wherever the user named it."""
    times = block.transform.frame_times(block.spectrum.shape[1], block.rate)
    places = [place for place, source in enumerate(block.sources) if source.is_background]
    if model is NEURAL or len(block.sources) == 1:
        power = block.band[:, :BINS] ** 2
        speech = follow(power, ("speech", "background"), {})[0] if places else np.float32(1)
        samples = block.memory.setdefault("voice samples", {})
        shares = speech * network_shares(power * speech**2, times, talk, samples)
        return estimate_from(block, np.insert(shares, places, 1 - speech, axis=0))
    estimate = model.estimate(block)
    gates = np.insert(turn_gates(times, talk, _CODEBOOK_REACH), places, 1, axis=0)
    return replace(estimate, powers=estimate.powers * (gates[..., None] + _SHUT))
