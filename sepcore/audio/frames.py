"""Decoding one sound track into frames, and passing over the packets that cannot be decoded."""

from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard

from sepcore.audio.arrays import check_layout
from sepcore.audio.container import (
    ELEMENTARY_STREAMS,
    demux,
    format_of,
    packet_times,
    start_seconds,
    tick_seconds,
)
from sepcore.audio.metadata import stated_seconds
from sepcore.audio.speakers import in_wav_order
from sepcore.audio.timeline import MISSING, PAUSE, UNDECODABLE, AudioFormat, Frame

# These formats store each packet's time. In the others, time is the count of samples so far.
_STAMPED = ("mov", "matroska", "ogg", "asf", "flv", "avi", "mpeg", "mpegts", "flac", "wv")
# A recording in these formats may begin in the middle of a frame, as one of a broadcast does.
_BROADCAST = (*ELEMENTARY_STREAMS, "mpeg", "mpegts", "wav")
_CHECKSUMMED = ("flac", "ac3", "eac3", "wavpack", "ape")
_ZEROS = bytes(32)  # no frame that has a header begins so, but some decoders would accept it
_OGG_HEADER_BYTES = 282  # at most, for each page
_MIN_OGG_PAGE_SECONDS = 0.05  # Vorbis's stamps stray by less
_MAX_LOST_START_SECONDS = 60  # a later start is that of a broadcast which was joined part-way
_LAYER_3 = 0b010  # in the second byte of an MPEG frame
_AMR_PAUSE_BYTES = 7  # AMR marks a pause with packets no larger, which FFmpeg 8 does not decode


def is_ffmpeg_wma(container: InputContainer, stream: av.AudioStream) -> bool:
    """Return whether FFmpeg encoded this WMA. It adds one frame of delay, where Microsoft adds two."""
    tags = {key.lower(): text for key, text in container.metadata.items()}
    return stream.codec_context.name in ("wmav1", "wmav2") and tags.get("encoder", "").startswith("Lavf")


class TrackDecoder:
    """The frames of one sound track. With `lost_start`, its first packets were lost, and it starts at 0.

    Attributes:
        origin: The time at which the sound starts, in seconds. It is known from the first frame on.
        is_cut_short: Whether the sound ended early. It is known after the last frame.
    """

    def __init__(
        self, container: InputContainer, stream: av.AudioStream, label: str, *, lost_start: bool
    ) -> None:
        self._container, self._stream, self._label = container, stream, label
        self._format, codec = format_of(container), stream.codec_context
        self._converters: dict[tuple[int, str, str], Callable[[av.AudioFrame], Frame]] = {}
        self._has_headers = "pcm" not in codec.name and not codec.name.startswith("wma")
        self.origin, self.is_cut_short, self._lost_start = start_seconds(stream), False, lost_start
        # An MP3 starts later than 0 only if it has a header, and then it starts with a whole frame.
        self._may_start_mid_frame = self._format in _BROADCAST and not (self._format == "mp3" and self.origin)
        for other in container.streams:
            if other is not stream:
                other.discard = Discard.all  # so that a video's pictures are not even read
        # FFmpeg would trim real sound from its own WMA, and from the last frame of ALAC in CAF.
        if is_ffmpeg_wma(container, stream) or (self._format == "caf" and codec.name == "alac"):
            codec.options["flags2"] = "+skip_manual"
        if codec.name in _CHECKSUMMED:
            codec.options["err_detect"] = "crccheck+explode"

    def __iter__(self) -> Iterator[Frame]:
        stated = stated_seconds(self._container, self._stream)
        stated_end, is_stamped = self.origin + stated, self._format in _STAMPED
        tick = tick_seconds(self._stream)
        losses = _Losses(self._format, self._stream.codec_context.name, tick)
        if self._lost_start and self.origin < _MAX_LOST_START_SECONDS:
            self.origin, losses.note = 0, UNDECODABLE
        frame, end = None, self.origin
        packets = demux(self._container, self._stream)
        for packet in _restamp_ogg(packets, self._stream) if self._format == "ogg" else packets:
            decoded = self._decode(packet, follows_loss=losses.note != MISSING)
            losses.count(packet, decoded)
            for number, each in enumerate(decoded or ()):
                is_first, frame = frame is None, self._convert(each)
                if is_first and (losses.note == MISSING or self._may_start_mid_frame):
                    self.origin = end = each.time if is_stamped and each.time is not None else end
                    losses.clear()
                frame.time = each.time if is_stamped and not number else None
                if losses.note != MISSING:
                    frame.gap_note = losses.note
                    frame.time = frame.time if is_stamped else end + losses.seconds()
                    losses.clear()
                if self._format == "mov" and frame.time is not None:
                    # FFmpeg removes an MP4 encoder's delay, but not the padding that fills its last frame.
                    left = round((stated_end - frame.time) * each.rate)
                    frame.samples = frame.samples[:left] if left > 0 else frame.samples
                end = (end if frame.time is None else frame.time) + frame.seconds
                yield frame
            if is_stamped and decoded and packet.pts is not None:
                end = max(end, sum(packet_times(packet, tick)))  # a pause can lengthen the last packet
        if frame is None:
            self.is_cut_short = losses.note != MISSING
            return
        # Bad packets at the end keep their time, unless they are one frame that was cut, or trailing bytes.
        if losses.note == PAUSE or (losses.packets > 1 and self._format not in ELEMENTARY_STREAMS):
            end = losses.last_end if is_stamped else end + losses.seconds()
            end = min(end, stated_end) if stated else end
            yield Frame(frame.samples[:0], frame.format, end, losses.note)
        elif losses.packets:
            self.is_cut_short = not stated
        # An MP4's header rounds its length, and may count the encoder's delay into it.
        margin = 0.1 + 2112 / frame.format.rate if self._format == "mov" else 0.001
        self.is_cut_short |= bool(stated) and end < stated_end - margin

    def _decode(self, packet: av.Packet, *, follows_loss: bool) -> list[av.AudioFrame] | None:
        """Return a packet's frames, or None if it cannot be decoded."""
        if self._has_headers and packet.size and memoryview(packet)[: len(_ZEROS)] == _ZEROS:
            return None
        # Damaged bytes of an MP3 often look like a frame of another layer, which would decode as noise.
        is_suspect = follows_loss and packet.size > 1 and self._stream.codec_context.name == "mp3float"
        if is_suspect and memoryview(packet)[1] & 0b110 != _LAYER_3:
            return None
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            return None

    def _convert(self, frame: av.AudioFrame) -> Frame:
        key = (frame.rate, frame.layout.name, frame.format.name)
        if key not in self._converters:
            self._converters = {key: _converter(frame, self._label)}
        return self._converters[key](frame)


