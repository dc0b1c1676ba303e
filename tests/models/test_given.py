"""Another tool's stems, with the default settings."""

import numpy as np
import pytest

from sepcore import evaluate, load_example, separate
from sepcore.sources.examples import utterances
from sepcore.stft import phase_transform

RATE = 16000


@pytest.fixture(scope="module")
def voices():
    return np.stack([utterances(name)[0].ravel()[:RATE] for name in ("allison", "nsh")])


def scores(voices, stems):
    return np.array([score.sdr for score in evaluate(voices, stems)])


def gains(voices, stems):
    found = separate(voices.sum(axis=0), RATE, estimates=stems).stems
    return scores(voices, found) - scores(voices, stems)


def noise(voices, level):
    return level * voices.std() * np.random.default_rng(0).standard_normal(voices.shape, np.float32)


def test_true_stems_come_back_as_they_are_at_any_level_or_polarity(voices):
    for levels in ([1, 1], [30, 0.5], [-1e-3, 1e-3]):
        found = separate(voices.sum(axis=0), RATE, estimates=voices * np.float32(levels)[:, None]).stems
        assert abs(found - voices).max() < 0.01 * abs(voices).max(), levels


@pytest.mark.parametrize("level", [0.1, 0.3, 0.55])
def test_stems_that_add_up_lose_nothing_and_others_gain(voices, level):
    error = noise(voices, level)
    assert gains(voices, voices + error[:1] * np.float32([[1], [-1]])).min() > -0.1
    assert gains(voices, voices + error).min() > 2


def test_a_good_stem_is_spared_the_faults_of_a_bad_one(voices):
    stems = voices * (1 + noise(voices / voices.std(), 1) * np.float32([[0.01], [0.5]]))
    found = separate(voices.sum(axis=0), RATE, estimates=stems).stems
    assert scores(voices, found).min() > 15


def test_stems_from_a_mask_come_back_as_they_are(voices):
    transform = phase_transform(RATE)
    spectra = transform.forward(voices)
    mask = abs(spectra) / (abs(spectra).sum(axis=0) + 1e-12)
    stems = transform.inverse(mask * spectra.sum(axis=0), RATE)
    stems -= stems.mean(axis=1, keepdims=True)
    found = separate(stems.sum(axis=0), RATE, estimates=stems).stems
    np.testing.assert_allclose(found, stems, atol=1e-4 * abs(stems).max())


def test_late_stems_still_give_their_powers(voices):
    late, mixture = np.roll(voices, 333, axis=1), voices.sum(axis=0)
    default, masked = (separate(mixture, RATE, estimates=late, filter=f).stems for f in (None, "continuous"))
    assert (scores(voices, default) - scores(voices, masked)).min() > -0.1


@pytest.mark.filterwarnings("error")
def test_mono_stems_are_panned_to_fit_and_silence_is_no_fault(voices):
    panned = voices[:, None] * np.float32([[1, 0.2, 0], [0.3, 1, 0]])[..., None]
    found = separate(panned.sum(axis=0), RATE, estimates=voices).stems
    assert abs(found - panned).max() < 0.02 * abs(voices).max()
    found = separate(voices[0], RATE, estimates=0 * voices).stems
    np.testing.assert_allclose(found, [voices[0] / 2] * 2, atol=1e-5)


@pytest.mark.parametrize("offsets", [(0.05, 0.02), (0.05, -0.05), (0.05, 0)])
@pytest.mark.parametrize("scales", [(1, 1), (30, -0.5)])
def test_true_stems_keep_their_own_dc_offsets(offsets, scales):
    mixed, rate = load_example("speech-noise")
    truth = mixed.references + np.float32(offsets)[:, None, None]
    given = truth * np.float32(scales)[:, None, None]
    np.testing.assert_allclose(separate(truth.sum(axis=0), rate, estimates=given).stems, truth, atol=1e-3)


def test_a_false_dc_offset_is_not_passed_on_to_another_stem():
    mixed, rate = load_example("speech-noise")
    given = mixed.references + np.float32([0.1, 0])[:, None, None]
    stems = separate(mixed.mixture, rate, estimates=given).stems
    np.testing.assert_allclose(stems, mixed.references, atol=1e-3)
