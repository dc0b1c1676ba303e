"""All the sound that FFmpeg can decode, at its own time, and a note for what is missing."""

import io
import itertools
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest

from sepcore.audio import Limits, open_recording
from sepcore.errors import SepcoreError
from tests.media import encode, error_db, save, sweep

RATE = 48_000
SOUND = sweep(RATE, 3.01, 2)
TRIALS = int(os.environ.get("SEPCORE_TRIALS", 3))  # of each damage to each kind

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
STATE_LENGTH = ["wav", "rf64", "aiff", "flac", "wavpack", "mp3", "webm", "mkv", "avi", "flv"]
STAMP_EACH_PACKET = ["m4a", "mp4", "webm", "webm-live", "mkv", "flv", "ts"]
# The file does not record the encoder's delay.
LATE = {"mp3-bare": 1105, "aac": 1024, "avi": 1105}
LONGEST_FRAME = 4608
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


def error_near(audio, start, original):
    """The least error in dB within a millisecond of `start`, as some containers count no finer."""
    starts = range(start - 48, start + 49)
    return min(error_db(audio[:, at : at + original.shape[1]], original) for at in starts)


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_file_is_in_line_with_its_original_and_gets_no_note(clean, read, kind):
    audio, notes = read(clean(kind))
    assert notes == "" and 0 <= audio.shape[1] - SOUND.shape[1] < 2100
    assert_in_line(audio[:, LATE.get(kind, 0) :])


def decodable_samples(data):
    """How many samples FFmpeg decodes from these bytes, if it is told to pass over every bad packet."""
    sizes = []
    with suppress(av.FFmpegError, IndexError), av.open(io.BytesIO(data)) as container:
        if container.streams.audio[0].codec_context is None:
            return 0
        for packet in container.demux(container.streams.audio[0]):
            with suppress(av.FFmpegError):
                if any(bytes(packet)):
                    sizes += [frame.samples for frame in packet.decode()]
    return sum(sizes) - max(sizes, default=0)  # less one frame, which a checksum may rule out


