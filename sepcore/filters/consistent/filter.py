"""Consistent Wiener filtering (Le Roux & Vincent 2013).

Overlapping frames make most arrays of complex numbers the STFT of no signal. This filter moves an estimate
S⁰ towards the STFTs of signals, at the cost Σ |S − S⁰|²/v, and keeps the sources' sum.
"""

from dataclasses import dataclass, replace

import numpy as np

from sepcore.filters.anisotropic.automatic_kappa import MOST_KAPPA, come_from_a_mask
from sepcore.filters.anisotropic.strips import unit_scale
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.consistent.gradients import solve
from sepcore.filters.consistent.reflections import reflect
from sepcore.filters.masks import wiener
from sepcore.settings import Presets, Settings


@dataclass(frozen=True, kw_only=True)
class ConsistentRecipe:
    """How far consistency is pursued. Pursued hard, it also enforces whatever the powers have wrong.

    Attributes:
        steps: Of `reflect`; None asks for the paper's conjugate gradients.
        doubt: The share of a bin's power that any source might have after all.
        reach: The share of the whole correction that is made.
        magnitude_trust: See `reflect`. It applies after a filter that models phase, in full from κ = 5.
    """

    steps: int | None
    doubt: float = 0.0
    reach: float = 1.0
    magnitude_trust: float = 0.0


PRESETS = Presets(
    default=ConsistentRecipe(steps=10),
    true_powers=ConsistentRecipe(steps=10, magnitude_trust=0.6),
    published=ConsistentRecipe(steps=None),
    departures="The consistent filter takes one source at a time, with a weight that depends on the level.",
)
FOR_ROUGH_POWERS = ConsistentRecipe(steps=4, doubt=0.1, reach=0.3)


def make_consistent(channel: FilterInput, filtered: Filtered, settings: Settings) -> Filtered:
    """Pull any filter's result towards the STFTs of real signals, hardest where the powers are true."""
    _, magnitudes, scale = unit_scale(channel)
    if scale <= 1e-30 or len(magnitudes) == 1:
        return filtered
    start, recipe = filtered.spectra, PRESETS.pick(settings, channel.true_powers)
    if recipe.steps and not channel.true_powers and (channel.general or come_from_a_mask(channel)):
        recipe = FOR_ROUGH_POWERS
    if recipe.steps is None:
        weight = 10.0 if channel.true_powers else 3.0
        return replace(filtered, spectra=solve(start, magnitudes**2, channel.transform, weight, scale=scale))

    if recipe.doubt:
        powers = np.square(magnitudes, out=magnitudes)
        powers += np.float32(recipe.doubt) * powers.sum(axis=0)
        magnitudes = np.sqrt(powers, out=powers)
    kappa = 0.0 if filtered.details is None else filtered.details.kappa
    trust = recipe.magnitude_trust * min(kappa / MOST_KAPPA, 1)
    spectra = reflect(start, magnitudes, channel.transform, recipe.steps, magnitude_trust=trust, scale=scale)
    if recipe.reach < 1:
        spectra -= start
        spectra *= np.float32(recipe.reach)
        spectra += start
    return replace(filtered, spectra=spectra)


def _peel(channel: FilterInput) -> np.ndarray:
    """The published form: each source in turn against all that follow, with δ = 4 for a window over √N."""
    rest, magnitudes, scale = unit_scale(channel)
    powers = magnitudes**2
    # The penalty is on the peeled source alone. The rest is as inconsistent, so each bears half.
    weight = min(4 * scale**2 / channel.transform.n_fft / 2, 1e12)
    spectra = []
    for source in range(len(powers) - 1):
        pair = np.stack([powers[source], powers[source + 1 :].sum(axis=0)])
        peeled, rest = solve(wiener(rest, pair), pair, channel.transform, weight)
        spectra.append(peeled)
    return np.stack([*spectra, rest]) * np.float32(scale)


def consistent_wiener(channel: FilterInput, settings: Settings) -> Filtered:
    if PRESETS.pick(settings).steps is None:
        return Filtered(_peel(channel))
    return make_consistent(channel, Filtered(wiener(channel.mixture, channel.powers)), settings)


CONSISTENT = Filter(
    name="consistent",
    title="Consistent Wiener",
    summary="The Wiener estimate, pulled towards spectra that a real signal could have.",
    apply=consistent_wiener,
    uses_phase=True,
    presets=PRESETS,
)
