"""Decoding a sound track: all that FFmpeg can decode, each frame at its time, and silence in the gaps."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream

from sepcore.audio.container import AudioFile, demux
from sepcore.audio.limits import Limits
from sepcore.audio.metadata import id3_size
from sepcore.audio.parts import RESTART_SECONDS
from sepcore.audio.recording import AudioFormat, Block

_BARE = ("mp3", "aac", "ac3", "eac3")  # these are frames with no container, and so with no time stamps
_RAGGED = (*_BARE, "mpeg", "mpegts", "wav")  # these may begin or end with a tag, or with half a frame
_ENCODER_DELAYS = {"aac": 1024, "mp3float": 1105, "mp2": 481, "mp2float": 481, "ac3": 256, "eac3": 256}
_JITTER_FRAMES = 24  # stamps that jitter come back within so many frames; after a gap they stay late
_LIP_SYNC_SECONDS = 0.045  # the threshold of detection in ITU-R BT.1359
_SPLICE_SECONDS = 10  # FFmpeg too closes up a longer jump in a broadcast


class _Frame(NamedTuple):
    samples: np.ndarray  # float32 (samples, channels)
    format: AudioFormat
    lost: float  # the seconds before it that could not be decoded
    offset: float  # its stamp, less the length of all that comes before it


def decode(parts: list[AudioFile], track: int, limits: Limits, notes: list[str]) -> Iterator[Block]:
    """Yield a sound track frame by frame, in a format that may change. Then add to `notes`."""
    label, seconds, faults = parts[0].label, 0.0, defaultdict(list)
    for part in parts:
        with part.open() as container:
            shift = 0  # the samples of silence to add, or if negative, of sound to cut
            for (samples, format, *_), change, fault in _place(container, container.streams.audio[track - 1]):
                if fault:
                    faults[fault].append((seconds, abs(change)))
                seconds += change + len(samples) / format.rate
                limits.check(label, seconds=seconds)  # before a long gap is filled
                shift += round(change * format.rate)
                for done in range(0, shift, 4096):
                    yield np.zeros((min(4096, shift - done), len(format.channels)), np.float32), format
                yield samples[max(0, -shift) :], format
                shift = min(0, shift + len(samples))
    for fault, spans in faults.items():
        where = "at" if len(spans) == 1 else f"in {len(spans)} places, the first at"
        amount = f"{sum(length for _, length in spans):.2f} s {where} {spans[0][0]:.2f} s"
        notes.append(f"{label} {fault.format(amount)}.")


def _place(container: InputContainer, stream: av.AudioStream) -> Iterator[tuple[_Frame, float, str]]:
    """Yield each frame, the seconds to add before it or to cut from it, and the wording of any note."""
    frames, name, codec = _frames(container, stream), container.format.name, stream.codec_context
    if not (ahead := deque(islice(frames, _JITTER_FRAMES))):
        return
    videos = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
    video_start = min((_start(each) for each in videos if each.start_time is not None), default=None)
    min_gap = 0.1 if name == "ogg" else 0.01  # Ogg can lose only whole pages
    first, offset, drift = ahead[0], ahead[0].offset, 0.0
    yield first._replace(samples=first.samples[:0]), _lead(stream, first, video_start), ""
    while ahead:
        offsets = [each.offset for each in ahead]
        step = min(max(offset, min(offsets)), max(offsets)) - offset  # as much as the next frames agree on
        frame, offset = ahead.popleft(), offset + step
        ahead.extend(islice(frames, 1))
        if step < -RESTART_SECONDS or (step > _SPLICE_SECONDS and name in ("mpeg", "mpegts", "ogg")):
            step = 0  # the clock was reset, and no time has passed
        elif step < min_gap:  # a clock that only drifts matters only under a picture
            drift += step if video_start is not None else 0
            step, drift = (drift, 0) if abs(drift) > _LIP_SYNC_SECONDS else (0, drift)
        if frame.lost:  # in AMR that is only a pause, which FFmpeg 8 cannot decode
            fault = "" if "amr" in codec.name else "has {} that cannot be decoded; silence stands there"
        elif step < 0:
            fault = "has sound that overlaps by {}; that was left out, to keep in step with the picture"
        else:
            fault = "has no sound for {}; silence stands there" if step else ""
        yield frame, frame.lost + step, fault


def _lead(stream: av.AudioStream, first: _Frame, video_start: float | None) -> float:
    """Return the seconds from the file's start to its sound's, or if negative, the encoder's delay."""
    codec, is_wma = stream.codec_context.name, _is_ffmpeg_wma(stream)
    delay = (len(first.samples) if is_wma else _ENCODER_DELAYS.get(codec, 0)) / first.format.rate
    if video_start is not None:
        lead = first.offset - video_start
        # A container with no field for the delay records it by starting the picture that much later.
        return -delay if abs(lead + delay) <= 0.001 else lead if lead > 0.001 else 0
    # AC-3's delay is the same whoever encodes it. A short first frame has lost it already.
    is_known = is_wma or (codec.endswith("ac3") and len(first.samples) % 1536 == 0)
    starts = [_start(each) for each in stream.container.streams.audio if each.start_time is not None]
    return max(0, _start(stream) - min(starts, default=0)) - delay * is_known


