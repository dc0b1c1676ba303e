import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
import soundfile

from sepcore.audio import HOSTED_LIMITS, LOCAL_LIMITS, Limits, open_recording, read_audio
from sepcore.errors import SepcoreError
from tests.media import encode, error_db, sweep

RATE = 48_000
STEREO = sweep(RATE, 3.01, 2)


def save(path, form, subtype, audio=STEREO, rate=RATE, **options):
    soundfile.write(path, audio.T, rate, subtype, format=form, **options)
    return path


def refusal(path, **options):
    with pytest.raises(SepcoreError) as raised:
        read_audio(path, **options)
    assert str(raised.value).isprintable()
    return str(raised.value)


MAKERS = {
    "wav": lambda path: save(path, "WAV", "PCM_16"),
    "rf64": lambda path: save(path, "RF64", "PCM_24"),
    "aiff": lambda path: save(path, "AIFF", "PCM_16"),
    "caf": lambda path: save(path, "CAF", "PCM_16"),
    "caf-alac": lambda path: save(path, "CAF", "ALAC_16"),
    "flac": lambda path: save(path, "FLAC", "PCM_16"),
    "vorbis": lambda path: save(path, "OGG", "VORBIS"),
    "mp3": lambda path: encode(path, STEREO, RATE, "mp3", "libmp3lame"),
    "m4a": lambda path: encode(path, STEREO, RATE, "ipod", "aac"),
    "m4a-alac": lambda path: encode(path, STEREO, RATE, "ipod", "alac"),
    "opus": lambda path: encode(path, STEREO, RATE, "ogg", "libopus"),
    "webm": lambda path: encode(path, STEREO, RATE, "webm", "libopus"),
    "webm-live": lambda path: encode(path, STEREO, RATE, "webm", "libopus", options={"live": "1"}),
    "mp4-video": lambda path: encode(path, STEREO, RATE, "mp4", "aac", video="mpeg4"),
    "mov-video": lambda path: encode(path, STEREO, RATE, "mov", "pcm_s16be", video="mpeg4"),
    "mkv-video": lambda path: encode(path, STEREO, RATE, "matroska", "flac", video="mpeg4"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_each_format_keeps_length_and_timing_under_a_wrong_extension(tmp_path, kind):
    audio, rate = read_audio(MAKERS[kind](tmp_path / "take.MP3"))
    assert (audio.shape, audio.dtype, rate) == (STEREO.shape, np.float32, RATE)
    assert error_db(audio, STEREO) < -25  # a shift of one sample gives -23 dB


@pytest.mark.parametrize("form", ["WAV", "WAVEX"])
@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
def test_each_kind_of_wav_equals_libsndfile(tmp_path, form, subtype):
    path = save(tmp_path / "take.wav", form, subtype, sweep(RATE, 0.1, 2))
    np.testing.assert_allclose(read_audio(path)[0], soundfile.read(path)[0].T, atol=1e-7)


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
@pytest.mark.parametrize("channels", range(1, 9))
def test_channels_keep_their_order_at_any_rate(tmp_path, channels, subtype):
    rate = [8_000, 11_025, 22_050, 44_100, 44_101, 88_200, 176_400, 192_000][channels - 1]
    original = sweep(rate, 0.4, channels)
    audio, found = read_audio(save(tmp_path / "take.wav", "WAV", subtype, original, rate))
    assert found == rate
    np.testing.assert_allclose(audio, original, atol=1e-4)


@pytest.mark.parametrize("length", [0, 0x7FFF_F000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF])
def test_wav_header_with_no_length(tmp_path, length):
    path = MAKERS["wav"](tmp_path / "piped.wav")
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = length.to_bytes(4, "little")
    path.write_bytes(data)
    np.testing.assert_allclose(read_audio(path)[0], STEREO, atol=1e-4)


def test_aiff_header_with_no_length(tmp_path):
    path = MAKERS["aiff"](tmp_path / "piped.aiff")
    data = bytearray(path.read_bytes())
    for chunk, offset, length in (
        (b"FORM", 4, 0x7F00_002E),
        (b"COMM", 10, 0x1FC0_0000),
        (b"SSND", 4, 0x7F00_0008),
    ):
        start = data.index(chunk) + offset
        data[start : start + 4] = length.to_bytes(4)
    path.write_bytes(data)
    np.testing.assert_allclose(read_audio(path)[0], STEREO, atol=1e-4)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wav", "pcm_s24le"), ("caf", "pcm_s16le"), ("au", "pcm_s16be"), ("flac", "flac")],
)
def test_a_file_written_to_a_pipe(tmp_path, container, codec):
    path = encode(tmp_path / "piped", STEREO, RATE, container, codec, seekable=False)
    np.testing.assert_allclose(read_audio(path)[0], STEREO, atol=1e-4)


@pytest.mark.parametrize("name", ["chromium.webm", "chromium.mp4"])
def test_a_browsers_recording(name):
    """About 3 s of a full-scale 440 Hz tone, from Chromium's MediaRecorder in slices of 250 ms."""
    audio, rate = read_audio(Path(__file__).parents[1] / "data" / name)
    assert audio.shape[1] / rate == pytest.approx(3, abs=0.15)
    assert np.abs(np.fft.rfft(audio[0, rate : 2 * rate])).argmax() == pytest.approx(440, abs=2)


def test_vorbis_that_switches_block_sizes_is_whole(tmp_path):
    clicks = np.random.default_rng(0).uniform(-0.5, 0.5, (1, 20 * RATE)) * (np.arange(20 * RATE) % 4000 < 900)
    assert read_audio(save(tmp_path / "clicks.ogg", "OGG", "VORBIS", clicks))[0].shape == clicks.shape


def test_sound_that_ends_before_its_video_is_whole(tmp_path):
    short = sweep(RATE, 0.2)
    path = encode(tmp_path / "clip.mkv", short, RATE, "matroska", "flac", video="mpeg4")
    assert read_audio(path)[0].shape == short.shape


@pytest.mark.skipif(os.name == "nt", reason="Windows does not allow these names")
@pytest.mark.parametrize(
    "name",
    ["concat:a.wav|b.wav", "pipe:0", "file:a.wav", "12:30.wav", "a%d.png", "-", "a\nb.m3u8", "絆 é#1%"],
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    MAKERS["wav"](tmp_path / name)
    assert read_audio(name)[0].shape == STEREO.shape


@pytest.mark.parametrize("narrow_first", [True, False])
def test_a_change_of_rate_and_layout_keeps_pitch_and_the_wider_form(tmp_path, narrow_first):
    tone = 0.4 * np.sin(2 * np.pi * 1000 * np.arange(22_050, dtype=np.float32) / 22_050)[None]
    narrow = encode(tmp_path / "a.mp3", tone, 22_050, "mp3", "libmp3lame").read_bytes()
    wide = MAKERS["mp3"](tmp_path / "b.mp3").read_bytes()
    (tmp_path / "joined.mp3").write_bytes(narrow + wide if narrow_first else wide + narrow)
    audio, rate = read_audio(tmp_path / "joined.mp3")
    assert (len(audio), rate) == (2, RATE)
    assert audio.shape[1] / rate == pytest.approx(4.01, abs=0.15)
    middle = audio[:, 12_000:36_000] if narrow_first else audio[:, -36_000:-12_000]
    np.testing.assert_array_equal(np.abs(np.fft.rfft(middle)).argmax(axis=1) * 2, [1000, 1000])
    np.testing.assert_allclose(middle.std(axis=1), tone.std(), rtol=0.1)


def test_a_broadcast_in_which_another_stream_begins(tmp_path):
    first = encode(tmp_path / "a.ts", sweep(RATE, 12), RATE, "mpegts", "mp2")
    options = {"mpegts_start_pid": "512"}
    second = encode(tmp_path / "b.ts", sweep(RATE, 1), RATE, "mpegts", "mp2", options=options)
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes() + first.read_bytes() * 3)
    audio, _ = read_audio(tmp_path / "both.ts")
    assert audio.shape[1] == 4 * read_audio(first)[0].shape[1] + read_audio(second)[0].shape[1]


def test_a_title_that_is_not_utf8(tmp_path):
    with soundfile.SoundFile(tmp_path / "take.wav", "w", RATE, 2) as file:
        file.title = "cafe"
        file.write(STEREO.T)
    (tmp_path / "take.wav").write_bytes((tmp_path / "take.wav").read_bytes().replace(b"cafe", b"caf\xe9", 1))
    assert read_audio(tmp_path / "take.wav")[0].shape == STEREO.shape


def test_tags_around_an_mp3_are_not_damage(tmp_path):
    path = MAKERS["mp3"](tmp_path / "tagged.mp3")
    picture = b"ID3\x03\0\0\0\x10\0\0" + bytes(0x10 << 14)
    path.write_bytes(picture + path.read_bytes() + b"APETAGEX" + bytes(500) + b"TAG" + b"\xe9" * 125)
    assert read_audio(path)[0].shape == STEREO.shape


@pytest.mark.parametrize("kind", ["m4a", "mov-video"])
def test_an_mp4_that_lost_its_index_is_refused(tmp_path, kind):
    path = MAKERS[kind](tmp_path / "cut")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2 + 1])
    assert "cut short" in refusal(path)


