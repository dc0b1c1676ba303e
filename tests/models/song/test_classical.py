import numpy as np
import pytest

from sepcore.audio import resample
from sepcore.metrics import evaluate
from sepcore.models.song import classical
from sepcore.pipeline import separate
from sepcore.sources.examples import load_example

MODELS = ["hpss", "repet"]


def notes_and_hits(rate):
    time = np.arange(3 * rate) / rate
    notes = sum(np.sin(2 * np.pi * hertz * time) for hertz in (220, 277, 330))
    hits = 6 * np.random.default_rng(0).standard_normal(len(time)) * np.exp(-(time % 0.4) * 150)
    return np.stack([notes, hits])


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_hpss_parts_notes_from_hits(rate):
    stems = notes_and_hits(rate)
    result = separate(stems.sum(axis=0), rate, model="hpss")
    assert result.names == ("harmonic", "percussive")
    assert min(scores.gain for scores in evaluate(stems, result.stems)) > 10


def test_repet_lifts_the_voice_from_the_assembled_song():
    mixed, rate = load_example("four-stems")
    stems = resample(np.stack([mixed.references[3], mixed.references[:3].sum(axis=0)]), rate, 16_000)
    result = separate(stems.sum(axis=0), 16_000, model="repet")
    assert result.names == ("voice", "backing")
    assert min(scores.gain for scores in evaluate(stems, result.stems)) > 3


def test_an_exact_loop_is_all_backing_but_for_the_one_event():
    magnitude = np.tile(np.random.default_rng(0).random((40, 64), np.float32), (30, 1))
    magnitude[500, 40] += 50
    mask = classical.voice_mask(magnitude)
    assert np.argwhere(mask > 1e-6).tolist() == [[500, 40]] and mask[500, 40] > 0.99


def test_repeats_keep_their_distance():
    chosen = classical._recurrence_matrix(np.random.default_rng(1).random((700, 20), np.float32))
    for frame, column in enumerate(chosen.T):
        repeats = np.flatnonzero(column)
        assert len(repeats) == classical._REPEATS
        assert np.abs(repeats - frame).min() >= classical._MIN_DISTANCE
        assert np.diff(repeats).min() >= classical._REPEAT_SPACING


@pytest.mark.parametrize("frames", range(1, 8))
def test_a_steady_sound_is_harmonic_however_short(frames):
    magnitude = np.full((frames, 100), 1e-3, np.float32)
    magnitude[:, ::25] = 1
    assert classical.percussive_mask(magnitude)[:, ::25].max() < 1e-5


@pytest.mark.parametrize("model", MODELS)
def test_level_and_polarity_do_not_matter(model):
    mixture = notes_and_hits(8000).sum(axis=0)
    mono = separate(mixture, 8000, model=model).stems
    quiet = separate(np.stack([mixture, -mixture]) * 2.0**-24, 8000, model=model).stems
    np.testing.assert_allclose(quiet[:, 1] * -(2.0**24), mono, atol=1e-3)
