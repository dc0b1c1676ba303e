"""Models whose powers are handed to them: the true sources, or another separator's stems."""

import numpy as np

from sepcore.models.base import TRANSFORM_OPTIONS, Estimate, Model, ModelInput, chosen_transform
from sepcore.models.repair import repair_stems
from sepcore.stft import power


def _powers_of_stems(block: ModelInput) -> Estimate:
    assert block.stems is not None
    powers = power(block.stems)
    return Estimate(powers[:, 0] if powers.shape[1] == 1 else powers)


def _given_stems_as_prior(block: ModelInput) -> Estimate:
    assert block.stems is not None
    return stems_as_prior(block.spectrum, block.stems)


def stems_as_prior(spectrum: np.ndarray, stems: np.ndarray) -> Estimate:
    """Take stems that need not add up as the sources' powers and expected values.

    Args:
        spectrum: The mixture's STFT, (channels, frames, bins).
        stems: The stems' STFTs, (sources, channels or 1, frames, bins).
    """
    if stems.shape[1] != len(spectrum):
        stems = stems.repeat(len(spectrum), axis=1)
    # Laid out channel by channel, as the filter reads them.
    expected = np.stack(list(map(repair_stems, spectrum, stems.swapaxes(0, 1)))).swapaxes(0, 1)
    if len(spectrum) == 1:
        stems, expected = stems[:, 0], expected[:, 0]
    return Estimate(power(stems), expected=expected)


ORACLE = Model(
    name="oracle",
    title="True powers",
    summary="Reads the true sources, to show the best that a model could do: a ceiling, not a method.",
    needs="references",
    estimate=_powers_of_stems,
    transform=chosen_transform,
    options=TRANSFORM_OPTIONS,
)

ESTIMATES = Model(
    name="estimates",
    title="Another tool's stems",
    summary="Takes the powers and phases of another separator's stems, to refine them.",
    needs="estimates",
    gives_phase=True,
    external=True,
    estimate=_given_stems_as_prior,
    transform=chosen_transform,
    options=TRANSFORM_OPTIONS,
)
