import errno
import io
import os
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from PIL import Image

from sepcore.audio import FORMATS, Details, atomic_write, downmix, open_recording, read_audio, write_audio
from sepcore.audio.writing import write_stems
from sepcore.errors import SepcoreError
from tests.media import encode, error_db, save, sweep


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
        write_stems([tmp_path / "a.wav"], np.split(audio[None], [77], axis=2), 8000, audio.shape)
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


@pytest.mark.parametrize("format", ["wav", "wav16"])
def test_an_interruption_leaves_the_old_file(old, format):
    def blocks():
        yield sweep(8000)[None]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_stems([old], blocks(), 8000, (1, 16_000), format=format)


def test_stopping_early_leaves_the_old_file(old):
    with pytest.raises(SepcoreError, match="8,000 of 16,000"):
        write_stems([old], [sweep(8000)[None]], 8000, (1, 16_000))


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


@pytest.mark.parametrize("locked", "abc")
def test_if_one_stem_cannot_be_replaced_none_is(tmp_path, monkeypatch, locked):
    before = {tmp_path / f"{name}.wav": name.encode() for name in "abc"}
    for path, data in before.items():
        path.write_bytes(data)

    def replace(source, target, replace=Path.replace):
        if f"{locked}.wav" in (source.name, target.name):  # as on Windows, while a player has it open
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(SepcoreError, match=rf"{locked}\.wav': Access is denied"):
        write_stems(list(before), [np.stack([sweep(8000)] * 3)], 8000, (1, 8000))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_stems_that_are_already_in_place_are_taken_back(old):
    folder = old.with_name("c.wav")
    folder.mkdir()
    with pytest.raises(SepcoreError, match=r"Cannot write .*c\.wav"):
        write_stems([old, old.with_name("b.wav"), folder], [np.stack([sweep(8000)] * 3)], 8000, (1, 8000))
    folder.rmdir()


def test_replaced_stems_leave_no_copy(tmp_path):
    paths = [tmp_path / "a.wav", tmp_path / "b.wav"]
    for level in (1, 0.5):
        write_stems(paths, [np.stack([level * sweep(8000)] * 2)], 8000, (1, 8000))
    assert sorted(tmp_path.iterdir()) == paths
    np.testing.assert_array_equal(read_audio(paths[0])[0], 0.5 * sweep(8000))


def test_a_file_in_place_of_a_folder_is_named(old):
    for path in (old / "b.wav", old / "deeper" / "b.wav"):
        with pytest.raises(SepcoreError, match="one of its folders is a file"):
            write_audio(path, sweep(8000), 8000)


def test_no_format_is_saved_under_another_extension(old):
    with pytest.raises(SepcoreError, match=r"must end in \.wav, \.flac or \.mp3"):
        write_audio(old.with_suffix(".ogg"), sweep(8000), 8000)
    with pytest.raises(SepcoreError, match=r"must end in \.flac"):
        write_audio(old, sweep(8000), 8000, format="flac")


def test_one_file_that_would_clip_is_refused(old):
    with pytest.raises(SepcoreError, match=r"Lower it by 6\.1 dB"):
        write_audio(old, 5 * sweep(8000), 8000, format="wav16")


@pytest.mark.parametrize(
    ("format", "subtype", "error"),
    [("wav16", "PCM_16", -75), ("flac", "PCM_24", -115), ("mp3", "MPEG_LAYER_III", -22)],
)
@pytest.mark.parametrize("level", [1, 5])
def test_stems_share_one_gain_and_only_if_one_would_clip(tmp_path, format, subtype, error, level):
    quiet, loud = 0.5 * sweep(44_100, 1, 2), sweep(44_100, 1, 2)[::-1].copy()
    loud *= np.linspace(1, level, 44_100)  # loudest in the last block
    paths = [tmp_path / f"{name}.{FORMATS[format].extension}" for name in "ab"]
    blocks = np.array_split(np.stack([quiet, loud]), 3, axis=2)
    gain_db = write_stems(paths, blocks, 44_100, quiet.shape, format=format)
    assert gain_db == (0 if level == 1 else -6.1)
    assert sorted(tmp_path.iterdir()) == paths
    for path, stem in zip(paths, (quiet, loud), strict=True):
        assert soundfile.info(path).subtype == subtype
        assert error_db(read_audio(path)[0], stem * 10 ** (gain_db / 20)) < error


def test_16_bit_audio_comes_back_exactly_at_full_scale(tmp_path):
    steps = np.array([-32_768, -1, 0, 1, 32_767], np.int16)
    write_audio(tmp_path / "a.wav", steps, 8000, format="wav16")
    np.testing.assert_array_equal(soundfile.read(tmp_path / "a.wav", dtype="int16")[0], steps)


@pytest.mark.parametrize(
    ("rate", "stored"), [(8000, 8000), (24_000, 24_000), (37_800, 44_100), (88_200, 44_100), (96_000, 48_000)]
)
def test_mp3_takes_the_nearest_rate_that_it_has(tmp_path, rate, stored):
    write_audio(tmp_path / "a.mp3", sweep(rate), rate)
    audio, found = read_audio(tmp_path / "a.mp3")
    assert found == stored and error_db(audio, sweep(stored)) < -22


