"""Complex ISNMF (Magron & Virtanen, arXiv 1802.03156): anisotropic EM whose powers stay a product H·W."""

from dataclasses import dataclass, replace

import numpy as np

from sepcore._numerics.factorisation import (
    LEAST,
    Factors,
    fit_factors,
    fit_sources,
    typical_spectra,
    unit_mean,
    unit_sums,
)
from sepcore.filters.anisotropic.em import PhaseFit
from sepcore.filters.anisotropic.model import PhaseRecipe, moments
from sepcore.filters.anisotropic.strips import LEAST_AMPLITUDE, Strips, cut, join, make_strips
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.models.nmf import NmfFit
from sepcore.settings import Presets, Settings, options_named
from sepcore.stft import power

ATOMS = 50
_FLOOR = 1e-6
# The atoms of a general source fit the other sources too, so a full refit would undo the model's work.
_GENERAL_PACE = 0.04


@dataclass(frozen=True, kw_only=True)
class ComplexNmfRecipe(PhaseRecipe):
    """Beyond the phase model's values.

    Attributes:
        refit_mixture: The powers only teach the dictionaries, and an ordinary ISNMF of the mixture follows.
        ascending: Update the activations by a rule that never lowers the objective.
    """

    refit_mixture: bool = False
    ascending: bool = True


PRESETS = Presets(
    default=ComplexNmfRecipe(kappa=0.25, tau=1.0, iterations=10),
    true_powers=ComplexNmfRecipe(kappa=5.0, tau=0.5, iterations=30),
    published=ComplexNmfRecipe(
        kappa=0.5, tau=1.0, iterations=100, tracking="power", margin=1, refit_mixture=True, ascending=False
    ),
    departures="Complex NMF keeps only dictionaries from the model, and fits them to the mixture afresh.",
)


def _widen(factors: Factors, bins: int) -> Factors:
    """Continue each atom above the trained band at the mean of its top third."""
    atoms = factors.dictionary
    top = atoms[:, 2 * atoms.shape[1] // 3 :].mean(axis=1, keepdims=True)
    return Factors(factors.activations, np.hstack([atoms, top.repeat(bins - atoms.shape[1], axis=1)]))


def _factorise(source_power: np.ndarray, *, learn: bool) -> Factors:
    scaled = unit_mean(source_power)[0]
    atoms = typical_spectra(scaled, ATOMS)
    return fit_factors(scaled, atoms, iterations=30 if learn else 5, floor=_FLOOR, learn=learn)


def _start(channel: FilterInput, recipe: ComplexNmfRecipe) -> tuple[list[Factors], Strips]:
    """Each source's factors, and the channel at the powers from which EM starts."""
    if isinstance(channel.details, NmfFit):
        factors = [_widen(each, channel.transform.bins) for each in channel.details.factors]
    else:
        factors = [_factorise(each, learn=recipe.refit_mixture) for each in channel.powers]
        if recipe.refit_mixture:
            heard, mean = unit_mean(power(channel.mixture))
            dictionaries = [unit_sums(each.dictionary) for each in factors]
            factors = fit_sources(heard, dictionaries, iterations=50, floor=_FLOOR)
            channel = replace(channel, powers=np.stack([each.power for each in factors]) * np.float32(mean))
    return factors, make_strips(channel, recipe.tracking)


def complex_nmf(channel: FilterInput, settings: Settings) -> Filtered:
    """Refit the activations H and the phases together; the dictionaries W stay fixed.

    The powers are v = G·(H·W), with a fixed G that makes them start at the model's own. G is 1 for plain
    NMF powers, and otherwise keeps what the factors cannot say: panning, edits and fine detail.
    """
    recipe = PRESETS.pick(settings, channel.true_powers)
    key = f"factors, {recipe.refit_mixture}, {recipe.tracking}"
    if key not in channel.cache:
        channel.cache[key] = _start(channel, recipe)
    factors, strips = channel.cache[key]
    fit = PhaseFit(strips, recipe, moments(recipe.kappa))

    activations = [each.activations.copy() for each in factors]
    products = np.stack([each.power for each in factors])
    gains = strips.amplitudes / np.sqrt(cut(products))
    pace = _GENERAL_PACE if channel.general and not recipe.refit_mixture else 1.0
    objective = []
    for _ in range(recipe.iterations):
        p, q = fit.power_statistics()
        # v·U and v·B. The published rule is no ascent on the objective, so `monotone` overrides it.
        if not (recipe.ascending or settings.monotone):
            up, down = p, 1 - np.minimum(q, 0)
        else:
            up, down = p + np.maximum(q, 0) / 2, 1 - np.minimum(q, 0) / 2
        sources = zip(
            activations, factors, products, join(up, strips.bins), join(down, strips.bins), strict=True
        )
        for own, source, product, above, below in sources:
            atoms = source.dictionary
            own *= (((above / product) @ atoms.T) / ((below / product) @ atoms.T)) ** (pace / 2)
            np.clip(own, LEAST, 1e15, out=own)
            np.matmul(own, atoms, out=product)
        amplitudes = cut(np.sqrt(products))
        amplitudes *= gains
        np.clip(amplitudes, LEAST_AMPLITUDE, 1e6, out=amplitudes)
        objective += [*fit.fit_all(1, monotone=settings.monotone, amplitudes=amplitudes, final_score=False)]
    if settings.monotone:
        fit.objective = np.array([*objective, *fit.fit_all(0, monotone=True)])
    return Filtered(fit.spectra(), fit)


COMPLEX_NMF = Filter(
    name="complex-nmf",
    title="Complex NMF",
    summary="The anisotropic model, refitting each source's NMF activations along with its phase.",
    apply=complex_nmf,
    uses_phase=True,
    options=options_named("kappa", "tau", "iterations", "monotone"),
    presets=PRESETS,
)
