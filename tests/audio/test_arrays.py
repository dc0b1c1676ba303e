import numpy as np
import pytest

from sepcore.audio import check_audio, find_audio, open_recording, resample, safe_name, write_audio
from sepcore.audio.signals import AlignedSignal, align_stems
from sepcore.errors import SepcoreError
from tests.media import sweep


@pytest.mark.parametrize(
    "values",
    [
        [-1.0, 0.5],
        np.int16([-(2**15), 2**14]),
        np.int32([-(2**31), 2**30]),
        np.uint8([0, 192]),
        np.float16([-1, 0.5]),
    ],
)
def test_arrays_become_float32_channels_at_full_scale(values):
    audio = check_audio(values, 8000)
    assert audio.dtype == np.float32 and audio.tolist() == [[-1, 0.5]]


@pytest.mark.parametrize(
    ("array", "rate", "cause"),
    [
        (np.zeros((100, 2)), 8000, "transpose"),
        (np.zeros((9, 100)), 8000, "9 channels"),
        (np.zeros((1, 1, 9)), 8000, "shape"),
        (np.zeros((2, 0)), 8000, "too short"),
        (np.zeros(9, complex), 8000, "real numbers"),
        ("take.wav", 8000, "real numbers"),
        ([0, np.nan], 8000, "NaN"),
        ([0, 1e300], 8000, "1e\\+300"),
        (np.zeros(9), 16, "16 Hz"),
        (np.zeros(9), 44.1, "integer"),
    ],
)
def test_unusable_arrays_are_refused(array, rate, cause):
    with pytest.raises(SepcoreError, match=cause):
        check_audio(array, rate, "The mixture")


@pytest.mark.parametrize(("rate", "new_rate"), [(44_100, 16_000), (8_000, 192_000)])
def test_resampling_keeps_timing_and_axes(rate, new_rate):
    resampled = resample(sweep(rate, 0.5, 6).reshape(3, 2, -1), rate, new_rate)
    expected = sweep(new_rate, 0.5, 6).reshape(3, 2, -1)
    inside = np.s_[..., new_rate // 20 : -new_rate // 20]
    assert resampled.shape == expected.shape
    np.testing.assert_allclose(resampled[inside], expected[inside], atol=1e-4)


def test_folders_give_their_visible_audio_once_and_in_order(tmp_path):
    for name in ("b.WAV", "a/z.m4a", "notes.txt", "._b.wav", ".trash/c.wav", "list.m3u", "docs/read.me"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_audio([tmp_path, tmp_path / "b.WAV", tmp_path / "notes.txt"])
    assert found == [tmp_path / "a/z.m4a", tmp_path / "b.WAV", tmp_path / "notes.txt"]
    with pytest.raises(SepcoreError, match="no audio files"):
        find_audio([tmp_path / "docs"])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("絆 é#1%", "絆 é#1%"),
        ("../a\\b:c", "_a_b_c"),
        ("..", "untitled"),
        ("a\nb\x1b\udce9", "a b__"),
        ("NUL", "_NUL"),
        ("絆" * 100, "絆" * 66),
    ],
)
def test_safe_names(text, name):
    assert safe_name(text) == name


@pytest.mark.parametrize(("own_channels", "channels"), [(1, 1), (1, 2), (2, 1), (2, 2)])
@pytest.mark.parametrize("own_rate", [16_000, 44_100])
def test_an_aligned_stem_read_in_pieces_equals_one_converted_whole(own_rate, own_channels, channels):
    own = sweep(own_rate, 1, own_channels)
    whole = resample(own, own_rate, 16_000)
    expected = np.zeros((channels, 20_000))
    expected[:, :16_000] = whole.mean(axis=0) if channels == 1 else whole
    stem = AlignedSignal(own, own_rate, 16_000, expected.shape)
    pieces = [stem[:, start : start + 3001] for start in range(0, 24_000, 3001)]
    np.testing.assert_allclose(np.hstack(pieces)[:, :15_990], expected[:, :15_990], atol=1e-5)
    assert np.hstack(pieces).shape == expected.shape and not pieces[6].any()
    np.testing.assert_allclose(stem[-1:, 500:900], expected[-1:, 500:900], atol=1e-5)


def test_stems_of_another_recording_are_refused(tmp_path):
    mixture = sweep(8000, 2, 2)
    write_audio(tmp_path / "short.wav", sweep(16_000, 1), 16_000)
    with open_recording(tmp_path / "short.wav") as short:
        assert align_stems([short], ["it"], mixture, 8000, kind="references")[0].shape == mixture.shape
        for stem, kind, cause in [
            (short, "estimates", "it lasts 1.0 s"),
            (sweep(8000, 3), "references", "it lasts 3.0 s"),
            (sweep(8000, 2, 3), "references", "it has 3"),
        ]:
            with pytest.raises(SepcoreError, match=cause):
                align_stems([stem], ["it"], mixture, 8000, kind=kind)
