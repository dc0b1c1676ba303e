"""Whether a file was cut short. FFmpeg reads as far as it can, and does not say."""

from typing import NamedTuple

import av
from av.container import InputContainer

from sepcore.audio.container import ELEMENTARY_STREAMS, AudioFile, format_of, tick_seconds
from sepcore.audio.headers import Extent, is_fragmented_mp4, last_ogg_page
from sepcore.audio.metadata import stated_seconds

_TRAILER_BYTES = 4096  # this much, and a hundredth of the file, may follow the last packet: an index or a tag


class Demuxed(NamedTuple):
    """How far FFmpeg's packets reach in a file.

    Attributes:
        span: The offsets of the file, or of the part, that FFmpeg was given.
        read_to: The offset at which the packets end.
        seconds: The time at which they end, on any track.
        sound_bytes: The total size of the sound track's packets.
        last_packet: The sound track's last packet, if it has any.
    """

    span: range
    read_to: int
    seconds: float
    sound_bytes: int
    last_packet: av.Packet | None


def is_cut_short(
    file: AudioFile, container: InputContainer, stream: av.AudioStream, extent: Extent, demuxed: Demuxed
) -> bool:
    """Compare what was read with what the header states, or else with the size of the file."""
    format, (span, read_to, seconds, sound_bytes, last_packet) = format_of(container), demuxed
    # A download that stopped can leave zeros in place of its end. In PCM they are only silence.
    tail = file.read(max(0, (extent.end or span.stop) - _TRAILER_BYTES), _TRAILER_BYTES)
    ends_in_zeros = not any(tail) and "pcm" not in stream.codec_context.name
    # In Matroska, these bytes begin a block and a cluster, or stand where one was lost.
    stops_at_block = format == "matroska" and file.read(read_to + 4, 1) in (b"\xa3", b"\x1f", b"\0")
    if extent.end is not None:
        if format == "mp3":  # its size may count its tags, so its duration must agree
            is_short = extent.is_cut_short and seconds < (container.duration or 0) / av.time_base
            return is_short or ends_in_zeros
        if format == "avi" and sound_bytes < sum(entry.size for entry in stream.index_entries):
            return True
        total = _total_seconds(container, extent, span)
        # Web apps often take the duration from a stopwatch.
        margin = 0.1 if ends_in_zeros or stops_at_block else 0.5 + total / 50
        return extent.is_cut_short or seconds < total - margin
    if format == "mov" and len(index := stream.index_entries) and index[-1].pos + index[-1].size > len(span):
        return True
    # A fragmented MP4 states only the length of the fragments that FFmpeg found.
    if stated_seconds(container, stream) and not is_fragmented_mp4(file, span.start):
        return False  # its decoded length will tell
    if format == "ogg":
        page, is_last = last_ogg_page(file, span.stop)
        if is_last or page.stop > span.stop:
            return page.stop > span.stop or read_to < min(page.start, page.stop - 1024)
    if format in (*ELEMENTARY_STREAMS, "mpeg", "mpegts"):  # FFmpeg reads these to their last byte
        return ends_in_zeros or _is_partial_frame(stream, last_packet)
    return ends_in_zeros or stops_at_block or span.stop - read_to > _TRAILER_BYTES + len(span) / 100


def _total_seconds(container: InputContainer, extent: Extent, span: range) -> float:
    """Return the duration that a file states for all its tracks together, or 0 if FFmpeg may have guessed."""
    format = format_of(container)
    if format == "asf" and span.stop - (extent.end or 0) < len(span) / 20:
        return min((each.duration or 0) * tick_seconds(each) for each in container.streams)
    return (container.duration or 0) / av.time_base if format in ("matroska", "flv", "avi") else 0


def _is_partial_frame(stream: av.AudioStream, packet: av.Packet | None) -> bool:
    """Return whether an MPEG or AC-3 frame lacks its end: FFmpeg's parser would take more bytes for it."""
    name = stream.codec_context.name
    if packet is None or not name.startswith(("mp2", "mp3", "ac3", "eac3")):
        return False
    data = bytes(packet)
    frames = av.CodecContext.create(name, "r").parse(3 * data) if data[0] in b"\xff\x0b" else None
    return frames is not None and (not frames or frames[0].size > len(data))
