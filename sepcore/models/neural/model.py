"""The network's masks as powers for any filter."""

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.neural.guided import guided_masks
from sepcore.models.neural.network import BINS
from sepcore.models.neural.roles import objection, roles_of
from sepcore.models.neural.tracking import follow
from sepcore.stft import model_transform


def _estimate(block: ModelInput) -> Estimate:
    power = block.band[:, :BINS] ** 2
    if all(source.bundled for source in block.sources):
        masks = follow(power, roles_of(block.sources), block.memory.setdefault("voice samples", {}))
    else:
        masks = guided_masks(block)
    # The masks were trained as the continuous filter applies them: as shares of the power.
    return Estimate(block.widen(masks * power))


NEURAL = Model(
    name="neural",
    title="Neural",
    summary="Small networks for strangers, speech in noise or music, and two trained voices.",
    needs="sources",
    estimate=_estimate,
    transform=lambda rate, _: model_transform(rate, window="hann"),
    objection=objection,
)