def test_mp3_refuses_surround(tmp_path):
    with pytest.raises(SepcoreError, match="two channels at most"):
        write_audio(tmp_path / "a.mp3", sweep(48_000, 0.1, 6), 48_000)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("ogg", "libopus"), ("ipod", "aac")])
def test_tags_are_carried_but_not_a_place_or_a_loudness(tmp_path, format, container, codec):
    tags = {"title": "絆 é", "artist": "Ada", "album": "Takes"}
    private = {"location": "+48.8577+002.2950/", "replaygain_track_gain": "-9 dB"}
    path = tmp_path / f"stem.{FORMATS[format].extension}"
    with open_recording(
        encode(tmp_path / "in", sweep(48_000, 0.2), 48_000, container, codec, tags=tags | private)
    ) as source:
        assert source.details.tags == tags
        write_audio(path, source[:, :], 48_000, format=format, details=source.details)
    with open_recording(path) as stem:
        assert stem.details.tags == tags


@pytest.mark.parametrize("format", ["mp3", "flac"])
@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_an_mp3s_cover_and_lyrics_are_kept(tmp_path, format, kind):
    def frame(name, body):
        return name + len(body).to_bytes(4) + bytes(2) + body

    picture, lyrics = io.BytesIO(), "絆 é, a line\n" * 300
    Image.new("RGB", (40, 30), "red").save(picture, kind)
    frames = frame(b"APIC", f"\0image/{kind}\0\3\0".encode() + picture.getvalue())
    frames += frame(b"USLT", b"\1eng" + "\0".encode("utf-16") + lyrics.encode("utf-16"))
    song = encode(tmp_path / "in", sweep(44_100), 44_100, "mp3", "libmp3lame", options={"id3v2_version": "0"})
    song.write_bytes(b"ID3\3\0\0\0\1\0\0" + frames.ljust(1 << 14, b"\0") + song.read_bytes())
    path = tmp_path / f"stem.{format}"
    with open_recording(song) as source:
        write_audio(path, source[:, :], 44_100, details=source.details)
    with av.open(path) as stem:
        assert bytes(next(stem.demux(video=0))) == picture.getvalue()
        assert [text for key, text in stem.metadata.items() if key.startswith("lyrics")] == [lyrics]
    assert (b"USLT" in path.read_bytes()) == (format == "mp3")  # the frame that players show
    assert error_db(read_audio(path)[0], sweep(44_100)) < -18


@pytest.mark.parametrize("format", ["wav", "wav16", "flac"])
@pytest.mark.parametrize("speakers", ["FL FR FC LFE SL SR", "FL FR FC LFE BL BR", "FL FR LFE", "FL FR FC BC"])
def test_the_channel_layout_is_kept(tmp_path, format, speakers):
    names, path = tuple(speakers.split()), tmp_path / f"stem.{FORMATS[format].extension}"
    audio = sweep(48_000, 0.1, len(names))
    with open_recording(
        encode(tmp_path / "in", audio, 48_000, "wav", "pcm_s24le", layout="+".join(names))
    ) as source:
        write_audio(path, source[:, :], 48_000, format=format, details=source.details)
    with open_recording(path) as stem:
        assert stem.details.speakers == names
    np.testing.assert_allclose(soundfile.read(path)[0].T, audio, atol=1e-4)


def test_a_field_recorders_channels_are_given_no_speakers(tmp_path):
    with open_recording(save(tmp_path / "in", "WAV", "PCM_16", sweep(8000, 0.1, 6), 8000)) as source:
        write_audio(tmp_path / "a.wav", source[:, :], 8000, details=source.details)
    with open_recording(tmp_path / "a.wav") as stem:
        assert stem.details.speakers == ()


def test_a_broadcast_wavs_time_code_is_kept(tmp_path):
    write_audio(tmp_path / "a.wav", sweep(8000), 8000, details=Details(tags={"time_reference": "1728000"}))
    with open_recording(tmp_path / "a.wav") as stem:
        assert stem.details.tags["time_reference"] == "1728000"


@pytest.mark.parametrize("channels", range(3, 9))
def test_a_downmix_is_balanced_and_drops_no_channel(channels):
    gains = downmix(np.eye(channels, 10))[:, :channels]
    assert gains.sum(axis=0).min() > 0.7 and gains[0].sum() == pytest.approx(gains[1].sum())


def test_a_downmix_has_the_centre_in_the_middle():
    third = np.eye(6, dtype=np.float32)[:, [2] * 10]
    np.testing.assert_allclose(downmix(third), 0.5**0.5)
    np.testing.assert_allclose(downmix(third[:4], ("FL", "FR", "BL", "BR"))[:, 0], [0.5**0.5, 0])
    np.testing.assert_array_equal(downmix(third[1:3]), third[1:3])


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
