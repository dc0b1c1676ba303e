"""The anisotropic kernels against the naive equations, and the identities of the model."""

from dataclasses import replace

import numpy as np
import pytest

from sepcore._numerics.factorisation import Factors, NmfFit
from sepcore.errors import SepcoreError
from sepcore.filters import FilterInput, apply_filter
from sepcore.filters.anisotropic.automatic_kappa import automatic_kappa
from sepcore.filters.anisotropic.filters import OVER_RELAXATION, POWER_PRIOR_WEIGHT
from sepcore.filters.anisotropic.inspect import explain_bin
from sepcore.filters.frequencies import peak_frequencies, phase_advances
from sepcore.filters.masks import continuous_mask
from sepcore.filters.phase_model import moments
from sepcore.pipeline.stages import corrupt
from sepcore.reference import anisotropic, em_variants, sinusoids
from sepcore.settings import Settings
from sepcore.stft import Transform, power

TRANSFORM = Transform(64, 16)


def chirps(sources=3, samples=400, seed=0):
    """True spectra, and their mixture with true powers."""
    rng = np.random.default_rng(seed)
    time = np.arange(samples)
    start, slope = rng.uniform(0.2, 2.8, (sources, 4, 1)), rng.normal(0, 2e-5, (sources, 4, 1))
    signals = np.sin(start * time + slope * time**2).sum(axis=1) + rng.normal(0, 0.3, (sources, samples))
    spectra = TRANSFORM.forward(signals.astype(np.float32))
    return spectra, FilterInput(spectra.sum(axis=0), power(spectra), TRANSFORM, true_powers=True)


def run(channel, name="anisotropic", **settings):
    return apply_filter(channel, Settings(filter=name, **settings))


def doubles(channel):
    return channel.mixture.astype(complex), channel.powers.astype(float)


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize(("sources", "samples", "iterations"), [(2, 400, 1), (3, 400, 19), (5, 16, 9)])
def test_em_equals_the_naive_sweeps(published, sources, samples, iterations):
    _, channel = chirps(sources, samples)
    x, v = doubles(channel)
    u = sinusoids.phase_turns(v, TRANSFORM, "power" if published else "mid-step")
    if published:
        spectra, phasors = anisotropic.anisotropic_em(x, v, u, 3, 0.7, iterations)
    else:
        start = em_variants.one_pass_phases(x, v, u, 3)
        spectra, phasors, _ = em_variants.run_em(
            x, v, u, 3, 0.7, iterations, start, over_relaxation=OVER_RELAXATION
        )
    found = run(channel, kappa=3, tau=0.7, iterations=iterations, published=published)
    assert distance(found.spectra, spectra) < 1e-3
    assert np.median(abs(found.details.phasors - phasors)) < 1e-5
    assert found.details.objective is None


