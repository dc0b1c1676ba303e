"""Filters that favour, for each source, the phase of a slowly varying sinusoid."""

import numpy as np

from sepcore.filters.anisotropic.automatic_kappa import automatic_kappa
from sepcore.filters.anisotropic.em import PhaseFit
from sepcore.filters.anisotropic.model import moments, phase_defaults
from sepcore.filters.anisotropic.strips import strips_of
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.masks import wiener
from sepcore.settings import Settings

# With a free power for each source in each bin, as published, EM soon forgets what the model said.
TRUST = 4.0


def bayesian_anisotropic(channel: FilterInput, settings: Settings) -> Filtered:
    """Fit every source's phases by EM, under a Markov chain prior (Magron & Virtanen 2018)."""
    parameters = phase_defaults(settings, channel.true_powers)
    if settings.kappa is None and (settings.auto_phase or not settings.published):
        parameters = parameters._replace(kappa=automatic_kappa(channel))
    strips = strips_of(channel, "power" if settings.published else "mid-step")
    fit = PhaseFit(strips, parameters, moments(parameters.kappa), margin=int(settings.published))
    if settings.monotone or settings.update_powers:
        objective = fit.fit_all(
            parameters.iterations,
            monotone=settings.monotone,
            free_powers=settings.update_powers,
            trust=TRUST if settings.update_powers and not settings.published else 0,
        )
        fit.objective = objective if settings.monotone else None
    else:
        fit.fit_phases(parameters.iterations)
    return Filtered(fit.spectra(), fit)


def anisotropic_wiener(channel: FilterInput, settings: Settings) -> Filtered:
    """Unwrap each phase from the frame just filtered, in one pass (Magron, Badeau & David 2017)."""
    parameters = phase_defaults(settings, channel.true_powers)
    strips = strips_of(channel, "magnitude" if settings.published else "mid-step")
    fit = PhaseFit(strips, parameters, moments(parameters.kappa, rayleigh=False))
    fit.unwrap()
    spectra = fit.spectra()
    mixture, powers = channel.mixture[0], channel.powers[:, 0]
    if settings.published:
        # These do not add up to the mixture; `stages.render` shares out the difference.
        spectra[:, 0] = np.sqrt(powers) * np.sign(mixture)
    else:
        spectra[:, 0] = wiener(mixture[None], powers[:, None])[:, 0]
    return Filtered(spectra, fit)


ANISOTROPIC = Filter(
    name="anisotropic",
    title="Anisotropic",
    summary="Gives each source a phase of its own, fitted by EM to follow steady sinusoids.",
    apply=bayesian_anisotropic,
    uses_phase=True,
    options=("kappa", "tau", "iterations", "auto_phase", "update_powers", "monotone"),
)

ANISOTROPIC_WIENER = Filter(
    name="anisotropic-wiener",
    title="Anisotropic Wiener",
    summary="One pass: each source's phase is predicted from its previous frame.",
    apply=anisotropic_wiener,
    uses_phase=True,
    options=("kappa",),
)
