"""What every filter promises, and the consistent filter."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from sepcore.filters import FILTERS, FilterInput, apply_filter
from sepcore.filters.consistent.conjugate_gradients import conjugate_gradients
from sepcore.filters.consistent.projection import inconsistency
from sepcore.filters.masks import continuous_mask, wiener
from sepcore.pipeline.stages import corrupt
from sepcore.reference import consistent as reference
from sepcore.settings import Settings
from sepcore.stft import Transform
from tests.filters.test_anisotropic import TRANSFORM, chirps, distance, doubles, run

EVERY_FORM = [
    *(Settings(filter=name, published=published) for name in FILTERS for published in (False, True)),
    Settings(filter="binary", consistent=True),
    Settings(filter="anisotropic", consistent=True),
    Settings(filter="anisotropic", kappa=100, tau=0),
    Settings(filter="anisotropic", kappa=100, tau=100, monotone=True, update_powers=True),
    Settings(filter="anisotropic", kappa=0, tau=0, update_powers=True),
    Settings(filter="anisotropic", update_powers=True, published=True),
    Settings(filter="anisotropic-wiener", kappa=100),
    Settings(filter="complex-nmf", kappa=100, published=True),
]


def awkward_channels():
    _, channel = chirps()
    x, v = channel.mixture, channel.powers
    gap = np.ones((len(x), 1), np.float32)
    gap[5:15] = 0
    yield "silence", 0 * x, 0 * v
    yield "a silent mixture of loud sources", 0 * x, v
    yield "no power at all", x, 0 * v
    yield "a silent source", x, v * np.float32([1, 0, 1])[:, None, None]
    yield "a pause", x * gap, v * gap
    yield "a gap in the powers", x, v * gap
    yield "very quiet", x * np.float32(1e-12), v * np.float32(1e-24)
    yield "very loud", x * np.float32(1e9), v * np.float32(1e18)
    yield "wild powers", x, corrupt(v, 40)
    for sources, samples in ((1, 400), (8, 400), (2, 1)):
        _, other = chirps(sources, samples)
        yield f"{sources} sources, {samples} samples", other.mixture, other.powers


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", EVERY_FORM, ids=lambda settings: settings.filter)
def test_sources_are_finite_and_add_up_to_any_mixture(settings):
    for case, mixture, powers in awkward_channels():
        channel = FilterInput(mixture.copy(), powers.copy(), TRANSFORM)
        spectra = apply_filter(channel, settings).spectra
        assert (spectra.dtype, spectra.shape) == (np.complex64, powers.shape), case
        assert np.isfinite(spectra).all(), case
        assert np.array_equal(channel.mixture, mixture) and np.array_equal(channel.powers, powers), case
        # As published, the one-pass filter's first frame does not add up.
        first = int(settings.filter == "anisotropic-wiener" and settings.published)
        scale = max(abs(mixture).max(), abs(spectra).max())
        assert abs(spectra.sum(axis=0) - mixture)[first:].max() <= 2e-3 * scale, case
        assert mixture.any() or not spectra[:, first:].any(), case


@pytest.mark.parametrize("name", FILTERS)
def test_a_pause_stays_silent_though_the_model_puts_power_in_it(name):
    _, channel = chirps()
    channel.mixture[8:20] = 0
    assert abs(run(channel, name, kappa=5).spectra[:, 8:20]).max() < 1e-4 * abs(channel.mixture).max()


@pytest.mark.parametrize("name", FILTERS)
def test_the_level_does_not_change_the_result(name):
    _, channel = chirps()
    quiet = FilterInput(channel.mixture / 2**20, channel.powers / 2**40, TRANSFORM, true_powers=True)
    assert distance(run(quiet, name).spectra * 2**20, run(channel, name).spectra) < 1e-3


def test_callers_can_share_a_channel():
    _, channel = chirps(samples=2000)
    forms = [replace(settings, iterations=5) for settings in EVERY_FORM]
    alone = [apply_filter(replace(channel), settings).spectra for settings in forms]
    with ThreadPoolExecutor(6) as pool:
        together = pool.map(lambda settings: apply_filter(channel, settings).spectra, forms * 3)
        for found, expected in zip(together, alone * 3, strict=True):
            np.testing.assert_array_equal(found, expected)


def test_phase_filters_beat_wiener_on_true_powers():
    truth, channel = chirps(samples=4000)
    names = "continuous", "anisotropic-wiener", "anisotropic", "consistent"
    plain, one_pass, bayesian, consistent = (distance(run(channel, name).spectra, truth) for name in names)
    assert max(one_pass, bayesian, consistent) < plain
    assert distance(run(channel, update_powers=True).spectra, truth) < plain
    assert distance(run(channel, consistent=True).spectra, truth) < min(bayesian, consistent)


def test_the_wiener_kernel_equals_the_mask():
    for case, mixture, powers in awkward_channels():
        expected = continuous_mask(powers) * mixture
        assert abs(wiener(mixture, powers) - expected).max() <= 1e-6 * abs(mixture).max(), case


@pytest.mark.parametrize("transform", [Transform(4096, 1024), Transform(4096, 2048, "hamming")])
def test_inconsistency_in_pieces_equals_the_whole_projection(transform):
    spectra = np.random.default_rng(0).standard_normal((1, 150, 2 * 2049), np.float32).view(np.complex64)
    assert distance(inconsistency(spectra, transform), reference.inconsistency(spectra, transform)) < 1e-5


@pytest.mark.parametrize("sources", [2, 3])
def test_conjugate_gradients_reach_the_constrained_optimum(sources):
    _, channel = chirps(sources)
    start, v = wiener(channel.mixture, channel.powers), doubles(channel)[1]

    def imbalance(spectra):
        # At the optimum the cost's slope is the same for every source.
        slope = (spectra - start) / v + 0.5 * reference.inconsistency(spectra.astype(complex), TRANSFORM)
        return np.linalg.norm(slope - slope.mean(axis=0))

    found = conjugate_gradients(start, channel.powers, TRANSFORM, 0.5, steps=200, tolerance=0)
    assert imbalance(found) < 1e-3 * imbalance(start)


@pytest.mark.parametrize(("sources", "kappa", "weight"), [(2, 0, 0), (3, 0, 0), (3, 2.5, 0.3), (2, 9, 0.6)])
def test_douglas_rachford_equals_its_equations(sources, kappa, weight):
    _, channel = chirps(sources)
    start = run(channel, kappa=kappa).spectra.astype(complex)
    expected = reference.douglas_rachford(start, doubles(channel)[1], TRANSFORM, magnitude_weight=weight)
    assert distance(run(channel, kappa=kappa, consistent=True).spectra, expected) < 1e-4
    assert distance(start, expected) > 0.05


def test_ten_douglas_rachford_steps_come_nearer_the_truth_than_thirty_gradient_steps():
    truth, channel = chirps(samples=4000)
    slow = run(channel, "continuous", consistent=True, published=True).spectra
    assert distance(run(channel, "consistent").spectra, truth) < distance(slow, truth)


@pytest.mark.parametrize("name", ["consistent", "complex-nmf"])
def test_filters_hold_back_on_powers_from_general_sources(name):
    channel = replace(chirps()[1], true_powers=False)
    mask = run(channel, "continuous").spectra
    full, held = (
        distance(run(replace(channel, general=flag), name, kappa=0).spectra, mask) for flag in (False, True)
    )
    assert 0 < held < full / 2


def test_the_consistent_filter_spares_a_source_that_a_mask_has_cut_holes_in():
    truth, channel = chirps(2, samples=4000)
    share = continuous_mask(channel.powers)[0] * (
        np.random.default_rng(0).random(channel.mixture.shape) < 0.5
    )
    holed = FilterInput(channel.mixture, np.stack([share, 1 - share]) * abs(channel.mixture) ** 2, TRANSFORM)
    plain, found = (
        distance(TRANSFORM.inverse(run(holed, name).spectra, 4000), TRANSFORM.inverse(truth, 4000))
        for name in ("continuous", "consistent")
    )
    assert found < 1.01 * plain


def test_consistency_of_zero_weight_changes_nothing():
    _, channel = chirps()
    start = wiener(channel.mixture, channel.powers)
    np.testing.assert_array_equal(conjugate_gradients(start, channel.powers, TRANSFORM, 0), start)


def test_the_consistent_filter_is_wiener_chained_with_consistency_and_runs_once():
    _, channel = chirps()
    expected = run(channel, "continuous", consistent=True).spectra
    np.testing.assert_array_equal(run(channel, "consistent", consistent=True).spectra, expected)
