"""Filters that favour, for each source, the phase of a slowly varying sinusoid."""

from dataclasses import dataclass, replace

import numpy as np

from sepcore.filters.anisotropic.automatic_kappa import automatic_kappa
from sepcore.filters.anisotropic.em import PhaseFit
from sepcore.filters.anisotropic.model import PhaseRecipe, moments
from sepcore.filters.anisotropic.prior import FULL_TRUST, follow_prior
from sepcore.filters.anisotropic.strips import strips_of
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.masks import wiener
from sepcore.settings import Presets, Settings, options_named

# With a free power for each source in each bin, as published, EM soon forgets what the model said.
TRUST = 4.0
INERTIA = 0.65  # at 0.5 the phases would begin to oscillate
_HASTY_TAU = 0.05


@dataclass(frozen=True, kw_only=True)
class EmRecipe(PhaseRecipe):
    """Beyond the phase model's values.

    Attributes:
        auto_phase: κ is lowered to suit the powers.
        trust: Ties re-estimated powers to the model's.
        hastened: EM starts from the one-pass filter's phases, and takes longer steps.
        follows_prior: The favoured phases come from the model, and not from EM.
    """

    auto_phase: bool
    trust: float
    hastened: bool = False
    follows_prior: bool = False


EM_PRESETS = Presets(
    default=EmRecipe(kappa=5.0, tau=0.5, iterations=30, auto_phase=True, trust=TRUST, hastened=True),
    with_prior=EmRecipe(
        kappa=FULL_TRUST, tau=0.0, iterations=20, auto_phase=False, trust=0.0, follows_prior=True
    ),
    without_prior=("update_powers", "monotone"),
    published=EmRecipe(
        kappa=5.0, tau=0.5, iterations=150, auto_phase=False, trust=0.0, tracking="power", margin=1
    ),
    departures="The anisotropic filter runs 150 plain iterations at κ = 5 from the mixture's phase, and "
    "takes frequencies from each frame's strong peaks.",
)


@dataclass(frozen=True, kw_only=True)
class OnePassRecipe(PhaseRecipe):
    """The first frame has no frame to predict from: it is masked, or else takes the model's magnitudes."""

    mask_first_frame: bool = True


ONE_PASS_PRESETS = Presets(
    default=OnePassRecipe(kappa=0.2),
    true_powers=OnePassRecipe(kappa=1.6),
    published=OnePassRecipe(kappa=1.6, tracking="magnitude", mask_first_frame=False),
    departures="The one-pass filter holds κ at 1.6, and takes frequencies from each frame's strong peaks.",
)


def bayesian_anisotropic(channel: FilterInput, settings: Settings) -> Filtered:
    """Follow the model's phases, or fit them by EM under a Markov chain prior (Magron & Virtanen 2018)."""
    recipe = EM_PRESETS.pick(settings, channel.true_powers, channel.expected is not None)
    if recipe.follows_prior:
        return follow_prior(channel, recipe)
    if recipe.auto_phase:
        recipe = replace(recipe, kappa=automatic_kappa(channel))
    fit = PhaseFit(strips_of(channel, recipe.tracking), recipe, moments(recipe.kappa))
    # The one-pass filter trusts sinusoids, so it has no say at τ = 0.
    haste = min(recipe.tau / _HASTY_TAU, 1) if recipe.hastened and recipe.iterations else 0
    if haste:
        fit.unwrap(haste)
    if settings.monotone or settings.update_powers:
        objective = fit.fit_all(
            recipe.iterations,
            monotone=settings.monotone,
            free_powers=settings.update_powers,
            trust=recipe.trust if settings.update_powers else 0,
        )
        fit.objective = objective if settings.monotone else None
    else:
        fit.fit_phases(recipe.iterations, inertia=1 - haste * (1 - INERTIA))
    return Filtered(fit.spectra(), fit)


def anisotropic_wiener(channel: FilterInput, settings: Settings) -> Filtered:
    """Unwrap each phase from the frame just filtered, in one pass (Magron, Badeau & David 2017)."""
    recipe = ONE_PASS_PRESETS.pick(settings, channel.true_powers)
    fit = PhaseFit(
        strips_of(channel, recipe.tracking), recipe, moments(recipe.kappa, rayleigh=False), causal=True
    )
    fit.unwrap()
    spectra = fit.spectra()
    mixture, powers = channel.mixture[0], channel.powers[:, 0]
    if not recipe.mask_first_frame:
        # These do not add up to the mixture; `stages.render` shares out the difference.
        spectra[:, 0] = np.sqrt(powers) * np.sign(mixture)
    else:
        spectra[:, 0] = wiener(mixture[None], powers[:, None])[:, 0]
    return Filtered(spectra, fit)


ANISOTROPIC = Filter(
    name="anisotropic",
    title="Anisotropic",
    summary="Gives each source a phase of its own: the model's, or one fitted to follow steady sinusoids.",
    apply=bayesian_anisotropic,
    uses_phase=True,
    options=options_named("kappa", "tau", "iterations", "auto_phase", "update_powers", "monotone"),
    presets=EM_PRESETS,
)

ANISOTROPIC_WIENER = Filter(
    name="anisotropic-wiener",
    title="Anisotropic Wiener",
    summary="One pass: each source's phase is predicted from its previous frame.",
    apply=anisotropic_wiener,
    uses_phase=True,
    options=options_named("kappa"),
    presets=ONE_PASS_PRESETS,
)
