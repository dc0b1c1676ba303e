"""Conversations in which people differ in their channels."""

from dataclasses import replace

import numpy as np
import pytest

from sepcore import Settings, evaluate, separate
from sepcore.audio import resample
from sepcore.diarisation.channels import activity_by_channel, mono
from sepcore.diarisation.clustering import _distances_from_blends
from sepcore.diarisation.turns import activity
from sepcore.models.neural import spatial
from sepcore.pipeline import plan, prepare
from sepcore.sources.examples import utterances
from sepcore.ui.features import prepared_file
from tests.pipeline.test_conversation import RATE, doubts, staged

BLEED = np.array([[1, 0.1], [0.1, 1]], np.float32)


def worst_sdr(images, stems):
    return min(each.sdr for each in evaluate(images.sum(axis=1), stems.sum(axis=1)))


@pytest.fixture(scope="module")
def twins():
    """One voice takes both parts, so only the channels can tell them apart."""
    references, spans = staged("june", turns=6, overlap=0.6)
    parts = np.zeros((2, references.shape[1]), np.float32)
    for number, ((start, _, _), clip) in enumerate(zip(spans, utterances("june"), strict=False)):
        parts[number % 2, round(start * RATE) :][: len(clip)] = 0.05 * clip / clip.std()
    return parts, spans


@pytest.mark.parametrize(
    "gains",
    [np.eye(2), BLEED, [[1, 0], [0, -0.1]], [[1, 0.4], [0.4, 1]], [[1, 0.1, 0], [0.1, 1, 0]]],
    ids=["a call", "bleed", "a faint and inverted side", "panned", "a silent third channel"],
)
def test_the_channels_count_people_and_part_their_overlaps(twins, gains):
    images = twins[0][:, None] * np.float32(gains)[..., None]
    found = separate(images.sum(axis=0), RATE, people="auto")
    assert len(found.people) == 2 and not doubts(found)
    assert worst_sdr(images, found.stems) > 20
    np.testing.assert_allclose(found.stems.sum(axis=0), images.sum(axis=0), atol=1e-5)


def test_a_recorder_that_only_delays_one_side_tells_people_apart(twins):
    parts = resample(twins[0], RATE, 48_000)
    images = np.array([[parts[0], np.roll(parts[0], 20)], [np.roll(parts[1], 20), parts[1]]])
    assert worst_sdr(images, separate(images.sum(axis=0), 48_000, people=2).stems) > 15


@pytest.mark.parametrize(("seconds", "least_sdr"), [(3, 8), (13, 13)])
def test_a_microphone_each_gives_turns_to_people_who_never_stop(seconds, least_sdr):
    talk = np.stack(
        [np.concatenate(utterances(voice)[:5])[: seconds * RATE] for voice in ("allison", "june")]
    )
    images = (0.05 * talk / talk.std(axis=1, keepdims=True))[:, None] * BLEED[..., None]
    found = separate(images.sum(axis=0), RATE, people=2)
    assert max(worst_sdr(images, found.stems[::order]) for order in (1, -1)) > least_sdr
    assert activity(found.turns, found.people, np.arange(0.5, seconds - 0.5, 0.1)).all(axis=1).mean() > 0.7


def test_two_people_in_one_channel_and_a_third_in_the_other():
    references, _ = staged("allison", "carlo", "nsh", turns=9)
    images = references[:, None] * BLEED[[0, 1, 0], :, None]
    found = separate(images.sum(axis=0), RATE, people=3)
    assert worst_sdr(images, found.stems) > 12


