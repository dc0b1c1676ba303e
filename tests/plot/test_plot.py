import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from matplotlib import pyplot

from sepcore import Scores, SepcoreError, plot, separate
from sepcore.stft import phase_transform

RATE = 8000
TONES = np.sin(2 * np.pi * np.array([[500], [2000]]) * np.arange(RATE) / RATE) * np.array([[4], [0.4]])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def result():
    return separate(TONES.sum(axis=0), RATE, model="oracle", references=TONES)


def brightest(ax):
    """The seconds, kHz and value of a picture's highest point."""
    (picture,) = ax.images
    values, (left, right, bottom, top) = picture.get_array(), picture.get_extent()
    row, column = (np.array(np.unravel_index(values.argmax(), values.shape)) + 0.5) / values.shape
    return left + column * (right - left), bottom + row * (top - bottom), values.max()


def test_a_sound_is_drawn_at_its_time_and_frequency():
    beep = TONES[1] * np.exp(-(((np.arange(RATE) / RATE - 0.4) / 0.02) ** 2))
    assert brightest(plot.spectrogram(beep, RATE)) == pytest.approx((0.4, 2, 0), abs=0.005)
    assert brightest(plot.spectrogram(0 * beep, RATE))[2] == pytest.approx(-80)


def test_stems_share_one_scale_and_a_ceiling_is_labelled(result):
    axes = plot.stems(result)
    assert [brightest(ax)[2] for ax in axes] == pytest.approx([0, 0, -20], abs=0.2)
    assert all("reads the true sources" in ax.get_title("left") for ax in axes[1:])


def test_masks_of_stereo_are_drawn():
    stereo = np.stack([TONES, -TONES], axis=1)
    axes = plot.masks(separate(stereo.sum(axis=0), RATE, model="oracle", references=stereo))
    assert [ax.images[0].get_array()[32, 30] for ax in axes] == pytest.approx([1, 0], abs=1e-3)


def test_a_wrong_array_is_refused_with_its_shape():
    with pytest.raises(SepcoreError, match=r"\(frames, 257\), not float64 \(257, 9\)"):
        plot.image(np.ones((257, 9)), RATE, phase_transform(RATE))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda result: plot.masks(result.masks), "result must be a Separation"),
        (lambda result: plot.stems(result, axes=pyplot.gca()), "a list of 3"),
        (lambda result: plot.image(result.masks[0], result.transform, RATE), "rate"),
        (lambda result: plot.scores({"mine": [3.0]}), "must be Scores"),
        (lambda result: plot.scores([Scores()], "SDR"), "Unknown measure"),
        (lambda result: plot.listen(result.stems, RATE), "sounds must be a dict"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(result, call, cause):
    with pytest.raises(SepcoreError, match=cause):
        call(result)


def test_scores_are_means_without_the_undefined():
    ax = plot.scores({"$a_^$": [Scores(sdr=2), Scores(sdr=6), Scores()], "b": [Scores()]})
    assert [bar.get_width() for bar in ax.patches] == [4]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$a_^$: 4.00", "b: undefined"]
    ax.figure.savefig(io.BytesIO())


def test_jupyter_gets_a_picture_and_unclipped_players_with_names_as_text(result):
    page = replace(result, names=("<script>", "$a_^$"))._repr_html_()
    assert "<script>" not in page
    assert page.count("data:image/png") == 1
    assert not pyplot.get_fignums()
    files = re.findall('data:audio/wav;base64,([^"]*)', page)
    mixture, *stems = (soundfile.read(io.BytesIO(base64.b64decode(each)))[0] for each in files)
    assert abs(mixture).max() == pytest.approx(0.9, abs=0.02)
    gain = abs(mixture).max() / abs(result.stems.sum(axis=0)).max()
    np.testing.assert_allclose(stems, gain * result.stems, atol=2e-4)
