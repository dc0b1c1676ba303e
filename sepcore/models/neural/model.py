"""The networks' masks as powers and phases for any filter."""

import numpy as np

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.neural.guided import guided_masks
from sepcore.models.neural.network import BINS
from sepcore.models.neural.phase import with_phase
from sepcore.models.neural.roles import objection, roles_of
from sepcore.models.neural.tracking import follow
from sepcore.stft import model_transform


def _estimate(block: ModelInput) -> Estimate:
    if not all(source.bundled for source in block.sources):
        return estimate_from(block, *guided_masks(block))
    samples = block.memory.setdefault("voice samples", {})
    return estimate_from(block, follow(block.band[:, :BINS] ** 2, roles_of(block.sources), samples))


def estimate_from(block: ModelInput, masks: np.ndarray, trust: np.ndarray | None = None) -> Estimate:
    """From each source's share of the bins up to 8 kHz. `trust` is as for `with_phase`."""
    known = masks.shape[-1]
    top = np.vecdot(masks[..., 2 * known // 3 :], block.band[:, 2 * known // 3 : known] ** 2) + np.float32(
        1e-30
    )
    shares = np.empty((len(masks), *block.magnitude.shape), np.float32)
    # Above the band, the mixture is shared as its top third is.
    shares[..., :known], shares[..., known:] = masks.clip(0, 1), (top / top.sum(axis=0))[..., None]
    return with_phase(block, shares, trust)


NEURAL = Model(
    name="neural",
    title="Neural",
    summary="Small networks for strangers, speech in noise or music, and two trained voices.",
    needs="sources",
    gives_phase=True,
    estimate=_estimate,
    transform=lambda rate, _: model_transform(rate, window="hann"),
    objection=objection,
)
