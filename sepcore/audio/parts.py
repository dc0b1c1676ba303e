"""A first pass over a file's packets, which decodes nothing and so is quick.

It refuses a file that is too long, and finds the parts of one that was made by joining files end to end.
FFmpeg alone would stop after the first part, or decode the others with the first one's settings.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import av
from av.container import InputContainer

from sepcore.audio.container import (
    ELEMENTARY_STREAMS,
    AudioFile,
    Segment,
    demux,
    format_of,
    packet_times,
    tick_seconds,
)
from sepcore.audio.headers import (
    ANY_SIGNATURE,
    CONTAINER_SIGNATURE,
    MP4_SIGNATURE,
    SIGNATURE_BYTES,
    Extent,
    follows_lost_ogg_page,
    is_fragmented_mp4,
    skip_tags,
    stated_extent,
)
from sepcore.audio.limits import Limits
from sepcore.audio.metadata import audio_stream
from sepcore.audio.truncation import Demuxed, is_cut_short
from sepcore.errors import SepcoreError

_READ_ON = ("ogg", "matroska", "flv", "asf", "avi")  # FFmpeg may read on from these into the next file
_SEARCH_BYTES = 1 << 20
_PACKET_HEADER_BYTES = 32  # a space between two packets that is no larger cannot hold a file's header


@dataclass
class Part:
    """One of the files that were joined to make a file. Most files have one part.

    Attributes:
        start: The offset of its first byte.
        stop: The offset that follows its last byte.
        extent: What its header says about its size.
        tags: The offsets of any tags between its frames, which FFmpeg would take for damaged sound.
        format: FFmpeg's name for its format, once that is known.
        lost_start: Whether FFmpeg passed over damaged sound before its first packet.
        is_cut_short: Whether its end is missing or cannot be read.
    """

    start: int
    stop: int
    extent: Extent
    tags: list[range] = field(default_factory=list)
    format: str | None = None
    lost_start: bool = False
    is_cut_short: bool = False

    def segments(self) -> list[Segment]:
        """Return the part's bytes as FFmpeg should see them: with a true header, and without stray tags."""
        edits = [(range(at, at + len(new)), new) for at, new in self.extent.corrections]
        segments: list[Segment] = []
        offset = self.start
        for old, new in edits + [(tag, b"") for tag in self.tags]:
            segments += [range(offset, old.start), new]
            offset = old.stop
        return [*segments, range(offset, self.stop)]


def part_at(file: AudioFile, start: int, stop: int | None = None) -> Part:
    """Return the part that runs from offset `start` to `stop`, or to the end of the file."""
    return Part(start, stop or file.size, stated_extent(file, start))


def find_parts(file: AudioFile, track: int, limits: Limits) -> list[Part]:
    """Return a file's parts in order, and refuse the file if this sound track of it is too long."""
    scanner, parts, start = _Scanner(file, track, limits), [], 0
    while start < file.size:
        part, seconds = part_at(file, start), scanner.seconds
        has_packets = scanner.scan(part)
        if part.stop < file.size:  # what FFmpeg said of this part was coloured by the next
            part, scanner.seconds, has_packets = part_at(file, start, part.stop), seconds, False
            with suppress(av.FFmpegError):  # it may be only the stray bytes before an MP3
                has_packets = scanner.scan(part)
        if has_packets or part.extent.is_cut_short:
            parts.append(part)
        start = part.stop
    return parts


