import os
import sys

import numpy as np
import pytest
import soundfile

from sepcore.audio import WavWriter, atomic_write, read_audio, write_audio
from sepcore.errors import SepcoreError
from tests.media import sweep


def test_floats_come_back_exactly_even_past_full_scale(tmp_path):
    audio = 9 * sweep(44_100, 0.2, 3)
    path = tmp_path / "new" / "絆 é#1%.wav"
    write_audio(path, audio, 44_100)
    assert (soundfile.info(path).format, soundfile.info(path).subtype) == ("WAV", "FLOAT")
    np.testing.assert_array_equal(read_audio(path)[0], audio)
    assert list(path.parent.iterdir()) == [path]


def test_rf64_takes_over_past_the_size_of_wav(tmp_path, monkeypatch):
    audio = sweep(8000, 1, 2)
    for room, form in ((audio.nbytes, "WAV"), (audio.nbytes - 1, "RF64")):
        monkeypatch.setattr("sepcore.audio.writing._WAV_BYTES", room)
        with WavWriter(tmp_path / "a.wav", 8000, *audio.shape) as writer:
            writer.write(audio[:, :77])
            writer.write(audio[:, 77:])
        assert soundfile.info(tmp_path / "a.wav").format == form
        np.testing.assert_array_equal(read_audio(tmp_path / "a.wav")[0], audio)


@pytest.fixture
def old(tmp_path):
    """A file that the test must leave as it was, and alone in its folder."""
    path = tmp_path / "a.wav"
    path.write_bytes(b"old")
    yield path
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_interruption_leaves_the_old_file(old):
    with pytest.raises(KeyboardInterrupt), WavWriter(old, 8000, 1, 16_000) as writer:
        writer.write(sweep(8000))
        raise KeyboardInterrupt


def test_stopping_early_leaves_the_old_file(old):
    with pytest.raises(SepcoreError, match="8,000 of 16,000"), WavWriter(old, 8000, 1, 16_000) as writer:
        writer.write(sweep(8000))


@pytest.mark.parametrize("room", [10, 10_000])
def test_a_full_disk_is_named_and_leaves_the_old_file(old, room):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(SepcoreError, match="disk is full"):
            write_audio(old, sweep(8000), 8000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_file_in_place_of_a_folder_is_named(old):
    for path in (old / "b.wav", old / "deeper" / "b.wav"):
        with pytest.raises(SepcoreError, match="one of its folders is a file"):
            write_audio(path, sweep(8000), 8000)


def test_wav_is_never_saved_under_another_extension(old):
    with pytest.raises(SepcoreError, match=r"must end in \.wav"):
        write_audio(old.with_suffix(".mp3"), sweep(8000), 8000)


def test_an_atomic_file_appears_at_the_end_with_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_write(tmp_path / "a.csv") as partial:
        partial.write_text("new")
        assert partial.suffix == ".csv" and not (tmp_path / "a.csv").exists()
    assert (tmp_path / "a.csv").read_text() == "new"
    assert (tmp_path / "a.csv").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(sys.platform != "linux", reason="needs raw names")
def test_a_folder_whose_name_is_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9") / "a.wav"
    write_audio(path, sweep(8000), 8000)
    np.testing.assert_array_equal(read_audio(path)[0], sweep(8000))