@pytest.mark.parametrize("kind", ["opus", "mp3", "m4a", "mp4-video"])
def test_random_bytes_inside_leave_the_rest_and_a_warning(tmp_path, kind):
    path = MAKERS[kind](tmp_path / "hole")
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = np.random.default_rng(0).bytes(2000)
    path.write_bytes(data)
    with pytest.warns(UserWarning, match=r"'hole' has .* at [01]\.\d\d s.*silence stands there"):
        audio, _ = read_audio(path)
    assert abs(audio.shape[1] - STEREO.shape[1]) < 1152
    assert error_db(audio[:, 110_000:140_000], STEREO[:, 110_000:140_000]) < -20


@pytest.mark.filterwarnings("ignore:.mutant")
@pytest.mark.parametrize("kind", MAKERS)
def test_random_damage_gives_audio_or_one_line(tmp_path, capfd, kind):
    path = MAKERS[kind](tmp_path / "mutant")
    clean = np.fromfile(path, np.uint8)
    random = np.random.default_rng(1)
    for _ in range(8):
        mutant = clean.copy()
        mutant[random.integers(-600, 200, 6)] = random.integers(0, 256, 6)
        mutant.tofile(path)
        try:
            assert np.isfinite(read_audio(path)[0]).all()
        except SepcoreError as error:
            assert str(error).startswith("'mutant' ")
    assert capfd.readouterr().err == ""


