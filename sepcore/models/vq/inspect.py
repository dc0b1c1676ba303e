"""One frame of a VQ model's working, for display."""

from dataclasses import dataclass

import numpy as np

from sepcore.models.vq.model import VqFit


@dataclass(frozen=True, eq=False)
class Candidate:
    """A combination of codewords.

    Attributes:
        indices: One codeword a source, from 0; None where the source is silent.
        codewords: (sources, bins), magnitudes at the mixture's level.
        combination: (bins,), their sum under linear-VQ, their maximum under max-VQ.
        excess_cost: How much its −ln posterior in this frame alone exceeds the cheapest one's.
        weight: Its share in the estimate, from 0 to 1.
    """

    indices: tuple[int | None, ...]
    codewords: np.ndarray
    combination: np.ndarray
    excess_cost: float
    weight: float


@dataclass(frozen=True, eq=False)
class FrameStory:
    """A frame's magnitudes (bins,), 15.625 Hz apart, and its candidates, the chosen one first."""

    spectrum: np.ndarray
    candidates: list[Candidate]


def explain_frame(fit: VqFit, frame: int, *, count: int = 5) -> FrameStory:
    costs, weights = fit.shortlist.costs[frame], fit.weights[frame]
    silent = [len(each) - 1 if fit.conditions else None for each in fit.magnitudes]
    candidates = []
    for place in np.argsort(-weights, kind="stable")[:count]:
        if np.isinf(costs[place]):
            break
        indices = fit.shortlist.indices[frame, place].tolist()
        codewords = np.stack([each[index] for each, index in zip(fit.magnitudes, indices, strict=True)])
        candidates.append(
            Candidate(
                tuple(None if index == last else index for index, last in zip(indices, silent, strict=True)),
                codewords,
                codewords.sum(axis=0) if fit.domain == "linear" else codewords.max(axis=0),
                float(costs[place] - costs[0]),
                float(weights[place]),
            )
        )
    return FrameStory(fit.band[frame], candidates)
