"""Consistent Wiener filtering (Le Roux & Vincent 2013).

Overlapping frames make most arrays of complex numbers the STFT of no signal. This filter moves an estimate
S⁰ towards the STFTs of signals, at the cost Σ |S − S⁰|²/v, and keeps the sources' sum.
"""

from dataclasses import dataclass, replace

import numpy as np

from sepcore.filters.anisotropic.automatic_kappa import MAX_KAPPA, has_masked_powers
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.consistent.conjugate_gradients import conjugate_gradients
from sepcore.filters.consistent.douglas_rachford import douglas_rachford
from sepcore.filters.masks import wiener
from sepcore.filters.scaling import normalise
from sepcore.settings import Presets, Settings


@dataclass(frozen=True, kw_only=True)
class ConsistentRecipe:
    """The parameters of the consistent filter. Strict consistency also enforces the powers' errors.

    Attributes:
        steps: The number of Douglas-Rachford steps. None asks for the paper's conjugate gradients.
        power_floor: The fraction of a bin's total power that is added to every source's.
        step_size: The fraction of the whole correction that is applied.
        magnitude_weight: See `douglas_rachford`. It applies after a phase model, and in full from κ = 5.
    """

    steps: int | None
    power_floor: float = 0.0
    step_size: float = 1.0
    magnitude_weight: float = 0.0


PRESETS = Presets(
    default=ConsistentRecipe(steps=10),
    true_powers=ConsistentRecipe(steps=10, magnitude_weight=0.6),
    published=ConsistentRecipe(steps=None),
    departures="The consistent filter takes one source at a time, with a weight that depends on the level.",
)
_FOR_ROUGH_POWERS = ConsistentRecipe(steps=4, power_floor=0.1, step_size=0.3)


def make_consistent(channel: FilterInput, filtered: Filtered, settings: Settings) -> Filtered:
    """Pull any filter's result towards the STFTs of real signals, hardest where the powers are true."""
    _, magnitudes, scale = normalise(channel)
    if scale <= 1e-30 or len(magnitudes) == 1:
        return filtered
    start, recipe = filtered.spectra, PRESETS.pick(settings, channel.true_powers)
    if recipe.steps and not channel.true_powers and (channel.general or has_masked_powers(channel)):
        recipe = _FOR_ROUGH_POWERS
    if recipe.steps is None:
        weight = 10.0 if channel.true_powers else 3.0
        spectra = conjugate_gradients(start, magnitudes**2, channel.transform, weight, scale=scale)
        return replace(filtered, spectra=spectra)

    if recipe.power_floor:
        powers = np.square(magnitudes, out=magnitudes)
        powers += np.float32(recipe.power_floor) * powers.sum(axis=0)
        magnitudes = np.sqrt(powers, out=powers)
    kappa = 0.0 if filtered.details is None else filtered.details.kappa
    weight = recipe.magnitude_weight * min(kappa / MAX_KAPPA, 1)
    spectra = douglas_rachford(
        start, magnitudes, channel.transform, recipe.steps, magnitude_weight=weight, scale=scale
    )
    if recipe.step_size < 1:
        spectra -= start
        spectra *= np.float32(recipe.step_size)
        spectra += start
    return replace(filtered, spectra=spectra)


def _one_against_the_rest(channel: FilterInput) -> np.ndarray:
    """Filter as published: each source in turn against the sum of those after it."""
    rest, magnitudes, scale = normalise(channel)
    powers = magnitudes**2
    # The published δ is 4, for a window divided by √N, and penalises only the source that is extracted.
    # The rest is just as inconsistent, so each bears half.
    weight = min(4 * scale**2 / channel.transform.n_fft / 2, 1e12)
    spectra = []
    for source in range(len(powers) - 1):
        pair = np.stack([powers[source], powers[source + 1 :].sum(axis=0)])
        extracted, rest = conjugate_gradients(wiener(rest, pair), pair, channel.transform, weight)
        spectra.append(extracted)
    return np.stack([*spectra, rest]) * np.float32(scale)


def consistent_wiener(channel: FilterInput, settings: Settings) -> Filtered:
    """Make the Wiener estimate consistent."""
    if PRESETS.pick(settings).steps is None:
        return Filtered(_one_against_the_rest(channel))
    return make_consistent(channel, Filtered(wiener(channel.mixture, channel.powers)), settings)


CONSISTENT = Filter(
    name="consistent",
    title="Consistent Wiener",
    summary="The Wiener estimate, pulled towards spectra that a real signal could have.",
    apply=consistent_wiener,
    uses_phase=True,
    presets=PRESETS,
)
