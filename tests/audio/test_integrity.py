"""All the sound, at its own time, or a refusal that names the cause."""

import os
import re
from functools import cache

import numpy as np
import pytest

from sepcore.audio import Limits, open_recording
from sepcore.errors import SepcoreError
from tests.media import encode, error_db, save, sweep

RATE = 48_000
SOUND = sweep(RATE, 3.01, 2)
TRIALS = int(os.environ.get("SEPCORE_TRIALS", 6))  # of each damage to each kind

SAVED = {
    "wav": ("WAV", "PCM_16"),
    "wav-float": ("WAVEX", "FLOAT"),
    "wav-adpcm": ("WAV", "IMA_ADPCM"),
    "rf64": ("RF64", "PCM_24"),
    "w64": ("W64", "PCM_16"),
    "aiff": ("AIFF", "PCM_16"),
    "caf": ("CAF", "PCM_16"),
    "au": ("AU", "PCM_16"),
    "caf-alac": ("CAF", "ALAC_16"),
    "flac": ("FLAC", "PCM_16"),
    "vorbis": ("OGG", "VORBIS"),
}
ENCODED = {
    "wavpack": ("wv", "wavpack", None, None),
    "mp3": ("mp3", "libmp3lame", None, None),
    "mp3-bare": ("mp3", "libmp3lame", None, {"write_xing": "0"}),
    "aac": ("adts", "aac", None, None),
    "ac3": ("ac3", "ac3", None, None),
    "m4a": ("ipod", "aac", None, None),
    "m4a-alac": ("ipod", "alac", None, None),
    "opus": ("ogg", "libopus", None, None),
    "wma": ("asf", "wmav2", None, None),
    "webm": ("webm", "libopus", None, None),
    "webm-live": ("webm", "libopus", None, {"live": "1", "cluster_time_limit": "500"}),
    "mp4": ("mp4", "aac", "mpeg4", None),
    "mp4-fragments": ("mp4", "aac", "mpeg4", {"movflags": "delay_moov", "frag_duration": "500000"}),
    "mkv": ("matroska", "ac3", "mpeg4", None),
    "avi": ("avi", "libmp3lame", "mpeg4", None),
    "wmv": ("asf", "wmav2", "wmv2", None),
    "flv": ("flv", "aac", "flv", None),
    "ts": ("mpegts", "mp2", "mpeg2video", None),
    "mpg": ("mpeg", "mp2", "mpeg1video", None),
}
KINDS = [*SAVED, *ENCODED]
# Zero bytes are sound in these, like any others.
UNCOMPRESSED = ["wav", "wav-float", "wav-adpcm", "rf64", "w64", "aiff", "caf", "au"]
# These state no length, so what is left of one is a recording that was stopped.
ENDLESS = ["mp3-bare", "aac", "ac3", "webm-live", "mp4-fragments", "ts", "mpg", "vorbis", "opus"]
# The file does not record the encoder's delay.
LATE = {"mp3-bare": 1105, "aac": 1024, "avi": 1105}
VIDEOS = ["mp4", "mkv", "wmv", "flv", "ts", "mpg"]


