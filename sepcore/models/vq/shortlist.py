"""What a search takes and gives: one book a source, and each frame's cheapest combinations."""

from dataclasses import dataclass

import numpy as np

from sepcore._numerics.compiled import inlined


@dataclass(frozen=True, eq=False)
class AdaptedCodebook:
    """A codebook as the search sees it, in float32.

    Attributes:
        codewords: (size, bins).
        variances: (bins,).
        prior_costs: (size,), −ln π.
    """

    codewords: np.ndarray
    variances: np.ndarray
    prior_costs: np.ndarray


# A source that a pair search leaves as it is: its book, and its codeword's index in each frame.
Held = tuple[AdaptedCodebook, np.ndarray]


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Each frame's cheapest combinations of codewords, cheapest first.

    Attributes:
        indices: int32 (frames, places, sources).
        costs: float32 (frames, places), −ln p(frame, combination) less ½ ln 2π a bin; infinite if unfilled.
    """

    indices: np.ndarray
    costs: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """(frames, sources)."""
        return self.indices[:, 0]


def empty_heaps(frames: int, places: int) -> tuple[np.ndarray, np.ndarray]:
    """Costs and pair numbers for `offer`, a row for each frame."""
    return np.full((frames, places), np.inf, np.float32), np.zeros((frames, places), np.int32)


@inlined
def offer(costs: np.ndarray, pairs: np.ndarray, frame: int, cost: float, pair: int) -> None:
    """Put a pair in place of the frame's dearest, costs[frame, 0], and restore that max-heap."""
    places = costs.shape[1]
    at = 0
    while 2 * at + 1 < places:
        child = 2 * at + 1
        child += costs[frame, min(child + 1, places - 1)] > costs[frame, child]
        if costs[frame, child] <= cost:
            break
        costs[frame, at], pairs[frame, at] = costs[frame, child], pairs[frame, child]
        at = child
    costs[frame, at], pairs[frame, at] = cost, pair


def from_heaps(costs: np.ndarray, pairs: np.ndarray, second_size: int) -> Shortlist:
    """Sort the heaps, in which the pair (i, j) has the number i · second_size + j."""
    if costs.shape[1] > 1:
        order = costs.argsort(axis=1)
        costs, pairs = np.take_along_axis(costs, order, 1), np.take_along_axis(pairs, order, 1)
    return Shortlist(np.stack(np.divmod(pairs, np.int32(second_size)), axis=-1), costs)
