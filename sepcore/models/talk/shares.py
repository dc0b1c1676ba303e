"""Sharing a block of a conversation out among its people."""

import numpy as np

from sepcore.models.neural.network import predict_masks
from sepcore.models.neural.tracking import Sample, follow, in_windows
from sepcore.models.talk import exemplars
from sepcore.models.talk.conversation import Conversation

# In frames of 16 ms.
_WINDOW = 448
_REACH = 10  # how far from a turn its voice may still be heard
_FADE = 5

_HINTED = 0.8  # the odds from which a step is given to the network as someone's own


def network_shares(
    power: np.ndarray, times: np.ndarray, talk: Conversation, samples: dict[int, Sample]
) -> np.ndarray:
    """Each person's share, (people, frames, bins), of the speech's power (frames, bins) at these times.

    `samples` carries voices from block to block in a conversation that has no clear turns.
    """
    count = len(talk.people)
    if count == 1 or (not talk.voices and count > 3):
        return np.full((count, *power.shape), 1 / count, np.float32)
    if not talk.voices:
        return follow(power, ("speech",) * count, samples)
    steps = talk.steps_at(times)
    active, gates = talk.active[steps], turn_gates(times, talk)
    hints = active & (active.sum(axis=1, keepdims=True) == 1) & (talk.odds[steps] > _HINTED)
    hints &= talk.speech[steps, None] > 0.5

    def window_shares(span: slice) -> np.ndarray:
        present = [int(who) for who in np.argsort(-active[span].sum(axis=0)) if active[span, who].any()]
        shares = np.ones((count, *power[span].shape), np.float32)
        if len(present) > 1:
            shares[:] = 0
            for who in present[:1] if len(present) == 2 else present:
                others = [other for other in present if other != who]
                own, rest = _against_the_rest(power[span], hints[span], who, others, talk)
                shares[who] = own
                if len(present) == 2:
                    shares[others] = rest
        return shares

    shares = (in_windows(len(power), _WINDOW, window_shares) + np.float32(1e-4)) * gates[..., None]
    shares /= shares.sum(axis=0)
    exemplars.reconsider(shares, power, gates, [voice.codebook for voice in talk.voices])
    return shares


def _against_the_rest(
    power: np.ndarray, hints: np.ndarray, who: int, others: list[int], talk: Conversation
) -> np.ndarray:
    """A sample of each side's voice is played first, so the network always hears both alone."""
    own, other = talk.voices[who].sample, talk.voices[others[0]].sample
    sides = np.stack([hints[:, who], hints[:, others].any(axis=1)], axis=1)
    known = np.repeat(np.eye(2), (len(own), len(other)), axis=0)
    masks = predict_masks(
        np.concatenate([own, other, power]), ("speech", "speech"), np.concatenate([known, sides])
    )
    return masks[:, len(known) :]


def turn_gates(times: np.ndarray, talk: Conversation, reach: int = _REACH) -> np.ndarray:
    """How far each person may be heard in each frame, (people, frames); somebody always may.

    A pause goes to the likeliest speaker, and a fixed turn to those whom it names.
    """
    steps = talk.steps_at(times)
    gates = _spread(talk.active[steps].T, 2 * reach + 1) > 0
    gates |= ~gates.any(axis=0) & (talk.odds[steps].argmax(axis=1) == np.arange(len(gates))[:, None])
    fixed = talk.fixed[steps].T
    return _spread(np.where(fixed.any(axis=0), fixed, gates), _FADE)


def _spread(flags: np.ndarray, frames: int) -> np.ndarray:
    """The share of true values around each frame."""
    padded = np.pad(flags, ((0, 0), (frames // 2, frames // 2)), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, frames, axis=1).mean(axis=2, dtype=np.float32)
