"""The VQ models on a stream. Only new frames are searched, and the codebooks are refitted now and then."""

from collections import deque

import numpy as np

from sepcore.models.base import Estimate, ModelInput
from sepcore.models.vq.conditions import ACTIVE_ENERGY
from sepcore.models.vq.decoder import Decoder
from sepcore.models.vq.shortlist import Shortlist
from sepcore.sources.source import Domain

# In frames.
_FITTED_ON = 800
_TRUSTED_FROM = 100
_REFIT_EVERY = 64
_SMOOTHED_OVER = 12  # before the new ones

_SURPRISE = 4  # a frame with this many times the energy of any that were fitted on needs a new fit at once


class VqFollower:
    """Stands in for a VQ model's `estimate`, on the consecutive blocks of one stream."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._bands: deque[np.ndarray] = deque(maxlen=_FITTED_ON)
        self._searched = self._due = 0
        self._loudest = 0.0
        self._earlier: list[np.ndarray] = []  # the last whole frames' indices, costs and weights

    def __call__(self, block: ModelInput) -> Estimate:
        whole, cut = block.whole_frames, block.transform.cut_frames
        new, self._searched = min(len(whole) + cut, whole.stop - self._searched), whole.stop
        # A frame that lacks only its window's tail is searched too, and again once it is whole.
        early = cut // 2
        band = block.band[-new - cut :][: new + early]
        self._fit(band[:new], block)
        shortlist, weights = self._decoder.shortlist(band)
        recent = [shortlist.indices, shortlist.costs, weights]
        if self._earlier:
            recent = list(map(np.concatenate, zip(self._earlier, recent, strict=True)))
        self._earlier = [each[: len(each) - early][-_SMOOTHED_OVER:] for each in recent]
        shortlist = Shortlist(*recent[:2])
        powers = self._decoder.powers(shortlist, self._decoder.smoothed(shortlist, recent[2]))
        frames = np.arange(-len(whole) - cut - early, cut - early).clip(-powers.shape[1], -1)
        return Estimate(block.widen(powers[:, frames]))

    def _fit(self, band: np.ndarray, block: ModelInput) -> None:
        self._bands.extend(band)
        self._due -= len(band)
        if self._due <= 0 or np.vecdot(band, band).max() > _SURPRISE * self._loudest:
            heard = np.stack(self._bands)
            energies = np.vecdot(heard, heard)
            self._loudest = float(energies.max())
            sounding = int(np.count_nonzero(energies >= ACTIVE_ENERGY * self._loudest))
            trust = min(1, sounding / _TRUSTED_FROM)
            self._decoder = Decoder(heard, block.sources, self._domain, block.settings, trust)
            self._due = min(sounding // 3, _REFIT_EVERY)  # soon, while little has been heard
