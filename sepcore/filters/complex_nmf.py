"""Complex ISNMF (Magron & Virtanen 2019): anisotropic EM whose powers stay a product H·W."""

from dataclasses import dataclass, replace

import numpy as np

from sepcore._numerics.factorisation import (
    MIN_FACTOR,
    Factors,
    NmfFit,
    cluster_spectra,
    fit_factors,
    fit_sources,
    normalise_mean,
    normalise_rows,
)
from sepcore.filters.anisotropic.bin_groups import (
    MIN_MAGNITUDE,
    BinGroups,
    from_groups,
    group_bins,
    to_groups,
)
from sepcore.filters.anisotropic.em import EmFit
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.phase_model import PhaseRecipe, moments
from sepcore.settings import Presets, Settings, options_named
from sepcore.stft import power

ATOMS = 50
_FLOOR = 1e-6
# The atoms of a general source fit the other sources too, so a full refit would undo the model's work.
_GENERAL_STEP_SIZE = 0.04  # the exponent on each multiplicative update


@dataclass(frozen=True, kw_only=True)
class ComplexNmfRecipe(PhaseRecipe):
    """The parameters of the filter `complex-nmf`.

    Attributes:
        refit_mixture: Whether the model's powers serve only to learn the dictionaries, which an ordinary
            Itakura-Saito NMF then fits to the mixture.
        monotone_update: Whether the activations follow the rule that never lowers the objective.
    """

    refit_mixture: bool = False
    monotone_update: bool = True


PRESETS = Presets(
    default=ComplexNmfRecipe(kappa=0.25, tau=1.0, iterations=10),
    true_powers=ComplexNmfRecipe(kappa=5.0, tau=0.5, iterations=30),
    published=ComplexNmfRecipe(
        kappa=0.5,
        tau=1.0,
        iterations=100,
        frequency_estimator="power",
        margin=1,
        refit_mixture=True,
        monotone_update=False,
    ),
    departures="Complex NMF keeps only dictionaries from the model, and fits them to the mixture afresh.",
)


def _extend_bandwidth(factors: Factors, bins: int) -> Factors:
    """Continue each atom above the trained band at the mean of its top third."""
    atoms = factors.dictionary
    top = atoms[:, 2 * atoms.shape[1] // 3 :].mean(axis=1, keepdims=True)
    return Factors(factors.activations, np.hstack([atoms, top.repeat(bins - atoms.shape[1], axis=1)]))


def _factorise(source_power: np.ndarray, *, learn: bool) -> Factors:
    """Factorise one source's power (frames, bins), with clustered atoms that NMF may then `learn` further."""
    scaled = normalise_mean(source_power)[0]
    atoms = cluster_spectra(scaled, ATOMS)
    return fit_factors(scaled, atoms, iterations=30 if learn else 5, floor=_FLOOR, learn=learn)


def _initialise(channel: FilterInput, recipe: ComplexNmfRecipe) -> tuple[list[Factors], BinGroups]:
    """Find each source's initial factors, and lay out the channel at the powers from which EM starts."""
    if isinstance(channel.details, NmfFit):
        factors = [_extend_bandwidth(each, channel.transform.bins) for each in channel.details.factors]
    else:
        factors = [_factorise(each, learn=recipe.refit_mixture) for each in channel.powers]
        if recipe.refit_mixture:
            mixture_power, mean = normalise_mean(power(channel.mixture))
            dictionaries = [normalise_rows(each.dictionary) for each in factors]
            factors = fit_sources(mixture_power, dictionaries, iterations=50, floor=_FLOOR)
            channel = replace(channel, powers=np.stack([each.power for each in factors]) * np.float32(mean))
    return factors, group_bins(channel, recipe.frequency_estimator)


def complex_nmf(channel: FilterInput, settings: Settings) -> Filtered:
    """Refit the activations H and the phases together; the dictionaries W stay fixed.

    The powers are v = G·(H·W), with a fixed G that makes them start at the model's own. G is 1 for plain
    NMF powers, and otherwise keeps what the factors cannot say: panning, edits and fine detail.
    """
    recipe = PRESETS.pick(settings, channel.true_powers)
    key = f"factors, {recipe.refit_mixture}, {recipe.frequency_estimator}"
    if key not in channel.cache:
        channel.cache[key] = _initialise(channel, recipe)
    factors, groups = channel.cache[key]
    fit = EmFit(recipe, groups, moments(recipe.kappa))

    activations = [each.activations.copy() for each in factors]
    products = np.stack([each.power for each in factors])
    gains = groups.magnitudes / np.sqrt(to_groups(products))  # √G
    step_size = _GENERAL_STEP_SIZE if channel.general and not recipe.refit_mixture else 1.0
    objective: list[float] = []
    for _ in range(recipe.iterations):
        # The negative and the positive part of the cost's gradient, each times v.
        p, q = fit.power_statistics()
        if recipe.monotone_update or settings.monotone:
            parts = p + np.maximum(q, 0) / 2, 1 - np.minimum(q, 0) / 2
        else:  # the published rule, which can lower the objective
            parts = p, 1 - np.minimum(q, 0)
        negative, positive = (from_groups(part, groups.bins) for part in parts)
        for j, h in enumerate(activations):
            w, hw = factors[j].dictionary, products[j]
            h *= (((negative[j] / hw) @ w.T) / ((positive[j] / hw) @ w.T)) ** (step_size / 2)
            np.clip(h, MIN_FACTOR, 1e15, out=h)
            np.matmul(h, w, out=hw)
        magnitudes = to_groups(np.sqrt(products))
        magnitudes *= gains
        np.clip(magnitudes, MIN_MAGNITUDE, 1e6, out=magnitudes)
        objective.extend(
            fit.fit_phases_and_powers(
                1, monotone=settings.monotone, magnitudes=magnitudes, final_objective=False
            )
        )
    if settings.monotone:
        fit.objective = np.array([*objective, *fit.fit_phases_and_powers(0, monotone=True)])
    return Filtered(fit.posterior_means(), fit)


COMPLEX_NMF = Filter(
    name="complex-nmf",
    title="Complex NMF",
    summary="The anisotropic model, refitting each source's NMF activations along with its phase.",
    apply=complex_nmf,
    uses_phase=True,
    options=options_named("kappa", "tau", "iterations", "monotone"),
    presets=PRESETS,
)
