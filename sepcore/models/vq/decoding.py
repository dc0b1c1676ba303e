"""From a shortlist to each source's posterior over its codewords."""

from collections.abc import Sequence

import numpy as np

from sepcore.compiled import kernel
from sepcore.models.vq.shortlist import Shortlist

SWEEPS = 2


def posterior(shortlist: Shortlist, temperature: float) -> np.ndarray:
    """(frames, places), the probability of each combination when the costs are divided by `temperature`."""
    weights = np.exp((shortlist.costs[:, :1] - shortlist.costs) / np.float32(temperature))
    return weights / weights.sum(axis=1, keepdims=True)


def smooth(shortlist: Shortlist, weights: np.ndarray, transitions: Sequence[np.ndarray]) -> np.ndarray:
    messages = np.ones((len(transitions), *weights.shape))
    for _ in range(SWEEPS):
        for source, matrix in enumerate(transitions):
            messages[source] = 1
            evidence = weights * messages.prod(axis=0)
            states = np.ascontiguousarray(shortlist.indices[..., source])
            _forward_backward(states, evidence, matrix, np.ascontiguousarray(matrix.T), messages[source])
    smoothed = weights * messages.prod(axis=0)
    return (smoothed / smoothed.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _forward_backward(
    states: np.ndarray, evidence: np.ndarray, forward: np.ndarray, backward: np.ndarray, messages: np.ndarray
) -> None:
    """Multiply `messages` by what the frames before, and then those after, say of each listed state."""
    frames, places = states.shape
    size = len(forward)
    belief, predicted = np.empty(size, np.float64), np.empty(size, np.float32)
    for direction in range(2):
        matrix = backward if direction else forward
        for k in range(size):
            predicted[k] = 1
        for step in range(frames):
            frame = frames - 1 - step if direction else step
            for k in range(size):
                belief[k] = 0
            total = 0.0
            for place in range(places):
                state = states[frame, place]
                messages[frame, place] *= predicted[state]
                belief[state] += evidence[frame, place] * predicted[state]
                total += evidence[frame, place] * predicted[state]
            for k in range(size):
                predicted[k] = 0
            for state in range(size):
                share = np.float32(belief[state] / total)
                if share > 1e-6:
                    for k in range(size):
                        predicted[k] += share * matrix[state, k]


def marginals(shortlist: Shortlist, weights: np.ndarray, source: int, size: int) -> np.ndarray:
    """(frames, size), the probability of each of one source's codewords."""
    cells = np.arange(len(weights))[:, None] * size + shortlist.indices[..., source]
    sums = np.bincount(cells.ravel(), weights.ravel(), len(weights) * size)
    return sums.reshape(-1, size).astype(np.float32)
