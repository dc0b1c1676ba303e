"""The VQ models on a stream. Each frame is searched once, and the codebooks are fitted again now and then."""

from collections import deque

import numpy as np

from sepcore.models.base import Estimate, ModelInput
from sepcore.models.vq.decoder import Decoder
from sepcore.models.vq.shortlist import Shortlist
from sepcore.sources.source import Domain

# In frames.
_FITTED_ON = 800
_TRUSTED_FROM = 200
_REFIT_EVERY = 128
_SMOOTHED_OVER = 3  # before the new ones
_POWERS_KEPT = 32

_SOUNDING = 0.003  # of the loudest frame's energy
_SURPRISE = 4  # a frame with this many times the energy of any that were fitted on needs a new fit at once


class VqFollower:
    """Stands in for a VQ model's `estimate`, on the consecutive blocks of one stream."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._bands: deque[np.ndarray] = deque(maxlen=_FITTED_ON)
        self._searched = self._due = 0
        self._loudest = 0.0
        self._earlier: list[np.ndarray] = []  # the last frames' indices, costs and weights
        self._powers: np.ndarray | None = None

    def __call__(self, block: ModelInput) -> Estimate:
        whole, cut = block.whole_frames, block.transform.cut_frames
        band = block.band[:-cut][-min(len(whole) + cut, whole.stop - self._searched) :]
        self._searched = whole.stop
        self._fit(band, block)
        shortlist, weights = self._decoder.shortlist(band)
        recent = [shortlist.indices, shortlist.costs, weights]
        if self._earlier:
            recent = list(map(np.concatenate, zip(self._earlier, recent, strict=True)))
        self._earlier = [each[-_SMOOTHED_OVER:] for each in recent]
        weights = self._decoder.smoothed(Shortlist(*recent[:2]), recent[2])[-len(band) :]
        powers = self._decoder.powers(shortlist, weights)
        if self._powers is not None:
            powers = np.concatenate([self._powers, powers], axis=1)
        self._powers = powers[:, -_POWERS_KEPT:]
        # The frames that the block's end cuts hardly count in the part that is kept, and are not searched.
        frames = np.arange(-len(whole) - cut, cut).clip(-powers.shape[1], -1)
        return Estimate(block.widen(powers[:, frames]))

    def _fit(self, band: np.ndarray, block: ModelInput) -> None:
        self._bands.extend(band)
        self._due -= len(band)
        if self._due <= 0 or np.vecdot(band, band).max() > _SURPRISE * self._loudest:
            heard = np.stack(self._bands)
            energies = np.vecdot(heard, heard)
            self._loudest = float(energies.max())
            sounding = int(np.count_nonzero(energies >= _SOUNDING * self._loudest))
            trust = min(1, sounding / _TRUSTED_FROM)
            self._decoder = Decoder(heard, block.sources, self._domain, block.settings, trust)
            self._due = min(sounding, _REFIT_EVERY)
