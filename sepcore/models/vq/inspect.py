"""The codewords that a VQ model considered in one frame, for display."""

from dataclasses import dataclass

import numpy as np

from sepcore.models.vq.model import VqFit


@dataclass(frozen=True, eq=False)
class Candidate:
    """A combination of one codeword from each source.

    Attributes:
        indices: One codeword a source, from 0; None where the source is silent.
        codewords: (sources, bins), magnitudes at the mixture's level.
        combination: (bins,), their sum under linear-VQ, their maximum under max-VQ.
        excess_cost: How much its −ln posterior in this frame alone exceeds the cheapest one's.
        weight: Its weight in the estimate, from 0 to 1.
    """

    indices: tuple[int | None, ...]
    codewords: np.ndarray
    combination: np.ndarray
    excess_cost: float
    weight: float


@dataclass(frozen=True, eq=False)
class FrameExplanation:
    """A frame's magnitudes (bins,), 15.625 Hz apart, and its candidates, the chosen one first."""

    spectrum: np.ndarray
    candidates: list[Candidate]


def explain_frame(fit: VqFit, frame: int, *, count: int = 5) -> FrameExplanation:
    """List up to `count` of a frame's candidates, by falling weight."""
    costs, weights = fit.shortlist.costs[frame], fit.weights[frame]
    magnitudes = fit.make_magnitudes()
    silent = [len(each) - 1 if fit.conditions else None for each in magnitudes]
    candidates = []
    for rank in np.argsort(-weights, kind="stable")[:count]:
        if np.isinf(costs[rank]):
            break
        indices = fit.shortlist.indices[frame, rank].tolist()
        codewords = np.stack([each[index] for each, index in zip(magnitudes, indices, strict=True)])
        candidates.append(
            Candidate(
                tuple(None if index == last else index for index, last in zip(indices, silent, strict=True)),
                codewords,
                codewords.sum(axis=0) if fit.domain == "linear" else codewords.max(axis=0),
                float(costs[rank] - costs[0]),
                float(weights[rank]),
            )
        )
    return FrameExplanation(fit.band[frame], candidates)
