"""The network's masks as powers for any filter."""

from sepcore.models.base import Estimate, Model, Scene
from sepcore.models.neural.network import BINS
from sepcore.models.neural.roles import objection, roles_of
from sepcore.models.neural.tracking import follow
from sepcore.stft import model_transform


def _estimate(scene: Scene) -> Estimate:
    samples = scene.memory.setdefault("voice samples", {})
    power = scene.band[:, :BINS] ** 2
    masks = follow(power, roles_of(scene.sources), samples)
    # The masks were trained as the continuous filter applies them: as shares of the power.
    return Estimate(scene.widen(masks * power))


NEURAL = Model(
    name="neural",
    title="Neural",
    summary="Small networks that also know strangers, and speech in noise or music.",
    needs="sources",
    estimate=_estimate,
    transform=lambda rate, _: model_transform(rate, window="hann"),
    objection=objection,
)
