"""The anisotropic filters, which give each source a favoured phase of its own."""

from dataclasses import dataclass, replace

import numpy as np

from sepcore.filters.anisotropic.automatic_kappa import automatic_kappa
from sepcore.filters.anisotropic.bin_groups import cached_bin_groups
from sepcore.filters.anisotropic.em import EmFit
from sepcore.filters.anisotropic.prior import NEUTRAL_KAPPA, follow_prior
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.masks import wiener
from sepcore.filters.phase_model import PhaseRecipe, moments
from sepcore.settings import Presets, Settings, options_named

# With a free power for each source in each bin, as published, EM soon forgets the model's powers.
POWER_PRIOR_WEIGHT = 4.0
OVER_RELAXATION = 0.35  # at 0.5 the phases would begin to oscillate
FAINT_SHARE = 0.02  # on validation audio this costs under 0.02 dB
_FULL_ACCELERATION_TAU = 0.05


@dataclass(frozen=True, kw_only=True)
class EmRecipe(PhaseRecipe):
    """The parameters of the filter `anisotropic`.

    Attributes:
        auto_phase: Whether κ is lowered to suit the powers.
        power_prior_weight: The number of observations that the model's power counts as in a power step.
        accelerated: Whether EM starts from the one-pass filter's phases, is over-relaxed, and stops early
            at frequencies that hold next to nothing.
        follows_prior: Whether the favoured phases come from the model, and not from EM.
    """

    auto_phase: bool = False
    power_prior_weight: float = 0.0
    accelerated: bool = False
    follows_prior: bool = False


EM_PRESETS = Presets(
    default=EmRecipe(
        kappa=5.0,
        tau=0.5,
        iterations=30,
        auto_phase=True,
        power_prior_weight=POWER_PRIOR_WEIGHT,
        accelerated=True,
    ),
    with_prior=EmRecipe(kappa=NEUTRAL_KAPPA, tau=0.0, iterations=20, follows_prior=True),
    without_prior=("update_powers", "monotone"),
    published=EmRecipe(kappa=5.0, tau=0.5, iterations=150, frequency_estimator="power", margin=1),
    departures="The anisotropic filter runs 150 plain iterations at κ = 5 from the mixture's phase, and "
    "takes frequencies from each frame's strong peaks.",
)


@dataclass(frozen=True, kw_only=True)
class OnePassRecipe(PhaseRecipe):
    """The parameters of the filter `anisotropic-wiener`.

    Attributes:
        mask_first_frame: Whether frame 0, which has no frame to be predicted from, gets the Wiener mask.
            Otherwise it gets the model's magnitudes at the mixture's phase.
    """

    mask_first_frame: bool = True


ONE_PASS_PRESETS = Presets(
    default=OnePassRecipe(kappa=0.2),
    true_powers=OnePassRecipe(kappa=1.6),
    published=OnePassRecipe(kappa=1.6, frequency_estimator="magnitude", mask_first_frame=False),
    departures="The one-pass filter holds κ at 1.6, and takes frequencies from each frame's strong peaks.",
)


def bayesian_anisotropic(channel: FilterInput, settings: Settings) -> Filtered:
    """Follow the model's phases, or fit them by EM under a Markov chain prior (Magron & Virtanen 2018)."""
    recipe = EM_PRESETS.pick(settings, channel.true_powers, channel.expected is not None)
    if recipe.follows_prior:
        return follow_prior(channel, recipe)
    if recipe.auto_phase:
        recipe = replace(recipe, kappa=automatic_kappa(channel))
    fit = EmFit(recipe, cached_bin_groups(channel, recipe.frequency_estimator), moments(recipe.kappa))
    # The one-pass filter assumes steady sinusoids, so the acceleration fades out as τ goes to 0.
    acceleration = 0.0
    if recipe.accelerated and recipe.iterations and recipe.tau:
        acceleration = min(recipe.tau / _FULL_ACCELERATION_TAU, 1)
        fit.unwrap(acceleration)
    if settings.monotone or settings.update_powers:
        objective = fit.fit_phases_and_powers(
            recipe.iterations,
            monotone=settings.monotone,
            update_powers=settings.update_powers,
            power_prior_weight=recipe.power_prior_weight if settings.update_powers else 0,
        )
        fit.objective = objective if settings.monotone else None
    else:
        fit.fit_phases(recipe.iterations, acceleration * OVER_RELAXATION, acceleration * FAINT_SHARE)
    return Filtered(fit.posterior_means(), fit)


def anisotropic_wiener(channel: FilterInput, settings: Settings) -> Filtered:
    """Unwrap each phase from the frame just filtered, in one pass (Magron, Badeau & David 2017)."""
    recipe = ONE_PASS_PRESETS.pick(settings, channel.true_powers)
    groups = cached_bin_groups(channel, recipe.frequency_estimator)
    fit = EmFit(recipe, groups, moments(recipe.kappa, rayleigh=False), causal=True)
    fit.unwrap()
    spectra = fit.posterior_means()
    mixture, powers = channel.mixture[0], channel.powers[:, 0]
    if recipe.mask_first_frame:
        spectra[:, 0] = wiener(mixture[None], powers[:, None])[:, 0]
    else:
        # These do not add up to the mixture; `render` shares out the residual.
        spectra[:, 0] = np.sqrt(powers) * np.sign(mixture)
    return Filtered(spectra, fit)


ANISOTROPIC = Filter(
    name="anisotropic",
    title="Anisotropic",
    summary="Also works out the timing of each source's waves, their phase, which a mask ignores.",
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
