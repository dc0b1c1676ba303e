"""Models whose powers are handed to them: the true sources, or another separator's stems."""

from sepcore.models.base import TRANSFORM_OPTIONS, Estimate, Model, ModelInput, chosen_transform
from sepcore.stft import power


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
    transform=chosen_transform,
    options=TRANSFORM_OPTIONS,
)

ESTIMATES = Model(
    name="estimates",
    title="Another tool's stems",
    summary="Takes the powers from another separator's stems, to refine them.",
    needs="estimates",
    estimate=_powers_of_stems,
    transform=chosen_transform,
    options=TRANSFORM_OPTIONS,
)
