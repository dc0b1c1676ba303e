"""The anisotropic filter where the model gives a phase."""

from dataclasses import replace

import numpy as np
import pytest

from sepcore import load_example, reference, separate
from sepcore.filters import FilterInput
from sepcore.filters.anisotropic.inspect import explain_bin
from sepcore.models import get_model
from sepcore.models.base import Estimate
from sepcore.pipeline import plan
from sepcore.pipeline.stages import Analysis
from sepcore.settings import Settings
from sepcore.stft import power
from tests.filters.test_anisotropic import TRANSFORM, chirps, distance, doubles, run


def with_prior(sources=3):
    """As a network gives it: expected values that add up, and powers that include their error."""
    truth, channel = chirps(sources)
    expected = 0.8 * truth + 0.2 * channel.mixture / sources
    return replace(channel, powers=power(expected) + power(truth - expected), expected=expected)


@pytest.mark.parametrize(("kappa", "tau"), [(1, 0), (5, 0.5), (12, 0), (12, 4)])
def test_the_kernels_equal_the_equations(kappa, tau):
    channel = with_prior()
    found = run(channel, kappa=kappa, tau=tau, iterations=6).spectra
    x, v = doubles(channel)
    turns, expected = reference.phase_turns(v, TRANSFORM, "mid-step"), channel.expected.astype(complex)
    assert distance(found, reference.anisotropic_with_prior(x, v, expected, turns, kappa, tau, 6)) < 1e-4


def test_the_defaults_give_the_expected_values_and_zero_kappa_the_mask():
    channel = with_prior()
    assert run(channel).spectra is channel.expected
    assert distance(run(channel, kappa=4.9999).spectra, channel.expected) < 1e-6
    assert distance(run(channel, kappa=0, tau=3).spectra, run(channel, "continuous").spectra) < 1e-7


@pytest.mark.parametrize(("option", "values"), [("kappa", (0, 0.1, 1, 3, 5, 20)), ("tau", (0, 0.05, 1, 10))])
def test_each_slider_leaves_its_start_smoothly_and_keeps_going(option, values):
    channel = with_prior()
    start, *others = (run(channel, **{option: value}).spectra for value in values)
    moves = [distance(each, start) for each in others]
    assert moves == sorted(moves)
    assert moves[0] < 0.03 and moves[-1] > 0.1


@pytest.mark.parametrize("option", ["published", "monotone", "update_powers"])
def test_the_papers_own_options_ignore_the_prior(option):
    channel = with_prior()
    found, plain = (
        run(each, iterations=3, **{option: True}) for each in (channel, replace(channel, expected=None))
    )
    np.testing.assert_array_equal(found.spectra, plain.spectra)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"kappa": 100, "tau": 100}, {"kappa": 0.1, "consistent": True}])
def test_any_prior_gives_finite_sources_that_add_up(settings):
    channel = with_prior()
    x, v, e = channel.mixture, channel.powers, channel.expected
    small, large = np.float32(1e-12), np.float32(1e9)
    cases = [(0 * x, v, e), (x, 0 * v, 0 * e), (x, 0 * v, e), (x, v, 0 * e), (x, power(e), e), (x, v, 9 * e)]
    for mixture, powers, expected in [*cases, *((x * k, v * k * k, e * k) for k in (small, large))]:
        spectra = run(FilterInput(mixture, powers, TRANSFORM, expected=expected), **settings).spectra
        assert abs(spectra.sum(axis=0) - mixture).max() <= 1e-4 * abs(mixture).max()


def test_a_pause_stays_silent_though_the_expected_values_cancel_in_it():
    channel = with_prior(2)
    channel.mixture[8:12] = 0
    channel.expected[1, 8:12] = -channel.expected[0, 8:12]
    assert not run(channel).spectra[:, 8:12].any()


def analysis_of(spectrum, estimate):
    return Analysis(
        np.zeros((len(spectrum), 400)), 16000, get_model("neural"), TRANSFORM, spectrum, estimate, False
    )


def test_one_prior_serves_channels_of_any_level_and_phase():
    channel = with_prior()
    pans = np.complex64([0.6j, -0.8]) * np.float32(2**0.5)
    stereo = analysis_of(
        pans[:, None, None] * channel.mixture, Estimate(channel.powers, expected=channel.expected)
    )
    for pan, each in zip(pans, stereo.channels, strict=True):
        assert distance(run(each).spectra, pan * channel.expected) < 1e-5


def test_new_powers_overrule_the_prior_only_where_they_differ():
    channel = with_prior()
    painted = channel.powers.copy()
    painted[:, 5:9] = painted[:, 5:9].sum(axis=0) * np.float32([1e-6, 1, 1e-6])[:, None, None]
    analysis = analysis_of(channel.mixture[None], Estimate(channel.powers, expected=channel.expected))
    spectra = run(analysis.with_powers(painted).channels[0]).spectra
    assert distance(spectra[1, 5:9], channel.mixture[5:9]) < 0.01
    assert distance(spectra[:, 9:], channel.expected[:, 9:]) < 1e-6


def test_the_default_filter_uses_a_phase_where_the_model_gives_one():
    def chosen(model, kind, **settings):
        return plan(Settings(model=model, **settings), **{kind: ["a", "b"]}).filter.name

    values = plan(Settings(), estimates=["a", "b"]).values(16000)
    assert (values["kappa"], values["tau"], values["auto_phase"]) == (5, 0, False)
    assert chosen("estimates", "estimates") == "anisotropic"
    assert chosen("estimates", "estimates", filter="binary") == "binary"
    assert chosen("estimates", "estimates", published=True) == chosen("oracle", "references") == "continuous"


def test_a_default_result_has_the_models_phases():
    mixed, rate = load_example("woman-man")
    result = separate(mixed.mixture[0, 8000:16000], rate, ["allison", "nsh"])
    spectra = result.transform.forward(result.stems)
    assert result.phases.shape == spectra.shape
    assert np.average(np.cos(result.phases - np.angle(spectra)), weights=power(spectra)) > 0.98
    assert np.cos(result.phases[0] - result.phases[1]).min() < 0  # a mask gives both the mixture's phase


@pytest.mark.parametrize("tau", [0, 2])
def test_the_favoured_phases_are_those_of_the_prior_means(tau):
    channel = with_prior()
    channel.expected[0, 3] = 0
    fit = run(channel, tau=tau).details
    np.testing.assert_allclose(abs(fit.phasors), 1, rtol=1e-5)
    np.testing.assert_allclose(fit.phasors[:, 7, 12], np.sign(fit.prior(7, 12).means), atol=1e-5)
    assert (distance(fit.phasors[1:], np.sign(channel.expected[1:])) < 1e-5) == (tau == 0)


@pytest.mark.parametrize("kappa", [2, 9])
def test_an_explained_bin_holds_the_prior_that_gives_its_estimates(kappa):
    channel = with_prior()
    found = explain_bin(channel, run(channel, kappa=kappa, tau=1), 7, 12)
    means, spreads, estimates, expected, confidences = (
        np.array([getattr(source, name) for source in found.sources])
        for name in ("mean", "along", "estimate", "expected", "confidence")
    )
    shares = spreads**2 / (spreads**2).sum()
    np.testing.assert_allclose(estimates, means + shares * (found.mixture - means.sum()), rtol=1e-3)
    np.testing.assert_allclose(expected, channel.expected[:, 7, 12])
    np.testing.assert_allclose(confidences, abs(expected) / np.sqrt(channel.powers[:, 7, 12]), rtol=1e-5)
    assert found.follows_prior