def make(path, kind, audio=SOUND, rate=RATE, **more):
    if kind in SAVED:
        return save(path, *SAVED[kind], audio, rate)
    container, codec, video, options = ENCODED[kind]
    return encode(path, audio, rate, container, codec, **{"video": video, "options": options} | more)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The bytes of each kind of file."""
    return cache(lambda kind: make(tmp_path_factory.mktemp("clean") / kind, kind).read_bytes())


@pytest.fixture
def read(tmp_path):
    """The audio and the notes of a path, or of these bytes."""

    def read(content, **options):
        if isinstance(content, bytes | bytearray):
            (tmp_path / "take").write_bytes(content)
            content = tmp_path / "take"
        with open_recording(content, **options) as recording:
            return recording[:, :], " ".join(recording.details.notes)

    return read


def assert_in_line(audio, original=SOUND):
    """To the sample, whatever a codec does at the two ends."""
    end = original.shape[1] - 3000
    early, exact, late = (
        error_db(audio[:, 3000 + at : end + at], original[:, 3000:end]) for at in (-1, 0, 1)
    )
    assert exact < min(early, late, -17)


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_file_is_in_line_with_its_original_and_gets_no_note(clean, read, kind):
    audio, notes = read(clean(kind))
    assert notes == "" and 0 <= audio.shape[1] - SOUND.shape[1] < 2100
    assert_in_line(audio[:, LATE.get(kind, 0) :])


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_anywhere_is_refused_or_loses_no_more_than_was_cut(clean, read, kind):
    data, random = clean(kind), np.random.default_rng(0)
    whole, _ = read(data)
    for end in random.integers(len(data) // 20, len(data), TRIALS):
        try:
            audio, _ = read(data[:end])
        except SepcoreError as error:
            assert re.match(r"'take' .*(cut short|damaged|too short|no sound track)", str(error))
            continue
        assert kind in ENDLESS or audio.shape == whole.shape, end
        assert audio.shape[1] / whole.shape[1] > end / len(data) - 0.2, end
        sure = max(0, audio.shape[1] - 1536)
        np.testing.assert_allclose(audio[:, :sure], whole[:, :sure], atol=1e-4, err_msg=str(end))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in UNCOMPRESSED])
@pytest.mark.parametrize("to_the_end", [False, True])
def test_zeros_anywhere_are_refused_or_leave_all_other_sound_in_its_place(clean, read, kind, to_the_end):
    data, random = clean(kind), np.random.default_rng(1)
    whole, _ = read(data)
    for start in (0, 50, len(data) - 2400, *random.integers(0, len(data), TRIALS)):
        stop = len(data) if to_the_end else min(len(data), start + random.choice([512, 4096, 16_384]))
        try:
            audio, notes = read(data[:start] + bytes(stop - start) + data[stop:])
        except SepcoreError as error:
            assert str(error).startswith("'take' ")
            continue
        case = f"bytes {start} to {stop} of {len(data)}: {notes}"
        assert abs(audio.shape[1] - whole.shape[1]) <= 1024 or "cut short" in notes, case
        length = min(audio.shape[1], whole.shape[1])
        wrong = np.flatnonzero(np.abs(audio[:, :length] - whole[:, :length]).max(axis=0) > 0.05)
        # A frame that is zeroed in part has no checksum to fail, and spoils its neighbour.
        spoilt = 8192 + RATE * sum(map(float, re.findall(r"no sound for (\S+) s", notes)))
        assert not len(wrong) or np.ptp(wrong) < spoilt, case


@pytest.mark.parametrize("kind", VIDEOS)
def test_sound_that_starts_after_its_picture_starts_with_silence(tmp_path, read, kind):
    for delay in (1.5, *np.random.default_rng(2).integers(100, 4000, 2) / 1000):
        audio, _ = read(make(tmp_path / "late", kind, stamp=lambda time, delay=delay: time + delay))
        start = round(delay * RATE)
        assert not audio[:, : start - 2100].any()
        # Some containers count in milliseconds.
        shifts = range(start - 48, start + 49)
        assert (
            min(error_db(audio[:, at + 90_000 : at + 99_000], SOUND[:, 90_000:99_000]) for at in shifts) < -20
        )


@pytest.mark.parametrize("kind", ["mp4", "mkv", "flv"])
def test_sound_that_starts_before_its_picture_is_all_kept(tmp_path, read, kind):
    assert_in_line(read(make(tmp_path / "early", kind, picture_start=1))[0][:, 1024 * (kind == "flv") :])


@pytest.mark.parametrize("kind", [*VIDEOS[:-1], "webm", "webm-live", "mp4-fragments"])
@pytest.mark.parametrize("length", [0.05, 1.3])
def test_a_gap_in_the_stamps_is_silence_and_a_note(tmp_path, clean, read, kind, length):
    path = make(tmp_path / "gap", kind, stamp=lambda time: None if 1 < time < 1 + length else time)
    (audio, notes), (whole, _) = read(path), read(clean(kind))
    assert audio.shape == whole.shape
    assert re.search(r"no sound for [01]\.\d\d s at 1\.\d\d s; silence", notes)
    assert not audio[:, round(1.1 * RATE) : round((0.95 + length) * RATE)].any()
    assert_in_line(audio[:, -30_000:], whole[:, -30_000:])


def test_stamps_that_only_jitter_or_drift_leave_the_sound_whole(tmp_path, clean, read):
    random = np.random.default_rng(3)
    for stamp in (lambda time: time + random.uniform(0, 0.018) * (time > 0), lambda time: 1.03 * time):
        audio, notes = read(make(tmp_path / "uneven", "webm-live", stamp=stamp))
        assert notes == ""
        np.testing.assert_array_equal(audio, read(clean("webm-live"))[0])


@pytest.mark.parametrize("speed", [0.95, 1.05])
def test_a_drifting_clock_is_followed_under_a_picture(tmp_path, read, speed):
    audio, notes = read(make(tmp_path / "drift", "mkv", stamp=lambda time: speed * time))
    assert audio.shape[1] / RATE == pytest.approx(3.03 * speed, abs=0.05)
    assert "places" in notes


def test_a_gap_past_the_limit_is_refused_before_it_is_filled(tmp_path, read):
    path = make(tmp_path / "gap", "mkv", stamp=lambda time: time + 10**6 * (time > 1))
    with pytest.raises(SepcoreError, match="longer than the limit"):
        read(path, limits=Limits(600, 10**7, decoded_bytes=10**7))


@pytest.mark.parametrize("kind", [kind for kind in UNCOMPRESSED if kind != "wav-adpcm"])
@pytest.mark.parametrize("stated_seconds", [0, 0.1])
def test_a_header_that_was_never_updated_loses_nothing(tmp_path, clean, read, kind, stated_seconds):
    stale = make(tmp_path / "stale", kind, SOUND[:, : round(stated_seconds * RATE)]).read_bytes()
    audio, notes = read(stale + clean(kind)[len(stale) :])
    np.testing.assert_array_equal(audio, read(clean(kind))[0])
    assert ("all 3.01 s were read" in notes) == bool(stated_seconds)


@pytest.mark.parametrize(
    "after",
    [
        b"LIST\x18\0\0\0INFOINAM\x0c\0\0\0a long title",
        b"\0iXML\x20\0\0\0" + b"x" * 32,
        b"TAG" + b"x" * 125,
        bytes(512),
    ],
)
def test_what_follows_a_wavs_sound_is_not_sound(clean, read, after):
    assert read(clean("wav") + after)[0].shape == SOUND.shape


@pytest.mark.parametrize("offsets", [[4], [40], [4, 40]])
def test_a_wav_header_that_counts_itself_is_read(clean, read, offsets):
    data = bytearray(clean("wav"))
    for at in offsets:
        data[at : at + 4] = (int.from_bytes(data[at : at + 4], "little") + 44).to_bytes(4, "little")
    audio, notes = read(data)
    assert (audio.shape, notes) == (SOUND.shape, "")


@pytest.mark.parametrize(("kind", "header"), [("wav", 44), ("caf", 4096)])
def test_a_cut_at_a_packets_end_is_refused(clean, read, kind, header):
    with pytest.raises(SepcoreError, match=r"cut short: it holds 1\.37 s"):
        read(clean(kind)[: header + 4 * 65_536])


@pytest.mark.parametrize("kind", ["mp3", "mp3-bare", "m4a", "flac", "aac", "ac3"])
def test_a_stopped_download_is_refused_with_how_much_is_sound(tmp_path, clean, read, kind):
    data = clean(kind)
    if kind == "m4a":  # with its index first, as on the web
        data = make(
            tmp_path / "web", kind, options={"frag_duration": "9000000", "movflags": "empty_moov"}
        ).read_bytes()
    with pytest.raises(SepcoreError, match=r"holds (1\.9|2\.[01])\d s of sound.* last 33% is zero bytes"):
        read(data[: 2 * len(data) // 3].ljust(len(data), b"\0"))


@pytest.mark.parametrize("kind", ["mp3-bare", "aac", "ac3", "webm-live", "ts"])
def test_a_recording_that_was_killed_is_read_with_a_note(clean, read, kind):
    audio, notes = read(clean(kind)[: len(clean(kind)) // 2 + 7])
    assert audio.shape[1] > RATE and "may be cut short" in notes


@pytest.mark.parametrize("kind", ["vorbis", "opus", "mp3", "wav", "m4a", "webm", "flv", "wma"])
def test_joined_files_give_both_parts_whatever_their_form(tmp_path, clean, read, kind):
    first = make(tmp_path / "first", kind, sweep(24_000), 24_000).read_bytes()
    audio, notes = read(first + clean(kind))
    length = audio.shape[1] - read(clean(kind))[0].shape[1]
    assert notes == "" and len(audio) == 2 and RATE <= length < RATE + 2100
    assert_in_line(audio, sweep(RATE).repeat(2, axis=0))
    assert_in_line(audio[:, length:])


@pytest.mark.parametrize("between", [bytes(700), b"junk" * 50])
def test_junk_after_an_mp3s_tag_neither_moves_its_sound_nor_hides_a_cut(clean, read, between):
    start = clean("mp3").index(b"\xff\xfb")
    data = clean("mp3")[:start] + between + clean("mp3")[start:]
    assert_in_line(read(data)[0])
    with pytest.raises(SepcoreError, match="cut short"):
        read(data[:30_000])


def test_ogg_flac_that_starts_late_has_no_gap(tmp_path, read):
    path = encode(tmp_path / "late", SOUND, RATE, "ogg", "flac", stamp=lambda time: time + 0.025)
    np.testing.assert_allclose(read(path)[0], SOUND, atol=1e-4)


@pytest.mark.parametrize("kind", ["wma", "flv", "mkv", "avi"])
def test_a_file_written_to_a_pipe_is_whole(tmp_path, clean, read, kind):
    audio, notes = read(make(tmp_path / "piped", kind, seekable=False))
    assert (audio.shape, notes) == (read(clean(kind))[0].shape, "")


def test_a_file_of_countless_pieces_is_refused(clean, read):
    with pytest.raises(SepcoreError, match="too many pieces"):
        read(clean("webm-live") + b"\xec\x80" * 100_000, limits=Limits(10, 10**7))


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_a_silent_first_track_is_passed_over_and_named(tmp_path, read, kind):
    path = make(tmp_path / "screen", kind, [0 * SOUND, SOUND[:1]])
    audio, notes = read(path)
    assert_in_line(audio, SOUND[:1])
    assert notes == "'screen' has sound tracks 1 (stereo), 2 (mono). Track 2 was read, as track 1 is silent."
    audio, notes = read(path, track=1)
    assert (len(audio), np.abs(audio).max() < 1e-4, notes) == (2, True, "")
    with pytest.raises(SepcoreError, match=r"no sound track 3; it has 1 \(stereo\), 2 \(mono\)"):
        read(path, track=3)


def test_of_two_tracks_with_sound_the_default_is_read(tmp_path, read):
    data = make(tmp_path / "film", "mp4", [SOUND, SOUND[:1]]).read_bytes()
    audio, notes = read(data)
    assert len(audio) == 2 and notes.endswith("2 (mono). Track 1 was read.")
    # An MP4's default track is the one that its header enables.
    _, first, second = (found.end() + 3 for found in re.finditer(b"tkhd", data))
    swapped = bytearray(data)
    swapped[first], swapped[second] = data[second], data[first]
    audio, notes = read(swapped)
    assert len(audio) == 1 and notes.endswith("Track 2 was read.")
