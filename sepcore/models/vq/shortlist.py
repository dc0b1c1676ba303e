"""What a search takes and gives: one book a source, and each frame's cheapest combinations."""

from dataclasses import dataclass

import numpy as np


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
