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
_TWO_VOICES_FRAMES = 288  # trained voices are told apart anew at each step, which takes longer to hear


class _Context:
    """Runs a network on the stream's last frames, which it joins from overlapping blocks."""

    def __init__(self, frames: int) -> None:
        self._frames, self._stop = frames, 0
        self._whole: np.ndarray | None = None

    def run(self, block: ModelInput, network: Network, inputs: np.ndarray) -> np.ndarray:
        """Return the masks for the block's own `inputs`, (inputs, frames, bins).

        The network errs where sound ends abruptly, so a mirror image stands in for what it has not heard.
        """
        heard = self._extended(block, inputs)
        before = max(0, _CONTEXT_FRAMES - heard.shape[1])
        # The block's end leaves the last frame nearly empty, so the mirror stands in for that too.
        mirrored = np.pad(heard[:, :-1], ((0, 0), (before, 1 + _MIRRORED_FRAMES), (0, 0)), "reflect")
        return network(mirrored)[:, -inputs.shape[1] - _MIRRORED_FRAMES : -_MIRRORED_FRAMES]

    def _extended(self, block: ModelInput, inputs: np.ndarray) -> np.ndarray:
        """Put earlier frames in front, and in place of those that the block's start cuts."""
        whole, cut = block.whole_frames, block.transform.cut_frames
        if self._whole is not None:
            fresh = inputs[:, -cut - (whole.stop - self._stop) :]
            inputs = np.concatenate([self._whole, fresh], axis=1)[:, -max(self._frames, inputs.shape[1]) :]
        self._whole, self._stop = inputs[:, :-cut], whole.stop
        return inputs


class _Follower:
    def __init__(self) -> None:
        self._context = _Context(_CONTEXT_FRAMES)
        self._guide: Guide | None = None

    def __call__(self, block: ModelInput) -> Estimate:
        if all(source.bundled for source in block.sources):
            power, roles = block.band[:, :BINS] ** 2, roles_of(block.sources)
            masks = self._context.run(block, lambda heard: predict_masks(heard[0], roles), power[None])
            return with_phase(block, widened(masks, power, block))
        if not self._guide:
            self._guide = Guide(block.sources, VqFollower("linear"))
            if self._guide.has_two_voices:
                self._context = _Context(_TWO_VOICES_FRAMES)
        return self._guide.estimate(block, partial(self._context.run, block))


def _check_sources(sources: Sequence[Source]) -> str | None:
    if all(source.bundled for source in sources) and len(allowed_orders(roles_of(sources))) > 1:
        return (
            "Strangers of one sex keep their stems only if the whole recording is known. Train their voices."
        )
    return None


LIVE = Live(past=0.048, step=0.144, lookahead=0.048, follower=_Follower, check_sources=_check_sources)