@pytest.mark.parametrize(("monotone", "free"), [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("kappa", [1, 12])
def test_em_options_equal_the_naive_steps(monotone, free, kappa, published):
    _, channel = chirps()
    x, v = doubles(channel)
    step = (
        em_variants.free_power_step
        if published
        else em_variants.regularised_power_step(v, POWER_PRIOR_WEIGHT)
    )
    options = {"monotone": monotone, "power_step": step if free else None, "margin": int(published)}
    u = sinusoids.phase_turns(v, TRANSFORM, "power" if published else "mid-step")
    start = None if published else em_variants.one_pass_phases(x, v, u, kappa)
    spectra, _, curve = em_variants.run_em(x, v, u, kappa, 0.5, 6, start, **options)
    found = run(
        channel,
        kappa=kappa,
        tau=0.5,
        iterations=6,
        monotone=monotone,
        update_powers=free,
        published=published,
    )
    assert distance(found.spectra, spectra) < 1e-3
    if monotone and (published or not free):  # the naive objective has no pull to the given powers
        np.testing.assert_allclose(np.diff(found.details.objective), np.diff(curve), rtol=1e-2)


@pytest.mark.parametrize("published", [False, True])
def test_one_pass_filter_equals_the_naive_pass(published):
    _, channel = chirps()
    x, v = doubles(channel)
    u = sinusoids.phase_turns(v, TRANSFORM, "magnitude" if published else "mid-step")
    found = run(channel, "anisotropic-wiener", published=published).spectra
    assert distance(found, anisotropic.anisotropic_wiener(x, v, u, 1.6, published)) < 1e-3


@pytest.mark.parametrize("published", [False, True])
def test_complex_nmf_equals_the_naive_updates(published):
    _, channel = chirps()
    rng = np.random.default_rng(1)
    activations = rng.gamma(1, 2, (3, len(channel.mixture), 4)).astype(np.float32)
    atoms = rng.gamma(1, 2, (3, 4, TRANSFORM.bins)).astype(np.float32)
    channel = replace(
        channel, powers=activations @ atoms, details=NmfFit(tuple(map(Factors, activations, atoms)))
    )
    x, v = doubles(channel)
    u = sinusoids.phase_turns(v, TRANSFORM, "power" if published else "mid-step")
    step = em_variants.nmf_power_step(activations.astype(float), atoms.astype(float), published)
    expected = em_variants.run_em(x, v, u, 2, 1, 6, margin=int(published), power_step=step)[0]
    for _ in range(2):  # the second run reads the cache
        found = run(channel, "complex-nmf", kappa=2, tau=1, iterations=6, published=published)
        assert distance(found.spectra, expected) < 1e-3


@pytest.mark.parametrize(
    ("name", "free"), [("anisotropic", False), ("anisotropic", True), ("complex-nmf", False)]
)
@pytest.mark.parametrize("kappa", [0.5, 5, 50])
def test_the_monotone_step_never_lowers_the_objective(name, free, kappa):
    curve = run(
        chirps()[1], name, kappa=kappa, iterations=60, monotone=True, update_powers=free
    ).details.objective
    assert len(curve) == 61
    assert np.diff(curve).min() > -1e-5 * (curve[-1] - curve[0])


@pytest.mark.parametrize("name", ["anisotropic", "anisotropic-wiener"])
@pytest.mark.parametrize("tau", [0, 3])
def test_zero_kappa_is_wiener(name, tau):
    _, channel = chirps()
    assert distance(run(channel, name, kappa=0, tau=tau).spectra, run(channel, "continuous").spectra) < 1e-6


def test_zero_tau_lets_no_sinusoid_in():
    _, channel = chirps()
    x, v = doubles(channel)
    expected, _ = anisotropic.anisotropic_em(x, v, np.ones_like(v), 5, 0, 2, margin=0)
    assert distance(run(channel, kappa=5, tau=0, iterations=2).spectra, expected) < 1e-3


def test_the_default_iterations_do_better_than_the_published_150():
    truth, channel = chirps(samples=4000)
    x, v = doubles(channel)
    plain, _ = anisotropic.anisotropic_em(x, v, sinusoids.phase_turns(v, TRANSFORM, "mid-step"), margin=0)
    assert distance(run(channel).spectra, truth) < distance(plain, truth)


def test_zero_iterations_share_out_what_the_means_leave():
    _, channel = chirps()
    x, v = doubles(channel)
    means = moments(5).lam * np.sqrt(v) * anisotropic.unit(x)
    expected = means + (x - means.sum(axis=0)) * v / v.sum(axis=0)
    assert distance(run(channel, kappa=5, iterations=0).spectra, expected) < 1e-5


def test_the_power_step_at_zero_kappa_gives_the_posterior_power():
    _, channel = chirps()
    x, v = doubles(channel)
    share = v / v.sum(axis=0)
    updated = v * (1 - share) + abs(share * x) ** 2
    found = run(channel, kappa=0, iterations=1, update_powers=True, published=True).spectra
    assert distance(found, x * updated / updated.sum(axis=0)) < 1e-5


@pytest.mark.parametrize("name", ["anisotropic", "anisotropic-wiener"])
def test_scaling_and_permuting_the_input_does_the_same_to_the_output(name):
    _, channel = chirps()
    factor, order = np.complex64(3e-6 - 4e-6j), [2, 0, 1]
    moved = FilterInput(channel.mixture * factor, channel.powers[order] * power(factor), TRANSFORM, True)
    expected = run(channel, name, iterations=10).spectra[order] * factor
    assert distance(run(moved, name, iterations=10).spectra, expected) < 1e-3


@pytest.mark.parametrize("rayleigh", [True, False])
def test_moments_match_monte_carlo(rayleigh):
    rng = np.random.default_rng(0)
    size = rng.rayleigh(0.5**0.5, 200_000) if rayleigh else 1
    samples = size * np.exp(1j * rng.vonmises(0, 1.6, 200_000))
    shape = moments(1.6, rayleigh=rayleigh)
    found = samples.real.mean(), samples.real.var(), samples.imag.var()
    np.testing.assert_allclose(found, (shape.lam, shape.along, shape.across), atol=0.005)


@pytest.mark.parametrize("sources", [1, 2, 4])
def test_the_e_step_is_real_gaussian_conditioning(sources):
    rng = np.random.default_rng(sources)
    x, v, z = np.array(0.3 - 1.2j), rng.gamma(1, 1, sources), np.exp(6j * rng.random(sources))
    shape = anisotropic.moments(9)

    def real(gamma, c):
        return np.array([[gamma + c.real, c.imag], [c.imag, gamma - c.real]]).transpose(2, 0, 1) / 2

    m, *spread = anisotropic.prior(v, z, *shape)
    covariances, e = real(*spread), x - m.sum()
    gains = covariances @ np.linalg.inv(covariances.sum(axis=0))
    np.testing.assert_allclose(
        anisotropic.posterior_mean(x, v, z, *shape), m + gains @ [e.real, e.imag] @ [1, 1j]
    )
    gamma, c = em_variants.posterior_covariance(v, z, *shape)
    np.testing.assert_allclose(real(gamma, c), covariances - gains @ covariances, atol=1e-12)
    assert (gamma >= abs(c) - 1e-12).all()
    assert (em_variants.power_statistics(x, v, z, *shape)[0] >= 0).all()
    if sources < 3:  # one source is known exactly; two share one error
        np.testing.assert_allclose([gamma[-1], c[-1]], [gamma[0], c[0]] if sources == 2 else 0, atol=1e-12)


@pytest.mark.parametrize("threshold", [0, 0.3])
def test_frequencies_equal_the_naive_search(threshold):
    heights = np.random.default_rng(0).gamma(1, 1, (20, 40)).astype(np.float32)
    heights[0], heights[1], heights[2, 9:12] = 1, np.arange(1, 41), 9  # flat, no peak, a plateau
    expected = sinusoids.frequencies(heights.astype(float), threshold)
    np.testing.assert_allclose(peak_frequencies(heights, threshold=threshold), expected, atol=1e-4)


@pytest.mark.parametrize("frequency", [40.0, 40.3, 97.77])
def test_a_steady_sinusoid_advances_as_predicted(frequency):
    transform, peak = Transform(512, 128), round(frequency)
    spectrum = transform.forward(np.cos(2 * np.pi * frequency / 512 * np.arange(4000)))[4:-5]
    assert abs(peak_frequencies(abs(spectrum) + 1e-9)[:, peak] - frequency).max() < 0.02
    predicted = spectrum[:-1] * np.exp(1j * phase_advances(abs(spectrum) + 1e-9, transform, "mid-step"))
    assert distance(predicted[:, peak - 1 : peak + 2], spectrum[1:, peak - 1 : peak + 2]) < 0.04


def test_automatic_kappa_falls_when_the_powers_cannot_be_trusted():
    _, channel = chirps(samples=4000)
    mask = continuous_mask(channel.powers)
    masked = mask * power(channel.mixture), power(mask * channel.mixture)
    kappas = [
        automatic_kappa(replace(channel, powers=powers))
        for powers in (channel.powers, corrupt(channel.powers, 10), 9 * channel.powers, *masked)
    ]
    assert kappas[0] == 5
    assert max(kappas[1:]) < 1
    assert automatic_kappa(replace(channel, general=True)) == 0.5


def test_kappa_is_automatic_unless_given_or_published():
    _, channel = chirps()
    loud = replace(channel, powers=9 * channel.powers)
    assert run(loud).details.kappa == run(loud, published=True, auto_phase=True).details.kappa < 1
    assert run(loud, kappa=3, auto_phase=True).details.kappa == 3
    recipe = run(loud, published=True).details.recipe
    assert (recipe.kappa, recipe.tau, recipe.iterations) == (5, 0.5, 150)


def test_an_explained_bin_holds_the_priors_that_give_its_estimates():
    _, channel = chirps()
    found = explain_bin(channel, run(channel, kappa=8), 7, 32)
    magnitudes, angles, means, estimates = (
        np.array([getattr(source, name) for source in found.sources])
        for name in ("magnitude", "angle", "mean", "estimate")
    )
    np.testing.assert_allclose(magnitudes**2, channel.powers[:, 7, 32], rtol=1e-4)
    prior = magnitudes**2, np.exp(1j * angles), *anisotropic.moments(8)
    np.testing.assert_allclose(means, anisotropic.prior(*prior)[0], rtol=1e-4)
    np.testing.assert_allclose(estimates, anisotropic.posterior_mean(found.mixture, *prior), rtol=1e-3)
    assert sum(source.wiener for source in found.sources) == pytest.approx(found.mixture, rel=1e-5)
    assert all(source.along > source.across for source in found.sources)


def test_a_mask_is_explained_by_circles_and_a_bin_outside_is_refused():
    _, channel = chirps()
    filtered = run(channel, "continuous")
    for source in explain_bin(channel, filtered, 3, 3).sources:
        assert (source.mean, source.along) == (0, source.across)
        assert source.estimate == pytest.approx(source.wiener, rel=1e-5)
    with pytest.raises(SepcoreError, match="outside"):
        explain_bin(channel, filtered, 3, -1)


def test_em_stops_early_only_where_no_source_has_much():
    transform, random = Transform(128, 32), np.random.default_rng(0)
    spectra = transform.forward(random.standard_normal((2, 2000), np.float32))
    spectra[..., 48:] *= 0.01
    spectra[1, :, 16:32] *= 0.01
    spectra[0] *= 0.001  # the quiet source counts as much as the loud one
    channel = FilterInput(spectra.sum(axis=0), power(spectra), transform, true_powers=True)
    three, thirty = (run(channel, kappa=3, iterations=count).details.phasors for count in (3, 30))
    assert np.flatnonzero((three == thirty).all(axis=(0, 1))).tolist() == list(range(48, 65))
