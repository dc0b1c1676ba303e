"""A trained source and its codebooks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sepcore.errors import SepcoreError

Domain = Literal["linear", "log"]
DOMAINS: tuple[Domain, ...] = ("linear", "log")

LOG_FLOOR = 1e-3
BACKGROUNDS = ("noise", "music")


def to_domain(magnitude: np.ndarray, domain: Domain) -> np.ndarray:
    """Convert magnitudes to a codebook's domain: unchanged, or their floored natural logarithm."""
    return magnitude if domain == "linear" else np.log(magnitude + np.float32(LOG_FLOOR))


@dataclass(frozen=True, eq=False)
class Codebook:
    """A vector quantiser for 64 ms Hamming frames of a unit-variance signal at 16 kHz.

    Attributes:
        domain: Whether codewords are magnitudes, or their logarithms.
        codewords: (size, bins), the centres of the clusters.
        priors: (size,), the fraction of the training frames that are nearest to each codeword.
        variances: (bins,), the variance of the quantisation error.
        transitions: (size, size), how often a row's codeword was followed by a column's, 16 ms later.
    """

    domain: Domain
    codewords: np.ndarray
    priors: np.ndarray
    variances: np.ndarray
    transitions: np.ndarray

    @property
    def size(self) -> int:
        return len(self.codewords)

    @property
    def magnitudes(self) -> np.ndarray:
        """The codewords as magnitudes, (size, bins), whatever the domain."""
        return self.codewords if self.domain == "linear" else np.exp(self.codewords)


@dataclass(frozen=True, eq=False)
class Source:
    """What training learns about one sound: VQ codebooks and an NMF dictionary.

    Attributes:
        name: The name of its stem. It is a user's text, unless `bundled`.
        codebooks: Its codebooks by (domain, size). Every size exists in both domains.
        dictionary: (atoms, bins) power spectra for Itakura-Saito NMF, in the codebooks' transform.
        seconds: The length of the training audio.
        bundled: True only for sources that ship with sepcore, which the networks know by name.
    """

    name: str
    codebooks: Mapping[tuple[Domain, int], Codebook]
    dictionary: np.ndarray
    seconds: float
    bundled: bool = False

    @property
    def is_song_stem(self) -> bool:
        """Whether it is a stem of a song, such as vocals: only a name, which the song models know."""
        return self.bundled and not self.codebooks

    @property
    def is_background(self) -> bool:
        """Whether it is the bundled `noise` or `music`."""
        return self.bundled and self.name in BACKGROUNDS

    @property
    def sizes(self) -> list[int]:
        """The sizes of its codebooks, smallest first."""
        return sorted({size for _, size in self.codebooks})

    def codebook(self, domain: Domain, size: int | None = None) -> Codebook:
        """Return the codebook of this size, by default the largest."""
        size = size or self.sizes[-1]
        if size not in self.sizes:
            sizes = ", ".join(map(str, self.sizes))
            raise SepcoreError(f"{self.name!r} has no codebook of size {size}; its sizes are {sizes}.")
        return self.codebooks[domain, size]