def with_value(value):
    audio = np.zeros((2, 2 * RATE))
    audio[1, 60_000] = value
    return lambda path: save(path, "WAV", "DOUBLE", audio)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("<html>Not found</html>"), "is text, not audio"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(50_000)), "is not audio"),
        (lambda path: encode(path, None, 0, "mp4", None, video="mpeg4"), "no sound track"),
        (lambda path: save(path, "WAV", "PCM_16", STEREO[:, :0]), "too short"),
        (lambda path: save(path, "WAV", "PCM_16", endian="BIG"), "big-endian"),
        (lambda path: save(path, "WAV", "PCM_16", rate=7_999), "7,999 Hz; the limits are 8,000 and"),
        (lambda path: save(path, "WAV", "PCM_16", rate=384_000), "384,000 Hz"),
        (lambda path: save(path, "WAV", "PCM_16", sweep(RATE, 0.1, 9)), "9 channels"),
        (with_value(np.nan), "(NaN) at 1.250 s"),
        (with_value(-np.inf), "-inf"),
        (with_value(1e30), "1e+30"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, make, cause):
    make(tmp_path / "take.wav")
    message = refusal(tmp_path / "take.wav")
    assert "'take.wav'" in message and cause in message and str(tmp_path) not in message


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "take.wav")
    assert "a pipe" in refusal(tmp_path / "take.wav")


