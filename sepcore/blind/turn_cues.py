"""What can be measured of a whole conversation's stems without their true sources.

Errors lie in overlaps, where stems share bins, and in turns that went to the wrong person, where a voiceprint
fits another stem's voice about as well as its own. Each is added up as an energy, over every step.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from sepcore.blind.steps import Steps

# In steps of 64 ms. These and the cues were chosen by cross-validation among the training conversations.
_NEARBY = 24  # on each side; left out of a voice, lest a wrong turn vouch for itself
_REACHES = (2, 8)  # over which voiceprints are averaged
_LEAST_SPEECH = 63  # 4 s. With less, a voice is poorly known and one slip decides the SDR

_TINY = np.float32(1e-30)


def turn_cues(steps: Steps, people: Sequence[bool]) -> list[dict[str, float] | None]:
    """For each stem; None for a background, and for a person who says too little."""
    total = steps.energy.sum(axis=0) + _TINY
    loud = total @ (total / total.sum())
    weights = steps.energy / (total + 0.02 * loud) * np.array(people)[:, None]
    voiced, main = weights.sum(axis=0), _around(weights, 2).argmax(axis=0)
    fits, persons = _fits(steps.prints, weights), np.flatnonzero(people).tolist()

    def lead(stem: int, rival: int, reach: int) -> np.ndarray:
        """How much better a stem's voiceprints fit its own voice than the rival's."""
        return _around(fits[stem, stem] - fits[stem, rival], reach) / (
            _around(weights[stem], reach) + 1 / (2 * reach + 1)
        )

    def cues(stem: int) -> dict[str, float] | None:
        speaks = (main == stem) | (weights[stem] > 0.2 * voiced)
        if not people[stem] or (speaks & (total > 0.018 * loud)).sum() < _LEAST_SPEECH:
            return None
        # Where it speaks, it may hold its closest rival's turn. Elsewhere, the speaker may hold its turn.
        leads = np.zeros(len(total))
        for reach in _REACHES:
            kept = np.min([lead(stem, other, reach) for other in persons if other != stem], axis=0)
            taken = np.choose(main, [lead(other, stem, reach) for other in range(len(people))])
            leads += np.where(speaks, kept, taken) / len(_REACHES)

        def over_error(wrong_turns: float) -> float:
            error = (steps.doubt[stem].sum() + wrong_turns) / steps.energy[stem].sum()
            return float(-10 * np.log10(error + 1e-4))

        return {
            "over shared bins": over_error(0),
            "over doubtful turns too": over_error(expit(-30 * leads - 1) @ steps.mixture),
            "over unlikely turns too": over_error(expit(-150 * leads) @ steps.mixture),
            "people": float(np.log(len(persons))),
        }

    return [cues(stem) for stem in range(len(people))]


def _fits(prints: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(stem, voice, step): a stem's weighted voiceprint along each stem's sum of them, its *voice*."""
    weighted = prints * weights[..., None].astype(np.float32)
    weighted *= weights.sum() / (np.sqrt(np.vecdot(weighted, weighted)).sum() + _TINY)
    fits = np.empty((len(weights), *weights.shape), np.float32)
    for voice, own in enumerate(weighted):
        elsewhere = own.sum(axis=0) - 0.9 * (2 * _NEARBY + 1) * _around(own.T, _NEARBY).T
        fits[:, voice] = np.vecdot(weighted, elsewhere) / (np.linalg.norm(elsewhere, axis=1) + 1e-9)
    return fits


def _around(values: np.ndarray, reach: int) -> np.ndarray:
    """The mean within this many steps on each side, along the last axis."""
    sums = np.pad(values, [*[(0, 0)] * (values.ndim - 1), (reach + 1, reach)]).cumsum(axis=-1, dtype=float)
    return ((sums[..., 2 * reach + 1 :] - sums[..., : -2 * reach - 1]) / (2 * reach + 1)).astype(np.float32)