def _frames(container: InputContainer, stream: av.AudioStream) -> Iterator[_Frame]:
    """Decode each packet, and pass over any that fails."""
    name, codec, tick = container.format.name, stream.codec_context, float(stream.time_base or 0)
    if _is_ffmpeg_wma(stream) or (name, codec.name) == ("caf", "alac"):
        codec.options["flags2"] = "+skip_manual"  # or FFmpeg would trim real sound
    # FFmpeg removes an MP4 encoder's delay, but not the padding that fills its last frame.
    stop = _start(stream) + (stream.duration or 0) * tick if name.startswith("mov") else 0
    key, lost, length, offset = None, 0.0, 0.0, _start(stream)
    for packet in _without_id3(demux(container, stream)) if name == "mp3" else demux(container, stream):
        try:
            decoded = stream.decode(packet)
        except av.FFmpegError:
            bit_rate = name in _BARE and codec.bit_rate  # damage runs bare frames together into one packet
            lost += 8 * packet.size / bit_rate if bit_rate else (packet.duration or 1) * tick
            continue
        for frame in decoded:
            lost = 0 if key is None and name in _RAGGED else lost
            if key != (key := (frame.rate, frame.layout.name, frame.format.name)):
                format = AudioFormat(frame.rate, tuple(each.name for each in frame.layout.channels))
                to_float = av.AudioResampler("flt")
            if frame is decoded[0] and frame.time is not None and name not in _BARE:
                lost = max(0, frame.time - length - offset) if lost else 0  # the stamp knows better
                offset = frame.time - length - lost
            left = round((stop - (frame.time or 0)) * frame.rate)
            samples = to_float.resample(frame)[0].to_ndarray().reshape(frame.samples, -1)
            yield _Frame(samples[: left if stop and left > 0 else None], format, lost, offset)
            lost, length = 0, length + lost + frame.samples / frame.rate
    if key and lost > (max(1, length / 4) if name in _RAGGED else 0):  # less may be only a tag
        yield _Frame(samples[:0], format, lost, offset)


def _without_id3(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Take out the tags between an MP3's frames, which FFmpeg would take for damage."""
    skip = 0
    for packet in packets:
        data = bytes(packet)
        while data.startswith((b"ID3", b"TAG"), skip):
            skip += id3_size(data[skip:]) if data.startswith(b"ID3", skip) else 128
        if skip < len(data) or not data:
            yield av.Packet(data[skip:]) if skip and data else packet
        skip = max(0, skip - len(data))


def _is_ffmpeg_wma(stream: av.AudioStream) -> bool:
    """Return whether FFmpeg encoded this WMA. It adds one frame of delay, where Microsoft adds two."""
    return "wmav" in stream.codec_context.name and "Lavf" in stream.container.metadata.get("encoder", "")


def _start(stream: Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))
