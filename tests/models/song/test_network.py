import numpy as np
import pytest

from sepcore.audio import resample
from sepcore.filters import FILTERS
from sepcore.metrics import evaluate
from sepcore.models.song import network
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS
from sepcore.pipeline import separate
from sepcore.sources.examples import EXAMPLES, load_example

RATE = 44_100


@pytest.fixture(scope="module")
def song():
    """(FOUR_STEMS, samples). Its singer was never trained on."""
    mixed, rate = load_example("four-stems")
    order = [EXAMPLES["four-stems"].stem_names.index(name) for name in FOUR_STEMS]
    return resample(mixed.references[order, 0], rate, RATE)


def snr(truth, stems):
    axes = tuple(range(1, truth.ndim))
    return 10 * np.log10(np.square(truth).sum(axis=axes) / np.square(truth - stems).sum(axis=axes))


def test_it_is_the_default_for_a_song_and_beats_repet(song):
    truth = np.stack([song[0], song[1:].sum(axis=0)])
    result = separate(song.sum(axis=0), RATE, TWO_STEMS)
    assert result.settings.model == "song"
    rival = separate(song.sum(axis=0), RATE, model="repet").stems
    assert (snr(truth, result.stems) > snr(truth, rival) + 2).all()


def test_four_stems_come_in_the_order_named(song):
    names = ["other", "bass", "vocals", "drums"]
    result = separate(song.sum(axis=0), RATE, names)
    assert list(result.names) == names
    truth = song[[FOUR_STEMS.index(name) for name in names]]
    assert min(scores.gain for scores in evaluate(truth, result.stems)) > 5


@pytest.mark.parametrize("rate", [8_000, 22_050, 48_000, 96_000])
def test_any_rate_scores_alike(song, rate):
    scores = []
    for each in (RATE, rate):
        truth = resample(song[:, : 5 * RATE], RATE, each)
        scores.append(snr(truth, separate(truth.sum(axis=0), each, FOUR_STEMS).stems)[0])
    assert scores[1] == pytest.approx(scores[0], abs=1.5)


def test_with_no_singer_the_vocals_are_nearly_silent(song):
    backing = song[1:].sum(axis=0)
    assert separate(backing, RATE, model="song").stems[0].std() < 0.05 * backing.std()


def test_stereo_helps(song):
    panned = song[:, None] * np.float32([[1, 1], [0.8, 1.2], [1, 1], [1.7, 0.3]])[..., None]
    mono, stereo = (separate(each.sum(axis=0), RATE, FOUR_STEMS).stems for each in (song, panned))
    assert snr(song, stereo.mean(axis=1)).mean() > snr(song, mono).mean() + 1


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (2.0**-20, -(2.0**-20)), (1, 1, 1)])
def test_mono_in_several_channels_gives_the_mono_stems(song, gains):
    mixture = song[:, RATE : 3 * RATE].sum(axis=0)
    spread = separate(np.outer(gains, mixture), RATE, TWO_STEMS).stems
    np.testing.assert_allclose(spread[:, 0] / gains[0], separate(mixture, RATE, TWO_STEMS).stems, atol=2e-3)


@pytest.mark.parametrize("name", sorted(FILTERS.keys() - {"complex-nmf"}))
def test_it_feeds_the_filters(song, name):
    truth = song[:, None, RATE : 3 * RATE] * np.float32([[1, 1], [1, 1], [1, 1], [1.5, 0.5]])[..., None]
    assert snr(truth, separate(truth.sum(axis=0), RATE, FOUR_STEMS, filter=name).stems)[0] > 3


@pytest.mark.parametrize("frames", [1, 2, 255, 256, 257, 700])
def test_windows_and_cells_put_each_mask_back_at_its_frame_and_bin(monkeypatch, frames):
    class Echo:
        def run(self, _, inputs):
            return [np.repeat(inputs["middle"][:, None] > 0, 4, axis=1).astype(np.float32)]

    monkeypatch.setattr(network, "load", lambda path: Echo())
    cells = np.random.default_rng(frames).random((frames, network.CELLS)) < 0.5
    sounding = np.repeat(cells, np.diff([*network.CELL_EDGES[:-1], 2049]), axis=1)
    shares = network.predict_stem_masks(sounding[None].astype(np.complex64))
    np.testing.assert_allclose(shares, np.broadcast_to(sounding, shares.shape), atol=1e-5)
