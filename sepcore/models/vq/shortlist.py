"""The input and the output of a search. The cost of anything is its negative log probability."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class SearchCodebook:
    """A codebook as a Gaussian mixture with one diagonal covariance, which is what a search takes.

    Attributes:
        codewords: float32 (size, bins), the means.
        variances: float32 (bins,).
        prior_costs: float32 (size,), −ln π for each codeword's prior probability π.
    """

    codewords: np.ndarray
    variances: np.ndarray
    prior_costs: np.ndarray

    def equals(self, other: "SearchCodebook") -> bool:
        """Tell whether both hold the same values, as when one source is named twice."""
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))


# A source that stays fixed while two others are searched: its codebook, and its codeword in each frame.
FixedSource = tuple[SearchCodebook, np.ndarray]


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The N-best list of each frame: its most probable combinations of codewords, best first.

    Attributes:
        indices: int32 (frames, n_best, sources).
        costs: float32 (frames, n_best), −ln p(frame, combination) less ½ ln 2π a bin; infinite if unfilled.
    """

    indices: np.ndarray
    costs: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """The codewords of each frame's best combination, as (frames, sources)."""
        return self.indices[:, 0]