@dataclass
class _Scanner:
    file: AudioFile
    track: int
    limits: Limits
    seconds: float = 0
    headers_tried: int = 0

    def scan(self, part: Part) -> bool:
        """Fill in all that is not yet known of a part, and return whether it has any packets."""
        if is_fragmented_mp4(self.file, part.start):  # FFmpeg would mix up the fragments of several
            self._stop_at_next_file(part, MP4_SIGNATURE, part.start, part.stop)
        with self.file.open(part.segments()) as container:
            part.format = format_of(container)
            stream = audio_stream(container, self.track, self.file.label)
            demuxed = self._read_packets(part, container, stream)
            part.is_cut_short = is_cut_short(self.file, container, stream, part.extent, demuxed)
        return demuxed.last_packet is not None

    def _read_packets(self, part: Part, container: InputContainer, stream: av.AudioStream) -> Demuxed:
        is_elementary, index = part.format in ELEMENTARY_STREAMS, stream.index
        signature = ANY_SIGNATURE if is_elementary else CONTAINER_SIGNATURE
        reads_on = part.format in _READ_ON
        ticks = [tick_seconds(each) for each in container.streams]
        # Stray bytes hide an MP3's header from FFmpeg, so it is looked for before the first packet too.
        read_to = skip_tags(self.file, part.start) + 1 if is_elementary else 0
        last_time, sound_bytes, last_packet = 0.0, 0, None
        for packet, offset in _with_offsets(demux(container), part.start):
            if part.format == "ogg" and not read_to:
                part.lost_start = follows_lost_ogg_page(self.file, offset)
            # The next file's header can only lie where the packets so far have ended.
            if is_elementary or (reads_on and 0 < read_to < offset - _PACKET_HEADER_BYTES):
                read_to = self._skip_tags(part, read_to) if is_elementary else read_to
                if self._stop_at_next_file(part, signature, read_to, max(read_to, offset)):
                    break
            time, duration = packet_times(packet, ticks[packet.stream_index])
            last_time = max(last_time, time + duration)
            if packet.stream_index == index and not packet.is_discard:
                last_packet, sound_bytes = packet, sound_bytes + packet.size
                self.seconds += duration
                self.limits.check(self.file.label, seconds=self.seconds)
            read_to = max(read_to, offset + packet.size)
            if part.format == "au" and read_to >= (part.extent.end or part.stop):
                read_to = part.extent.end or part.stop  # FFmpeg ignores AU's size, and would read on
                self._stop_at_next_file(part, ANY_SIGNATURE, read_to, part.stop)
                break
        else:
            read_to = self._skip_tags(part, read_to) if is_elementary else read_to
            self._stop_at_next_file(part, ANY_SIGNATURE, read_to, part.stop)
        return Demuxed(range(part.start, part.stop), read_to, last_time, sound_bytes, last_packet)

    def _skip_tags(self, part: Part, offset: int) -> int:
        """Note any tags at this offset in a stream of bare frames, and return the offset that follows."""
        end = min(part.stop, skip_tags(self.file, offset))
        if offset == part.extent.end and end < part.stop and self._has_sound(end):
            part.stop = end  # the MP3 is complete, and a stream with no header follows it
        if end > offset:
            part.tags.append(range(offset, end))
        return end

    def _stop_at_next_file(self, part: Part, signature: re.Pattern[bytes], first: int, last: int) -> bool:
        """Stop the part at any file with sound that begins from offset `first` to `last`, and say if so."""
        last = min(last + 1, part.stop)
        for start in range(max(first, part.start + 1), last, _SEARCH_BYTES):
            count = min(_SEARCH_BYTES, last - start)
            for found in signature.finditer(self.file.read(start, count + SIGNATURE_BYTES)):
                if found.start() < count and self._has_sound(start + found.start()):
                    part.stop = start + found.start()
                    return True
        return first >= part.stop

    def _has_sound(self, start: int) -> bool:
        """Return whether a file with a sound track begins here. A cover picture can begin as an MP4 does."""
        self.headers_tried += 1
        if self.headers_tried > 2 * (self.limits.seconds + 60):  # FFmpeg is slow to open each one
            raise SepcoreError(f"{self.file.label} is too many files joined together.")
        with suppress(av.FFmpegError), self.file.open(part_at(self.file, start).segments()) as container:
            return bool(container.streams.audio)
        return False


def _with_offsets(packets: Iterator[av.Packet], start: int) -> Iterator[tuple[av.Packet, int]]:
    """Pair each packet with its offset in the file. Those that share a page or a block follow each other."""
    position, offset = None, start
    for packet in packets:
        if size := packet.size:
            if (found := packet.pos) is not None and found != position:
                position, offset = found, start + found
            yield packet, offset
            offset += size
