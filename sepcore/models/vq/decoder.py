"""A decoder explains frames with the sources' codebooks, once those are fitted to a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sepcore.models.vq import decoding
from sepcore.models.vq.codebooks import (
    Conditions,
    adapted_codebooks,
    adapted_frames,
    magnitudes_with_silence,
    priors_with_silence,
    published_codebook,
)
from sepcore.models.vq.conditions import fit_conditions
from sepcore.models.vq.search import searcher
from sepcore.models.vq.shortlist import Shortlist
from sepcore.settings import Presets, Settings
from sepcore.sources.source import Codebook, Domain, Source, to_domain

_N_BEST_SHOWN = 5  # best-pair decoding uses one; the others are for display
_N_BEST_RESCORED = 128
_MIN_MAGNITUDE = np.float32(1e-9)  # keeps digital silence from making a level of zero


@dataclass(frozen=True, kw_only=True)
class VqRecipe:
    """The parameters of the VQ models.

    Attributes:
        adapted: Whether the codebooks get the recording's levels, noise and bandwidth, and a silent codeword.
    """

    decoding: str
    adapted: bool
    overlap: float


PRESETS = Presets(
    default=VqRecipe(decoding="hmm", adapted=True, overlap=0.75),
    published=VqRecipe(decoding="best-pair", adapted=False, overlap=0.5),
    departures="VQ takes the best pair in each frame, and expects sources of unit variance with no noise.",
)


def _magnitudes(
    codebooks: Sequence[Codebook], bins: int, input_gain: np.float32, conditions: Conditions | None
) -> list[np.ndarray]:
    if conditions is None:
        return [codebook.magnitudes[:, :bins] / input_gain for codebook in codebooks]
    gains = zip(codebooks, conditions.gains, strict=True)
    return [magnitudes_with_silence(codebook, np.full(bins, gain)) for codebook, gain in gains]


class Decoder:
    """The codebooks, fitted to the magnitudes `band` (frames, bins), and ready for any other frames.

    `trust` is as for `fit_conditions`.

    Attributes:
        magnitudes: For each source, (codewords, bins) in the scale of `band`. With `conditions`, the last
            codeword is silence.
        conditions: What the codebooks were adapted to; None for the published method.
    """

    def __init__(
        self,
        band: np.ndarray,
        sources: Sequence[Source],
        domain: Domain,
        settings: Settings,
        trust: float = 1,
    ) -> None:
        recipe, bins = PRESETS.pick(settings), band.shape[1]
        self.domain, self.method = domain, recipe.decoding
        self._codebooks = [source.codebook(domain, settings.size) for source in sources]
        self._gain = np.float32(10 ** (settings.input_gain_db / 20))
        self.conditions = (
            fit_conditions(np.maximum(band, _MIN_MAGNITUDE), sources, trust) if recipe.adapted else None
        )
        self.make_magnitudes = partial(_magnitudes, self._codebooks, bins, self._gain, self.conditions)
        self.magnitudes, self._powers = self.make_magnitudes(), None
        if self.conditions is None:
            searched = [published_codebook(codebook, bins) for codebook in self._codebooks]
        else:
            searched = adapted_codebooks(self._codebooks, self.conditions)
            if self.method != "best-pair":
                self._powers = decoding.power_table(self.magnitudes, self.conditions)
        self._search = searcher(searched, domain, _N_BEST_SHOWN if self._powers is None else _N_BEST_RESCORED)

    def shortlist(self, band: np.ndarray) -> tuple[Shortlist, np.ndarray]:
        """Return each frame's likeliest combinations, and their weights given that frame alone."""
        if self.conditions is None:
            shortlist = self._search(to_domain(band * self._gain, self.domain))
        else:
            band = np.maximum(band, _MIN_MAGNITUDE)
            shortlist = self._search(adapted_frames(band, self.domain, self.conditions))
            if self._powers is not None:
                priors = list(map(priors_with_silence, self._codebooks))
                return shortlist, decoding.frame_posterior(
                    band, shortlist, self._powers, priors, self.conditions
                )
        weights = np.zeros_like(shortlist.costs)
        weights[:, 0] = 1
        return shortlist, weights

    def smoothed(self, shortlist: Shortlist, weights: np.ndarray) -> np.ndarray:
        """Return the weights given all of these consecutive frames, if the decoding asks for that."""
        if self._powers is None or self.method != "hmm":
            return weights
        return decoding.hmm_posterior(
            shortlist, weights, list(map(decoding.transition_ratios, self._codebooks))
        )

    def powers(self, shortlist: Shortlist, weights: np.ndarray) -> np.ndarray:
        """Return each source's power, (sources, frames, bins)."""
        if self.method == "best-pair":
            chosen = zip(self.magnitudes, shortlist.best.T, strict=True)
            powers = np.stack([codewords[indices] for codewords, indices in chosen]) ** 2
        else:
            powers = decoding.mean_magnitudes(shortlist, weights, self.magnitudes) ** 2
        if self.conditions:
            # The stems must hold the noise too, and equal shares of it harm them least.
            powers += self.conditions.noise / len(powers)
        return powers