def test_a_background_still_gets_its_stem(twins):
    images = twins[0][:, None] * BLEED[..., None]
    hiss = 0.01 * np.random.default_rng(0).standard_normal((1, *images.shape[1:]), np.float32)
    found = separate(images.sum(axis=0) + hiss[0], RATE, ["noise"], people=2)
    assert found.names == ("person1", "person2", "noise")
    assert worst_sdr(np.concatenate([images, hiss]), found.stems) > 5


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (1, -0.5)], ids=str)
def test_one_signal_in_two_channels_gives_the_result_of_mono(gains):
    mixture = staged("allison", "nsh", turns=4)[0].sum(axis=0)
    alone, both = (separate(audio, RATE, people=2) for audio in (mixture, np.outer(gains, mixture)))
    assert both.turns == alone.turns
    np.testing.assert_allclose(both.stems[:, 0], alone.stems, atol=1e-4)


@pytest.mark.parametrize(("gain", "channels"), [(1e-7, 2), (1e4, 2), (1, 8)])
def test_any_level_many_channels_and_digital_silence_are_separated_alike(twins, gain, channels):
    gains = gain * np.pad(BLEED, ((0, 0), (0, channels - 2)), mode="wrap")
    images = np.pad(twins[0][:, : 10 * RATE], ((0, 0), (RATE, 0)))[:, None] * gains[..., None]
    stems = separate(images.sum(axis=0), RATE, people=2).stems
    assert worst_sdr(images, stems) > 20
    assert not stems[..., : RATE // 2].any()


def test_an_export_keeps_how_the_voices_spread_over_the_channels(twins, tmp_path):
    mixture = BLEED @ twins[0]
    job = prepare(plan(Settings(), people=2), mixture, RATE)
    prepared_file.save(job.prepared, 0, 5, tmp_path / prepared_file.NAME)
    replayed = replace(job, prepared=prepared_file.load(tmp_path / prepared_file.NAME, job.sources))
    np.testing.assert_allclose(
        replayed.block(mixture[:, : 5 * RATE]), job.block(mixture[:, : 5 * RATE]), atol=1e-6
    )


def test_channels_of_opposite_polarity_do_not_cancel():
    sound = np.random.default_rng(0).standard_normal(100, np.float32)
    np.testing.assert_allclose(mono(np.stack([sound, -0.5 * sound])), 1.5 * sound, rtol=1e-5)


def test_people_who_share_a_channel_have_no_activity_of_their_own():
    alone = np.repeat(np.eye(2, dtype=bool), 20, axis=0)
    levels = (alone @ BLEED**2).astype(np.float32)
    np.testing.assert_array_equal(activity_by_channel(levels, alone), alone)
    assert activity_by_channel(np.ones_like(levels) * [1, 0.01], alone) is None


@pytest.mark.parametrize(("seed", "channels"), [(0, 2), (1, 3)])
def test_the_beams_give_the_textbook_multichannel_wiener_filter(seed, channels, monkeypatch):
    monkeypatch.setattr(spatial, "_POWER_ITERATIONS", 0)
    monkeypatch.setattr(spatial, "_BASIS_ITERATIONS", 300)
    random = np.random.default_rng(seed)

    def complex_normal(*shape):
        return random.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]

    factors, spectrum = complex_normal(2, 12, channels, channels + 1), complex_normal(channels, 5, 12)
    covariances, masks = factors @ factors.conj().mT, random.random((2, 5, 12), np.float32)
    expected, _ = spatial.multichannel_wiener(spectrum, masks, spatial.find_beams(list(covariances)))
    own = (masks + spatial._MASK_FLOOR)[..., None, None] * covariances[:, None]
    textbook = own @ np.linalg.inv(own.sum(axis=0)) @ spectrum.transpose(1, 2, 0)[..., None]
    np.testing.assert_allclose(expected, textbook[..., 0].transpose(0, 3, 1, 2), atol=5e-3)


def test_a_blend_of_two_directions_is_no_third_place_but_the_middle_is():
    left, right, middle = [1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]
    blended = _distances_from_blends(np.array([left, right, [0.4, 0.6, 0]]))
    assert blended[1, 2] == pytest.approx(0, abs=1e-6) and blended[0, 1] >= 0.5
    assert _distances_from_blends(np.array([left, right, middle]))[1, 2] == pytest.approx(0.5)
