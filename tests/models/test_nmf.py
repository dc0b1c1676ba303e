"""Itakura-Saito NMF, as factors and as a model."""

import numpy as np
import pytest

from sepcore._numerics.factorisation import cluster_spectra, fit_factors
from sepcore.audio import resample
from sepcore.metrics import evaluate
from sepcore.pipeline import separate
from sepcore.sources.examples import load_example

VOICES = ["allison", "nsh"]


@pytest.fixture(scope="module")
def pair():
    return load_example("woman-man")[0]


def low_rank_power():
    rng = np.random.default_rng(0)
    return (rng.gamma(0.5, 1, (200, 4)) @ rng.gamma(0.5, 1, (4, 30))).astype(np.float32)


@pytest.mark.parametrize("learn", [False, True])
def test_updates_lower_the_divergence(learn):
    power = low_rank_power()

    def divergence(iterations):
        factors = fit_factors(
            power, cluster_spectra(power, 4), iterations=iterations, floor=0.01, learn=learn
        )
        ratio = (power + 0.01) / (factors.power + 0.01)
        return (ratio - np.log(ratio) - 1).mean()

    curve = [divergence(iterations) for iterations in (0, 1, 3, 10, 100)]
    assert (np.diff(curve) < 0).all()
    assert curve[-1] < (0.01 if learn else 0.5) * curve[0]


def test_a_dictionary_is_seeded_and_has_unit_sums():
    power = low_rank_power()
    atoms = cluster_spectra(power, 128, seed=1)
    assert atoms.shape == (128, 30)
    np.testing.assert_allclose(atoms.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(atoms, cluster_spectra(power, 128, seed=1))
    assert not np.array_equal(atoms, cluster_spectra(power, 128, seed=2))


def test_repeated_frames_give_one_atom_each():
    frames = np.random.default_rng(0).gamma(1, 1, (7, 513)).astype(np.float32)
    assert len(cluster_spectra(np.tile(frames, (30, 1)), 50)) == 7


@pytest.mark.parametrize("level", [0, 1])
def test_a_sound_that_never_changes_gives_a_flat_dictionary(level):
    np.testing.assert_allclose(cluster_spectra(np.full((300, 10), level, np.float32), 8), 0.1, rtol=1e-5)


@pytest.mark.parametrize(
    ("rate", "settings"),
    [(16_000, {}), (16_000, {"published": True}), (8_000, {}), (44_100, {"filter": "complex-nmf"})],
)
def test_the_model_separates_two_voices(pair, rate, settings):
    references = resample(pair.references[:, 0], 16_000, rate)
    stems = separate(references.sum(axis=0), rate, VOICES, model="nmf", **settings).stems
    assert min(score.gain for score in evaluate(references, stems)) > 2


def test_the_level_does_not_matter(pair):
    loud, quiet = (separate(pair.mixture * gain, 16_000, VOICES, model="nmf").stems for gain in (1, 1e-4))
    np.testing.assert_allclose(quiet * 1e4, loud, atol=1e-3 * abs(loud).max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("published", [False, True])
def test_silence_gives_silence(published):
    settings = {"model": "nmf", "filter": "complex-nmf", "published": published}
    assert not separate(np.zeros(2000), 16_000, [*VOICES, "june"], **settings).stems.any()
