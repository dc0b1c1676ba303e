"""The networks on a stream. The mask network reads the last seconds; the phase network only the block."""

import itertools
from collections.abc import Sequence

import numpy as np

from sepcore.models.base import Estimate, Live, ModelInput
from sepcore.models.neural.guided import GUIDES, guide, vq_mask
from sepcore.models.neural.phase import widened, with_phase
from sepcore.models.neural.roles import allowed_orders, roles_of
from sepcore.models.vq.live import VqFollower
from sepcore.networks.speech import BINS, predict_masks
from sepcore.sources.source import Source

_CONTEXT_FRAMES, _MIRRORED_FRAMES = 160, 24
_GUIDES_COMPARED_EVERY = 8  # blocks; each guide is a network's run
_LENIENCY = 2.5  # chosen on validation speakers, each trained on a minute


class _RecentFrames:
    """Joins overlapping blocks' values (frames, bins), leaving out those that a block's start cuts."""

    def __init__(self) -> None:
        self._whole: np.ndarray | None = None
        self._stop = 0

    def extended(self, block: ModelInput, values: np.ndarray) -> np.ndarray:
        """Return the context, which ends with the block's frames."""
        whole, cut = block.whole_frames, block.transform.cut_frames
        if self._whole is not None:
            fresh = values[-cut - (whole.stop - self._stop) :]
            values = np.concatenate([self._whole, fresh])[-max(_CONTEXT_FRAMES, len(values)) :]
        self._whole, self._stop = values[:-cut], whole.stop
        return values


def _masks_up_to_now(power: np.ndarray, roles: Sequence[str]) -> np.ndarray:
    """The network errs where sound ends abruptly, so a mirror image stands in for what it has not heard."""
    before = max(0, _CONTEXT_FRAMES - len(power))
    # The block's end leaves the last frame nearly empty, so the mirror stands in for that too.
    mirrored = np.pad(power[:-1], ((before, 1 + _MIRRORED_FRAMES), (0, 0)), "reflect")
    return predict_masks(mirrored, roles)[:, before : before + len(power)]


class _Follower:
    def __init__(self) -> None:
        self._bands, self._vq_masks, self._vq = _RecentFrames(), _RecentFrames(), VqFollower("linear")
        self._blocks, self._guide = itertools.count(), GUIDES[0]

    def __call__(self, block: ModelInput) -> Estimate:
        band, trust = self._bands.extended(block, block.band[:, :BINS]), None
        newest = np.s_[..., -block.spectrum.shape[1] :, :]
        if all(source.bundled for source in block.sources):
            masks = _masks_up_to_now(band**2, roles_of(block.sources))
        else:
            vq = self._vq_masks.extended(block, vq_mask(block, self._vq))
            guides = [self._guide] if next(self._blocks) % _GUIDES_COMPARED_EVERY else GUIDES
            masks, trust, self._guide = guide(vq, band, block.sources, guides, _LENIENCY)
        masks = widened(masks[newest], band[newest] ** 2, block)
        return with_phase(block, masks, None if trust is None else trust[newest])


def _check_sources(sources: Sequence[Source]) -> str | None:
    if all(source.bundled for source in sources) and len(allowed_orders(roles_of(sources))) > 1:
        return (
            "Strangers of one sex keep their stems only if the whole recording is known. Train their voices."
        )
    return None


LIVE = Live(past=0.048, step=0.144, lookahead=0.048, follower=_Follower, check_sources=_check_sources)
