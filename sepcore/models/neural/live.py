"""The networks on a stream. The mask network reads the last seconds; the phase network only the block."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sepcore.models.base import Estimate, Live, ModelInput
from sepcore.models.neural.guided import Guide, Network
from sepcore.models.neural.phase import widened, with_phase
from sepcore.models.neural.roles import allowed_orders, roles_of
from sepcore.models.vq.live import VqFollower
from sepcore.networks.speech import BINS, predict_masks
from sepcore.sources.source import Source

_CONTEXT_FRAMES, _MIRRORED_FRAMES = 160, 24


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


def _up_to_now(network: Network, power: np.ndarray, frames: int) -> np.ndarray:
    """Return a network's answer for the last frames.

    It errs where sound ends abruptly, so a mirror image stands in for what it has not heard.
    """
    before = max(0, _CONTEXT_FRAMES - len(power))
    # The block's end leaves the last frame nearly empty, so the mirror stands in for that too.
    mirrored = np.pad(power[:-1], ((before, 1 + _MIRRORED_FRAMES), (0, 0)), "reflect")
    return network(mirrored)[:, -frames - _MIRRORED_FRAMES : -_MIRRORED_FRAMES]


class _Follower:
    def __init__(self) -> None:
        self._bands = _RecentFrames()
        self._guide: Guide | None = None

    def __call__(self, block: ModelInput) -> Estimate:
        power, frames = self._bands.extended(block, block.band[:, :BINS]) ** 2, block.spectrum.shape[1]
        if not all(source.bundled for source in block.sources):
            self._guide = self._guide or Guide(block.sources, VqFollower("linear"))
            return self._guide.estimate(block, partial(_up_to_now, power=power, frames=frames))
        masks = _up_to_now(partial(predict_masks, roles=roles_of(block.sources)), power, frames)
        return with_phase(block, widened(masks, power[-frames:], block))


def _check_sources(sources: Sequence[Source]) -> str | None:
    if all(source.bundled for source in sources) and len(allowed_orders(roles_of(sources))) > 1:
        return (
            "Strangers of one sex keep their stems only if the whole recording is known. Train their voices."
        )
    return None


LIVE = Live(past=0.048, step=0.144, lookahead=0.048, follower=_Follower, check_sources=_check_sources)
