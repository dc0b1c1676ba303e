"""Running the network along a recording, window by window, while each voice stays in its stem.

The network puts strangers in any order. So a short, clear sample of each stem so far is played to it in
front of every window, and the output that takes a sample is that sample's voice. Unlike matching the
windows where they overlap, this survives turn-taking and pauses of any length.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.models.neural.network import predict_masks
from sepcore.models.neural.roles import allowed_orders

# In frames of 16 ms.
WINDOW = 640
OVERLAP = 32
SAMPLE = 96

_FAINT = 0.15  # of the best sample's clarity: below it, a sample is leakage from another voice
_CLEARER = 1.2  # how much clearer a new sample must be to replace the one held


@dataclass(frozen=True, eq=False)
class Sample:
    """One stem's separated power, (frames, bins), and how loud and undisturbed it was."""

    power: np.ndarray
    clarity: float


def follow(power: np.ndarray, roles: Sequence[str], samples: dict[int, Sample]) -> np.ndarray:
    """Masks (roles, frames, bins) for a mixture's power (frames, bins) of any length.

    `samples`, by stem, is updated for the recording's next block.
    """
    orders = allowed_orders(roles)

    def masks_in(span: slice) -> np.ndarray:
        if len(orders) == 1:
            return predict_masks(power[span], roles)
        found = _after_samples(power[span], roles, samples, orders)
        _keep_clearest(power[span], found, roles, samples)
        return found

    return in_windows(len(power), WINDOW, masks_in)


def in_windows(frames: int, longest: int, masks_in: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Join the masks (stems, frames, bins) of equal windows, each of which fades into the next."""
    count = max(1, -(-(frames - OVERLAP) // (longest - OVERLAP)))
    edges = [(frames - OVERLAP) * number // count for number in range(count + 1)]
    fade = np.linspace(0, 1, OVERLAP, dtype=np.float32)[:, None]
    pieces: list[np.ndarray] = []
    for start, following in itertools.pairwise(edges):
        found = masks_in(slice(start, following + OVERLAP))
        if pieces:
            pieces[-1], before = np.split(pieces[-1], [-OVERLAP], axis=1)
            found[:, :OVERLAP] = before + fade * (found[:, :OVERLAP] - before)
        pieces.append(found)
    return np.concatenate(pieces, axis=1)


def _after_samples(
    window: np.ndarray, roles: Sequence[str], samples: dict[int, Sample], orders: Sequence[list[int]]
) -> np.ndarray:
    clearest = max((sample.clarity for sample in samples.values()), default=0)
    known = {stem: each.power for stem, each in samples.items() if each.clarity > _FAINT * clearest}
    masks = predict_masks(np.concatenate([*known.values(), window]), roles)
    affinity = np.zeros((len(roles), len(roles)))  # (stem, output)
    for stem, sample in known.items():
        over_sample, masks = np.split(masks, [len(sample)], axis=1)
        affinity[stem] = np.tensordot(over_sample, sample) / sample.sum()
        affinity[stem] *= samples[stem].clarity / clearest
    return masks[max(orders, key=lambda order: affinity[:, order].trace())]


def _keep_clearest(
    window: np.ndarray, masks: np.ndarray, roles: Sequence[str], samples: dict[int, Sample]
) -> None:
    energy = np.vecdot(masks**2, window)
    purity = energy / (np.vecdot(masks, window) + np.float32(1e-30))
    for stem, role in enumerate(roles):
        clarity = np.convolve(
            np.sqrt(energy[stem]) * purity[stem] ** 4, np.ones(min(SAMPLE, len(window))), "valid"
        )
        held = samples[stem].clarity if stem in samples else 0
        if role != "background" and clarity.max() > _CLEARER * held:
            span = slice(clarity.argmax(), clarity.argmax() + SAMPLE)
            samples[stem] = Sample(window[span] * masks[stem, span] ** 2, float(clarity.max()))