@pytest.fixture(scope="module")
def server():
    """A server of the test's own, which only counts its visitors."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_error(404)

    visits = []
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/other.mp3", visits
        http.shutdown()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"),
        ("list.wav", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"),
        ("list.m3u", "{}\n"),
        ("list.pls", "[playlist]\nFile1={}\n"),
        ("list.wav", "ffconcat version 1.0\nfile '{}'\n"),
        ("list.cue", 'FILE "{}" MP3\n  TRACK 01 AUDIO\n'),
        ("list.mpd", '<MPD profiles="urn:mpeg:dash:profile:full:2011"><BaseURL>{}</BaseURL></MPD>'),
    ],
)
def test_a_list_is_refused_and_never_followed(tmp_path, monkeypatch, server, name, text):
    address, visits = server
    monkeypatch.chdir(tmp_path)
    MAKERS["mp3"](tmp_path / "other.mp3")
    for target in ("other.mp3", tmp_path / "other.mp3", address):
        (tmp_path / name).write_text(text.format(target))
        assert "playlist" in refusal(tmp_path / name)
    assert visits == []


def test_the_stated_limits():
    assert (LOCAL_LIMITS.duration, LOCAL_LIMITS.size) == ("120 minutes", "4 GB")
    assert (HOSTED_LIMITS.duration, HOSTED_LIMITS.size) == ("10 minutes", "100 MB")
    HOSTED_LIMITS.check("Ten minutes in stereo", seconds=600, decoded_size=600 * 48_000 * 2 * 4)


@pytest.mark.parametrize("kind", MAKERS)
def test_the_duration_limit_is_exact(tmp_path, kind):
    path = MAKERS[kind](tmp_path / "take")
    assert read_audio(path, limits=Limits(3.01, 10**7))[0].shape == STEREO.shape
    assert "longer than the limit of 2.8 s" in refusal(path, limits=Limits(2.8, 10**7))


def test_the_size_limits(tmp_path):
    assert "larger than the limit of 0.5 MB" in refusal(
        MAKERS["wav"](tmp_path / "a"), limits=Limits(9, 500_000)
    )
    limits = Limits(9, 500_000, decoded_bytes=10**6)
    assert "decodes to more than the limit of 1 MB" in refusal(MAKERS["mp3"](tmp_path / "b"), limits=limits)


def test_a_recording_slices_like_an_array_from_many_threads(tmp_path):
    original = sweep(RATE, 3, 3)
    spans = [np.s_[:, :], np.s_[1:2, 7:70_001], np.s_[:, -5:], np.s_[:, 9:2], np.s_[:2, 140_000:999_999]] * 8
    with (
        open_recording(save(tmp_path / "a", "WAV", "FLOAT", original)) as recording,
        ThreadPoolExecutor(4) as pool,
    ):
        for span, found in zip(spans, pool.map(recording.__getitem__, spans), strict=True):
            np.testing.assert_array_equal(found, original[span])


def test_a_long_recording_is_not_held_in_memory(tmp_path):
    path = save(tmp_path / "long.flac", "FLAC", "PCM_16", np.zeros((2, 240 * RATE), np.int16))
    tracemalloc.start()
    try:
        with open_recording(path) as recording:
            assert recording[:, -10:].shape == (2, 10)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 240 * RATE * 2 * 4 / 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    path = MAKERS["wav"](tmp_path / "take.wav")
    monkeypatch.setattr("sepcore.audio.reading._SPOOL_BYTES", 1)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: open("/dev/full", "w+b"))  # noqa: PTH123, SIM115
    assert "temporary folder: No space left" in refusal(path)
