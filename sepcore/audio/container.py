"""Opening a user's file with FFmpeg, which is given its bytes and never its name."""

import gc
import io
import os
import re
import stat
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer
from av.stream import Stream

from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError

# These formats are bare frames, with no container around them.
ELEMENTARY_STREAMS = ("mp3", "aac", "ac3", "eac3")

# Only formats that hold their own sound are allowed, and no protocol by which one could open anything else.
_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
# Tags are often not UTF-8. PyAV 18 must be told to accept them; 19 always does, and has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_MAX_DEMUX_ERRORS = 100
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")  # text has none

# PyAV leaves its resamplers, which own threads, to the garbage collector. A forked child that freed one
# would wait for ever for threads that it does not have.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gc.collect)

# A range of offsets in a file, or bytes that stand in for some of its own.
Segment = range | bytes


@dataclass(frozen=True)
class AudioFile:
    """A user's open file, with its size in bytes and the quoted name by which messages call it."""

    raw: IO[bytes]
    size: int
    label: str

    def read(self, offset: int, count: int) -> bytes:
        self.raw.seek(min(offset, self.size))
        return self.raw.read(count)

    def open(self, segments: Sequence[Segment] = (), format: str | None = None) -> InputContainer:
        """Open these segments, laid end to end, as a file of their own. The default is the whole file."""
        view = _View(self, segments or [range(self.size)])
        # Raw AAC needs no parser, and FFmpeg's would give wrong offsets after any bytes that it skips.
        options = _OPTIONS | ({"fflags": "+noparse"} if format == "aac" else {})
        container = av.open(view, "r", format, options=options, buffer_size=1 << 17, **_ANY_TAGS)
        if format is None and format_of(container) == "aac":
            container.close()
            return self.open(segments, "aac")
        return container


class _View(io.RawIOBase):
    """Segments of a file, which read as one file."""

    def __init__(self, file: AudioFile, segments: Sequence[Segment]) -> None:
        self._file, self._segments, self._position = file, segments, 0
        self._starts = [0, *accumulate(map(len, segments))]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self._starts[-1])[whence]
        if position < 0:
            return -1  # a damaged file asks for this, and PyAV would print an exception
        self._position = position
        return position

    def read(self, count: int = -1, /) -> bytes:
        if self._position >= self._starts[-1]:
            return b""
        index = bisect_right(self._starts, self._position) - 1
        wanted = self._segments[index][self._position - self._starts[index] :][:count]
        data = self._file.read(wanted.start, len(wanted)) if isinstance(wanted, range) else wanted
        self._position += len(data)
        return data


@contextmanager
def open_file(path: StrPath) -> Iterator[AudioFile]:
    """Open a file for FFmpeg. Any failure to read it, inside the context too, becomes a `SepcoreError`."""
    label = quoted(path)
    try:
        size = _file_size(path, label)
        with Path(path).open("rb") as raw:
            file = AudioFile(raw, size, label)
            if file.read(0, 4) == b"RIFX":  # FFmpeg would decode it as noise, with no error
                raise SepcoreError(
                    f"{label} is big-endian WAV (RIFX), which is not read: save it as WAV or FLAC."
                )
            try:
                yield file
            except av.FFmpegError as error:
                raise _unreadable(file) from error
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


def _unreadable(file: AudioFile) -> SepcoreError:
    if not _CONTROL_BYTE.search(file.read(0, 4096)):
        return SepcoreError(
            f"{file.label} is text, not audio. If it is a playlist, give the audio itself: "
            "files and addresses named inside a file are never opened."
        )
    return SepcoreError(f"{file.label} is not audio in a known format, or is damaged or cut short.")


def format_of(container: InputContainer) -> str:
    """Return FFmpeg's short name for the container's format, such as "mov" for all kinds of MP4."""
    return container.format.name.split(",")[0]


def demux(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """Yield the packets of these streams, or of all, and read on past any that cannot be parsed."""
    for _ in range(_MAX_DEMUX_ERRORS):
        with suppress(av.FFmpegError):
            # At the very end, PyAV trips over any stream that began part-way, as in a broadcast.
            with suppress(IndexError):
                yield from container.demux(*streams)
            return


def packet_times(packet: av.Packet, tick: float) -> tuple[float, float]:
    """Return a packet's time stamp and its duration in seconds, given its stream's `tick_seconds`."""
    duration = packet.duration or 0
    # For the last packet of a short Ogg file, FFmpeg can give a negative duration as an unsigned one.
    return (packet.pts or 0) * tick, duration * tick * (duration < 2**31)


def tick_seconds(stream: Stream) -> float:
    """Return the unit in which a stream counts time."""
    return float(stream.time_base or 0)


def start_seconds(stream: Stream) -> float:
    return (stream.start_time or 0) * tick_seconds(stream)


def read_tag(path: Path, name: str) -> str | None:
    """Return a tag from a file's header, or None if the file has no such tag or cannot be read."""
    with suppress(SepcoreError), open_file(path) as file, file.open() as container:
        return {key.lower(): text for key, text in container.metadata.items()}.get(name)
    return None
