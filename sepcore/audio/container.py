"""Opening a user's file with FFmpeg, which is given its bytes and never its name."""

import gc
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer
from av.stream import Stream

from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError

# Only formats that hold their own sound are allowed, and no protocol by which one could open anything else.
_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
# Tags are often not UTF-8. PyAV 18 must be told to accept them; 19 always does, and has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}

# A forked child would wait for ever if it freed one of PyAV's resamplers, which own threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gc.collect)


@dataclass
class AudioFile:
    """The bytes of an open file from `start` to `stop`, as a file object for FFmpeg."""

    raw: IO[bytes]
    label: str  # its name in messages
    start: int
    stop: int
    ignore_length: bool = False  # whether to read on past the length in a WAV's header
    claimed_size: int = 0  # a size to tell FFmpeg in place of the true one
    position: int = 0
    bytes_read: int = 0

    def open(self) -> InputContainer:
        self.position = self.bytes_read = 0
        return av.open(self, "r", options=_OPTIONS | {"ignore_length": f"{self.ignore_length}"}, **_ANY_TAGS)

    def peek(self, offset: int, count: int) -> bytes:
        self.raw.seek(min(offset, self.stop))
        return self.raw.read(max(0, min(count, self.stop - offset)))

    def read(self, count: int) -> bytes:
        data = self.peek(self.start + self.position, count)
        self.position += len(data)
        self.bytes_read += len(data)
        return data

    def seek(self, offset: int, whence: int) -> int:
        position = offset + (0, self.position, self.claimed_size or self.stop - self.start)[whence]
        self.position = position if position >= 0 else self.position
        return max(position, -1)  # PyAV would print an exception, so an error is returned as in C

    def tell(self) -> int:
        return self.position


@contextmanager
def open_file(path: StrPath) -> Iterator[AudioFile]:
    """Open a file for FFmpeg. Any failure to read it, inside the context too, becomes a `SepcoreError`."""
    label = quoted(path)
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise SepcoreError(f"{label} is {kind}, not an audio file.")
        with Path(path).open("rb") as raw:
            if not (head := raw.read(4096)):
                raise SepcoreError(f"{label} is empty (0 bytes).")
            if head.startswith(b"RIFX"):  # FFmpeg would decode it as noise, with no error
                raise SepcoreError(f"{label} is big-endian WAV (RIFX): save it as ordinary WAV or as FLAC.")
            try:
                yield AudioFile(raw, label, 0, status.st_size)
            except av.FFmpegError as error:
                cause = "is not audio in a known format, or is damaged or cut short"
                if not re.search(rb"[\x00-\x08\x0e-\x1f]", head):
                    cause = "is text, not audio. If it is a playlist, give the audio itself"
                raise SepcoreError(f"{label} {cause}.") from error
    except OSError as error:
        raise SepcoreError(f"Cannot read {label}: {error.strerror}.") from error


def demux(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """Yield the packets of these streams, or of all, as far as FFmpeg can read."""
    # At the very end, PyAV raises IndexError for any stream that began part-way, as in a broadcast.
    with suppress(av.FFmpegError, IndexError):
        yield from container.demux(*streams)


def read_tag(path: Path, name: str) -> str | None:
    """Return a tag from a file's header, or None if the file has no such tag or cannot be read."""
    with suppress(SepcoreError), open_file(path) as file, file.open() as container:
        return {key.lower(): text for key, text in container.metadata.items()}.get(name)
    return None
