"""Models whose powers are handed to them: the true sources, or another separator's stems."""

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.stft import phase_transform, power


def _powers_of_stems(block: ModelInput) -> Estimate:
    assert block.stems is not None
    powers = power(block.stems)
    return Estimate(powers[:, 0] if powers.shape[1] == 1 else powers)


ORACLE = Model(
    name="oracle",
    title="True powers",
    summary="Reads the true sources: a ceiling, not a method.",
    needs="references",
    estimate=_powers_of_stems,
    transform=lambda rate, _: phase_transform(rate),
)

ESTIMATES = Model(
    name="estimates",
    title="Another tool's stems",
    summary="Takes the powers from another separator's stems, to refine them.",
    needs="estimates",
    estimate=_powers_of_stems,
    transform=lambda rate, _: phase_transform(rate),
)