def read_unless_silent(read, data):
    """The audio and the notes, or None for a refusal, which is right only if FFmpeg finds no sound either."""
    try:
        audio, notes = read(data)
    except SepcoreError as error:
        assert str(error).startswith("'take' ") and decodable_samples(data) <= LONGEST_FRAME, str(error)
        return None
    assert audio.shape[1] >= decodable_samples(data) - LONGEST_FRAME
    return audio, notes


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_anywhere_leaves_the_sound_before_it(clean, read, kind):
    data, random = clean(kind), np.random.default_rng(0)
    whole, _ = read(data)
    for end in random.integers(len(data) // 20, len(data), TRIALS):
        if found := read_unless_silent(read, data[:end]):
            audio, notes = found
            if kind in STATE_LENGTH and whole.shape[1] - audio.shape[1] > RATE:
                assert "cut short" in notes, end
            sure = max(0, audio.shape[1] - LONGEST_FRAME)
            np.testing.assert_allclose(audio[:, :sure], whole[:, :sure], atol=1e-4, err_msg=str(end))


@pytest.mark.parametrize("kind", KINDS)
def test_damage_anywhere_leaves_all_that_ffmpeg_decodes_and_at_its_time(clean, read, kind):
    data, random = clean(kind), np.random.default_rng(1)
    whole, _ = read(data)
    for start in random.integers(len(data) // 2, 2 * len(data) // 3, TRIALS):
        size = random.choice([64, 512, 4096])
        junk = bytes(size) if random.random() < 0.5 or kind == "wav-float" else random.bytes(size)
        audio, notes = read_unless_silent(read, data[:start] + junk + data[start + size :])
        case = f"{size} bytes at {start}: {notes}"
        np.testing.assert_allclose(audio[:, :4000], whole[:, :4000], atol=1e-4, err_msg=case)
        if kind in STAMP_EACH_PACKET and audio.shape[1] < whole.shape[1] - LONGEST_FRAME:
            assert notes, case  # FFmpeg may find no packet after the damage
        elif kind in STAMP_EACH_PACKET:
            assert error_near(audio, 130_000, whole[:, 130_000:135_000]) < -15, case


@pytest.mark.parametrize("kind", VIDEOS)
def test_sound_that_starts_after_its_picture_starts_with_silence(tmp_path, read, kind):
    for delay in (1.5, *np.random.default_rng(2).integers(100, 4000, 2) / 1000):
        audio, _ = read(make(tmp_path / "late", kind, stamp=lambda time, delay=delay: time + delay))
        start = round(delay * RATE)
        assert not audio[:, : start - 2100].any()
        assert error_near(audio, start + 90_000, SOUND[:, 90_000:99_000]) < -20


@pytest.mark.parametrize("kind", ["mp4", "mkv", "flv"])
def test_sound_that_starts_before_its_picture_is_all_kept(tmp_path, read, kind):
    assert_in_line(read(make(tmp_path / "early", kind, picture_start=1))[0][:, 1024 * (kind == "flv") :])


@pytest.mark.parametrize("kind", [*VIDEOS[:-1], "webm", "webm-live", "mp4-fragments"])
@pytest.mark.parametrize("length", [0.05, 1.3])
def test_a_gap_in_the_stamps_is_silence_and_a_note(tmp_path, clean, read, kind, length):
    path = make(tmp_path / "gap", kind, stamp=lambda time: None if 1 < time < 1 + length else time)
    (audio, notes), (whole, _) = read(path), read(clean(kind))
    assert abs(audio.shape[1] - whole.shape[1]) <= 48
    assert re.search(r"no sound for [01]\.\d\d s at 1\.\d\d s; silence", notes)
    assert not audio[:, round(1.1 * RATE) : round((0.95 + length) * RATE)].any()
    assert error_near(audio, 130_000, whole[:, 130_000:135_000]) < -20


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


@pytest.mark.parametrize("kind", ["wav", "wav-float", "rf64", "aiff", "caf", "w64"])
@pytest.mark.parametrize("stated_seconds", [0, 0.1])
def test_a_header_that_was_never_updated_loses_nothing(tmp_path, clean, read, kind, stated_seconds):
    stale = make(tmp_path / "stale", kind, SOUND[:, : round(stated_seconds * RATE)]).read_bytes()
    audio, notes = read(stale + clean(kind)[len(stale) :])
    np.testing.assert_array_equal(audio, read(clean(kind))[0])
    assert "more than its header states" in notes or not stated_seconds


@pytest.mark.parametrize(("kind", "size"), [("aiff", bytes(4)), ("w64", b"\xff" * 8)])
def test_a_file_that_was_written_to_a_pipe_loses_nothing(clean, read, kind, size):
    piped = bytearray(clean(kind))
    for at in (4, piped.find(b"SSND") + 4) if kind == "aiff" else (16, piped.find(b"data") + 16):
        piped[at : at + len(size)] = size
    audio, notes = read(piped)
    np.testing.assert_array_equal(audio, read(clean(kind))[0])
    assert notes == ""


def test_sound_that_ffmpeg_leaves_unread_gets_a_note(clean, read):
    audio, notes = read(clean("m4a") + clean("au"))
    assert audio.shape == SOUND.shape and "bytes after" in notes and "were not read" in notes


@pytest.mark.parametrize(
    "kinds", [("mp3", "mp3"), *itertools.permutations(["wav", "aiff", "mp3", "vorbis"], 2)], ids="+".join
)
def test_common_formats_are_joined_to_the_sample(clean, read, kinds):
    audio, notes = read(b"".join(map(clean, kinds)))
    assert notes == ""
    np.testing.assert_allclose(audio, np.hstack([read(clean(kind))[0] for kind in kinds]), atol=1e-4)


@pytest.mark.parametrize(
    "after",
    [
        b"LIST\x18\0\0\0INFOINAM\x0c\0\0\0a long title",
        b"\0iXML\0\x20\0\0" + b"x" * 8192,
        b"ID3\3\0\0\0\0\x40\0" + b"x" * 8192,
        b"TAG" + b"x" * 125,
        bytes(8192),
    ],
    ids=["list", "ixml", "id3v2", "id3v1", "zeros"],
)
def test_what_follows_a_wavs_sound_is_not_sound(clean, read, after):
    audio, notes = read(clean("wav") + after)
    assert (audio.shape, notes) == (SOUND.shape, "")


@pytest.mark.parametrize("offsets", [[4], [40], [4, 40]])
def test_a_wav_header_that_counts_itself_is_read(clean, read, offsets):
    data = bytearray(clean("wav"))
    for at in offsets:
        data[at : at + 4] = (int.from_bytes(data[at : at + 4], "little") + 44).to_bytes(4, "little")
    audio, notes = read(data)
    assert (audio.shape, notes) == (SOUND.shape, "")


@pytest.mark.parametrize("kind", ["mp3", "mp3-bare", "m4a", "flac"])
def test_a_download_that_stopped_and_left_zeros_gives_what_it_holds_and_a_note(tmp_path, clean, read, kind):
    data = clean(kind)
    if kind == "m4a":  # with its index first, as on the web
        data = make(
            tmp_path / "web", kind, options={"frag_duration": "9000000", "movflags": "empty_moov"}
        ).read_bytes()
    audio, notes = read(data[: 2 * len(data) // 3].ljust(len(data), b"\0"))
    assert re.search(r"(at|has) (1\.9|2\.[01])\d s", notes)
    np.testing.assert_allclose(audio[:, :90_000], read(data)[0][:, :90_000], atol=1e-4)


def test_a_fragmented_mp4_whose_recorder_was_killed_is_read_with_a_note(clean, read):
    data = clean("mp4-fragments")
    audio, notes = read(data[: frame_offsets(data)[100] + 20])
    assert_in_line(audio, SOUND[:, :100_000])
    assert "at 2.11 s that cannot be decoded" in notes


def frame_offsets(data):
    with av.open(io.BytesIO(data)) as container:
        return [packet.pos for packet in container.demux(audio=0) if packet.size]


@pytest.mark.parametrize("kind", ["mp3", "mp3-bare", "ac3"])
@pytest.mark.parametrize("spoilt_bytes", [4, 3000])
def test_a_bad_frame_or_a_dropout_is_silence_and_a_note_with_its_time(clean, read, kind, spoilt_bytes):
    data, offsets = bytearray(clean(kind)), frame_offsets(clean(kind))
    start = offsets[len(offsets) // 2]
    data[start : start + spoilt_bytes] = b"U" * spoilt_bytes
    (audio, notes), (whole, _) = read(data), read(clean(kind))
    assert re.fullmatch(r"'take' has 0\.\d\d s at 1\.[45]\d s that cannot be decoded; silence .*", notes)
    assert 0 <= audio.shape[1] - whole.shape[1] < 1152  # the last frame may keep its padding
    assert_in_line(audio[:, 90_000:140_000], whole[:, 90_000:140_000])


def test_a_broadcast_that_lost_packets_keeps_its_time(clean, read):
    data = clean("ts")
    audio, notes = read(data[: 188 * 300] + data[188 * 330 :])
    whole, _ = read(data)
    assert audio.shape == whole.shape and re.search(r"at [12]\.\d\d s", notes)
    assert_in_line(audio[:, -20_000:], whole[:, -20_000:])


@pytest.mark.parametrize("kind", ["vorbis", "opus", "mp3", "aac", "flac", "m4a", "webm", "flv", "ts"])
def test_stray_bytes_after_the_end_change_nothing(clean, read, kind):
    audio, notes = read(clean(kind) + np.random.default_rng(0).bytes(57))
    assert notes == ""
    np.testing.assert_array_equal(audio, read(clean(kind))[0])


@pytest.mark.parametrize("kind", ["mp3", "mp3-bare", "aac"])
@pytest.mark.parametrize(
    "tag",
    [b"TAG" + b"x" * 125, b"ID3\3\0\0\0\0\x40\0" + b"a title " * 1024],
    ids=["1", "2"],
)
def test_an_id3_tag_between_frames_changes_nothing(clean, read, kind, tag):
    at = frame_offsets(clean(kind))[50]
    audio, notes = read(clean(kind)[:at] + tag + clean(kind)[at:])
    whole, _ = read(clean(kind))
    assert notes == "" and audio.shape[1] < whole.shape[1] + 1152  # the last frame may keep its padding
    np.testing.assert_array_equal(audio[:, : whole.shape[1]], whole)


@pytest.mark.parametrize("kind", ["mp3", "mp3-bare", "aac", "ac3"])
@pytest.mark.parametrize("stray", [bytes(300), b"\x01stray" * 30], ids=["zeros", "text"])
def test_stray_bytes_before_the_first_frame_change_nothing(clean, read, kind, stray):
    audio, notes = read(stray + clean(kind))
    assert notes == ""
    np.testing.assert_array_equal(audio, read(clean(kind))[0])


@pytest.mark.parametrize("container", ["amr", "3gp"])
def test_a_phone_memos_pauses_keep_their_length_and_get_no_note(tmp_path, read, container):
    # Frames of 20 ms: speech at 12.2 kbit/s, then a pause's description and its empty frames.
    speech = b"".join(b"\x3c" + np.random.default_rng(seed).bytes(31) for seed in range(10))
    pause = b"\x44" + bytes(5) + b"\x7c" * 19
    path = tmp_path / "memo"
    path.write_bytes(b"#!AMR\n" + pause + speech + pause + speech + pause)
    if container == "3gp":
        with av.open(io.BytesIO(path.read_bytes())) as memo, av.open(path, "w", "3gp") as output:
            stream = output.add_stream_from_template(memo.streams.audio[0], opaque=True)
            for packet in filter(lambda each: each.size, memo.demux()):
                packet.stream = stream
                output.mux(packet)
    audio, notes = read(path)
    assert notes == ""
    levels = audio.reshape(8, 1600).std(axis=1)  # FFmpeg 9 fills a pause with comfort noise
    assert sorted(np.argsort(levels)[-2:]) == [2, 5] and levels[1] < levels[2] / 10


def test_an_m4a_whose_long_delay_is_in_its_itunes_tag_gets_no_note(tmp_path, read):
    def box(name, body):
        return (8 + len(body)).to_bytes(4) + name + body

    # With the encoder's own 1,024 samples, that is a delay of 2,048. iTunes pads the end to a whole frame.
    sound = np.pad(sweep(8000, 3), [(0, 0), (1024, 576)])
    text = b" 00000000 00000800 00000240 0000000000005DC0"
    item = box(b"mean", bytes(4) + b"com.apple.iTunes") + box(b"name", bytes(4) + b"iTunSMPB")
    tag = box(b"----", item + box(b"data", b"\0\0\0\1" + bytes(4) + text))
    # The new tag takes the place of a comment of the same size.
    tags, options = {"comment": "x" * (len(tag) - 24)}, {"use_editlist": "0"}
    data = encode(tmp_path / "memo", sound, 8000, "ipod", "aac", tags=tags, options=options).read_bytes()
    at = data.index(b"\xa9cmt") - 4
    audio, notes = read(data[:at] + tag + data[at + len(tag) :])
    assert notes == "" and 0 <= audio.shape[1] - 24_000 < 1024
    assert_in_line(audio, sweep(8000, 3))


@pytest.mark.parametrize(("first", "last", "note"), [(0, 47, "0.98 s at 0.00"), (94, None, "1.0. s at 1.9.")])
def test_packets_that_cannot_be_decoded_are_not_called_missing(clean, read, first, last, note):
    data, offsets = bytearray(clean("m4a")), [*frame_offsets(clean("m4a")), clean("m4a").index(b"moov") - 4]
    start, stop = offsets[first], offsets[last or -1]
    data[start:stop] = b"\xff" * (stop - start)
    audio, notes = read(data)
    assert re.fullmatch(f"'take' has {note} s that cannot be decoded; silence stands there.", notes)
    assert 0 <= audio.shape[1] - SOUND.shape[1] < 1024
    assert_in_line(audio[:, 50_000:90_000], SOUND[:, 50_000:90_000])


JOINED = ["vorbis", "opus", "mp3", "wav", "rf64", "aiff", "m4a", "mp4-fragments", "webm", "webm-live"]


@pytest.mark.parametrize("kind", JOINED)
@pytest.mark.parametrize(("rate", "channels"), [(RATE, 2), (24_000, 1)])
def test_joined_files_give_every_part_whatever_their_form(tmp_path, clean, read, kind, rate, channels):
    first = make(tmp_path / "first", kind, sweep(rate, 1, channels), rate).read_bytes()
    audio, notes = read(first + clean(kind) + first)
    assert notes == "" and 0 <= audio.shape[1] - 2 * RATE - SOUND.shape[1] < RATE / 4
    assert_in_line(audio[:1], sweep(RATE))
    # Where FFmpeg itself reads on, an encoder's delay stays at the joint.
    second = RATE + np.correlate(audio[0, 100_000:110_000], SOUND[0, 52_000:56_000]).argmax()
    assert_in_line(audio[:, second:])


@pytest.mark.parametrize("name", ["chromium.webm", "chromium.mp4"])
def test_a_browsers_joined_takes_are_all_read(read, name):
    take = (Path(__file__).parents[1] / "data" / name).read_bytes()
    audio, notes = read(3 * take)
    assert notes == ""
    np.testing.assert_array_equal(audio, np.tile(read(take)[0], 3))


def test_junk_after_an_mp3s_tag_neither_moves_its_sound_nor_hides_a_cut(clean, read):
    start = clean("mp3").index(b"\xff\xfb")
    data = clean("mp3")[:start] + b"\x01stray" * 30 + clean("mp3")[start:]
    assert_in_line(read(data)[0])
    assert "cut short" in read(data[:30_000])[1]


def test_ogg_flac_that_starts_late_has_no_gap(tmp_path, read):
    path = encode(tmp_path / "late", SOUND, RATE, "ogg", "flac", stamp=lambda time: time + 0.025)
    np.testing.assert_allclose(read(path)[0], SOUND, atol=1e-4)


@pytest.mark.parametrize("kind", ["wma", "flv", "mkv", "avi"])
def test_a_file_written_to_a_pipe_is_whole(tmp_path, clean, read, kind):
    audio, notes = read(make(tmp_path / "piped", kind, seekable=False))
    assert (audio.shape, notes) == (read(clean(kind))[0].shape, "")


def test_a_file_of_countless_parts_is_refused(tmp_path, monkeypatch, read):
    monkeypatch.setattr("sepcore.audio.parts._MAX_PARTS", 5)
    part = make(tmp_path / "part", "wav", SOUND[:, :10]).read_bytes()
    with pytest.raises(SepcoreError, match="too many files joined"):
        read(part * 6)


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
