"""Opening a user's file with FFmpeg, and judging it before any of it is decoded."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from sepcore.audio.limits import Limits
from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError

# Only containers that hold their own sound, and no protocol by which one could open anything else.
_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
# Tags are often not UTF-8. PyAV 19, which Python 3.11 cannot have, accepts them and dropped this option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# In these, FFmpeg reads the sound's duration from the file; in the others it may be a guess.
_STATES_DURATION = {"aiff", "au", "caf", "flac", "wav", "wv", "ape"}
# A recorder that writes to a pipe puts 0 in a WAV or AIFF header, or a number just under 2 or 4 GB.
_PLACEHOLDER_BYTES = 0x7E00_0000
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")  # text has none


class _File(io.FileIO):
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """Fail as C does. A damaged file asks for impossible places, and PyAV would print the exception."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


@dataclass(frozen=True)
class Track:
    """The main sound track of an open file, with the file's name for messages, first bytes and size."""

    container: InputContainer
    stream: av.AudioStream
    label: str
    head: bytes
    size: int

    @cached_property
    def format(self) -> str:
        return self.container.format.name.split(",")[0]

    @cached_property
    def stated_seconds(self) -> float:
        return float((self.stream.duration or 0) * (self.stream.time_base or 0))

    @cached_property
    def stated_end(self) -> float:
        return self.stated_seconds + float((self.stream.start_time or 0) * (self.stream.time_base or 0))

    def packets(self, *streams: av.AudioStream) -> Iterator[av.Packet]:
        """Of these streams, or of all."""
        # At the very end, PyAV trips over any stream that began part-way, as in a broadcast.
        with suppress(IndexError):
            yield from self.container.demux(*streams)


@contextmanager
def open_track(path: StrPath, limits: Limits) -> Iterator[Track]:
    """Open a file by its content alone. Any failure to read it, in the context too, becomes a refusal."""
    label, head = quoted(path), b""
    try:
        size = _file_size(path, label)
        limits.check(label, size=size)
        # Opened by descriptor, the file has no name for FFmpeg to take for a protocol, pattern or format.
        with _File(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))) as file:
            head = file.read(4096)  # Apple pads a CAF header to this size
            file.seek(0)
            if head.startswith(b"RIFX"):  # FFmpeg would swap its bytes into noise, with no error
                raise SepcoreError(
                    f"{label} is big-endian WAV (RIFX), which is not read: save it as WAV or FLAC."
                )
            with av.open(file, "r", options=_OPTIONS, **_ANY_TAGS) as container:
                stream = container.streams.best("audio")
                if not isinstance(stream, av.AudioStream):
                    raise SepcoreError(f"{label} has no sound track.")
                if stream.codec_context is None:
                    raise SepcoreError(f"{label} has its sound in an unknown codec: save it as WAV or FLAC.")
                yield Track(container, stream, label, head, size)
    except av.FFmpegError as error:
        if not _CONTROL_BYTE.search(head):
            raise SepcoreError(
                f"{label} is text, not audio. If it is a playlist, give the audio itself: "
                "files and addresses named inside a file are never opened."
            ) from error
        raise SepcoreError(f"{label} is not audio in a known format, or is damaged or cut short.") from error
    except OSError as error:
        raise SepcoreError(f"Cannot read {label}: {error.strerror}.") from error


def _file_size(path: StrPath, label: str) -> int:
    status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise SepcoreError(f"{label} is {kind}, not an audio file.")
    if status.st_size == 0:
        raise SepcoreError(f"{label} is empty (0 bytes).")
    return status.st_size


@dataclass
class _Contents:
    """What a file's packets add up to. Times are in seconds.

    Attributes:
        sound: The duration of the sound's packets.
        sound_end: When the last of them ends.
        longest_gap: Between two of them.
        end: The last time in any track.
        stops_in_a_packet: As a file that was cut does, but also one whose header has no length.
    """

    sound: float = 0
    sound_end: float = 0
    longest_gap: float = 0
    end: float = 0
    stops_in_a_packet: bool = False


def survey(path: StrPath, limits: Limits) -> None:
    """Refuse a file that is too long or has lost a part. Counting packets is far quicker than decoding."""
    with open_track(path, limits) as track:
        found = _Contents()
        for packet in track.packets():
            if not packet.size:
                continue
            tick = float(packet.time_base or 0)
            start = found.sound_end if packet.pts is None else packet.pts * tick
            duration = (packet.duration or 0) * tick
            found.end = max(found.end, start + duration)
            if packet.stream_index == track.stream.index:
                if found.sound:
                    found.longest_gap = max(found.longest_gap, start - found.sound_end)
                found.sound, found.sound_end = found.sound + duration, start + duration
                found.stops_in_a_packet = packet.is_corrupt
                limits.check(track.label, seconds=found.sound)
        if _lacks_a_part(track, found):
            raise SepcoreError(
                f"{track.label} is damaged or cut short: it holds {found.sound:.2f} s of sound, "
                "less than its header states."
            )


def _lacks_a_part(track: Track, found: _Contents) -> bool:
    """Whether a file that states its length has less."""
    # For PCM in WAV and CAF, FFmpeg reports the length that it found, not the one that is stated.
    if found.stops_in_a_packet and track.head.startswith(b"RIFF"):
        return track.size < int.from_bytes(track.head[4:8], "little") < _PLACEHOLDER_BYTES
    if found.stops_in_a_packet and track.format == "caf":
        return track.size < int.from_bytes(track.head.partition(b"data")[2][:8], signed=True) < 2**48
    if track.format == "matroska" and track.container.duration:
        # One duration covers all tracks, and web apps often fill it in from a stopwatch.
        return found.end < 0.98 * track.container.duration / av.time_base - 0.5 or found.longest_gap > 1
    if track.format == "ogg":
        # Only a lost page shows. Vorbis packets' durations fall a little short on many pages.
        return found.longest_gap > 0.1
    if track.format == "mov":
        # A browser's fragments leave small gaps between packets, so their durations fall short.
        return found.sound_end < track.stated_seconds - 0.2
    stated_bytes = track.stated_seconds * (track.stream.codec_context.bit_rate or 0) / 8
    if track.format == "mp3":
        # A duration guessed from the bit rate never calls for more bytes than there are.
        return stated_bytes > 1.02 * track.size
    if track.format == "aiff" and stated_bytes >= _PLACEHOLDER_BYTES:
        return False
    return track.format in _STATES_DURATION and 0 < found.sound < track.stated_seconds - 0.05