def _restamp_ogg(packets: Iterator[av.Packet], stream: av.AudioStream) -> Iterator[av.Packet]:
    """Move a page that follows lost pages to its own time. FFmpeg counts on from the page before the loss."""
    page: list[av.Packet] = []
    read_to = None
    for packet in packets:
        if page and (not packet.size or packet.pos not in (None, page[0].pos)):
            end = packet.pts if packet.size else (stream.start_time or 0) + (stream.duration or 0)
            # A Vorbis stream's last packet is stretched to the stream's end.
            duration = min(page[-1].duration or 0, max(each.duration or 0 for each in page[:-1] or page))
            late = (end or 0) - (page[-1].pts or 0) - duration
            follows_loss = read_to is not None and (page[0].pos or 0) > read_to + _OGG_HEADER_BYTES
            if follows_loss and late * tick_seconds(stream) > _MIN_OGG_PAGE_SECONDS:
                for each in page:
                    each.pts = each.dts = None if each.pts is None else each.pts + late
            read_to = (page[0].pos or 0) + sum(each.size for each in page)
            yield from page
            page = []
        page.append(packet)
    yield from page


class _Losses:
    """The packets that could not be decoded since the last one that could.

    Attributes:
        note: What to say about the gap that they leave.
        packets: How many of them look like frames, and not like stray bytes.
        last_end: The time stamp at which the last of them ends, in seconds.
    """

    def __init__(self, format: str, codec: str, tick: float) -> None:
        self._tick = tick
        self._is_elementary, self._is_amr = format in ELEMENTARY_STREAMS, codec.startswith("amr")
        self._next_offset: int | None = None
        self._good_bytes = self._good_packets = self._largest = 0
        self._frame_seconds = self.last_end = 0.0
        self.clear()

    def clear(self) -> None:
        self.note, self.packets, self._seconds, self._stray_bytes = MISSING, 0, 0.0, 0

    def count(self, packet: av.Packet, frames: list[av.AudioFrame] | None) -> None:
        if not packet.size:
            return
        if self._is_elementary and packet.pos is not None:
            if self._next_offset and packet.pos > self._next_offset + len(_ZEROS):  # FFmpeg skipped them
                self.note = UNDECODABLE
                self._stray_bytes += packet.pos - self._next_offset
            self._next_offset = packet.pos + packet.size
        if frames is not None:
            self._good_bytes += packet.size
            self._good_packets += 1
            self._largest = max(self._largest, packet.size)
            if frames:
                self._frame_seconds = frames[0].samples / frames[0].rate
            return
        is_pause = self._is_amr and packet.size <= _AMR_PAUSE_BYTES and self.note != UNDECODABLE
        self.note = PAUSE if is_pause else UNDECODABLE
        # FFmpeg's parsers leave bytes that are no frame before the next sync word, or after the last frame.
        if self._is_elementary and (
            memoryview(packet)[0] not in b"\xff\x0b" or packet.size > self._largest + 2
        ):
            self._stray_bytes += packet.size
        else:
            time, duration = packet_times(packet, self._tick)
            self.packets += 1
            self._seconds += duration
            self.last_end = time + duration

    def seconds(self) -> float:
        """Return how long they last. Stray bytes are taken to have replaced frames of the average size."""
        frames = round(self._stray_bytes * self._good_packets / max(1, self._good_bytes))
        return self._seconds + max(frames, self._stray_bytes > 0) * self._frame_seconds


def _converter(first: av.AudioFrame, label: str) -> Callable[[av.AudioFrame], Frame]:
    """Return a function that turns frames like this one into float32, with their channels in WAV's order."""
    names = [channel.name for channel in first.layout.channels]
    check_layout(first.rate, len(names), label)
    format = AudioFormat(first.rate, len(names), in_wav_order(names))
    is_in_order = format.channel_layout in ((), tuple(names))
    order = slice(None) if is_in_order else [names.index(name) for name in format.channel_layout]
    resampler, is_float_planes = av.AudioResampler("flt"), first.format.name == "fltp"

    def convert(frame: av.AudioFrame) -> Frame:
        planes: Any = (frame if is_float_planes else resampler.resample(frame)[0]).planes
        if is_float_planes:
            samples = np.array([np.frombuffer(plane, np.float32, frame.samples) for plane in planes]).T
        else:
            samples = np.frombuffer(planes[0], np.float32, frame.samples * len(names)).reshape(-1, len(names))
        return Frame(samples[:, order], format, None)

    return convert
