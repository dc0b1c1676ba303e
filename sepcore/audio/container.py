"""Opening a user's file with FFmpeg, which is given its bytes and never its name."""

import gc
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal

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

# By a file's first bytes: the name of its chunk of samples, the offset of its own size, and the width and
# byte order of both. FFmpeg can be told to ignore a WAV's sizes, but not these.
_SIZES: dict[bytes, tuple[bytes, int | None, int, Literal["big", "little"]]] = {
    b"FORM": (b"SSND", 4, 4, "big"),  # AIFF
    b"caff": (b"data", None, 8, "big"),
    b"riff": (b"data\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a", 16, 8, "little"),  # Wave64
}
# A program that writes to a pipe, or is killed, cannot go back to fill in the sizes.
_UNSIZED = re.compile(rb"FORM.*?SSND\0\0\0[\0\x08]|riff.*?data.{12}([\0\x18]\0{7}|\xff{7})", re.DOTALL)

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
    header: bytes = b""  # to show FFmpeg in place of the first bytes
    claimed_size: int = 0  # a size to tell FFmpeg in place of the true one
    position: int = 0
    bytes_read: int = 0

    def open(self) -> InputContainer:
        self.position = self.bytes_read = 0
        return av.open(self, "r", options=_OPTIONS | {"ignore_length": f"{self.ignore_length}"}, **_ANY_TAGS)

    def to_the_end(self) -> "AudioFile":
        """Return this file as if its header said that the samples run to its last byte."""
        header = bytearray(self.peek(self.start, 1 << 16))
        name, own_size, width, order = _SIZES.get(bytes(header[:4]), (b"", None, 0, "big"))
        if name and (chunk := header.find(name)) > 0:
            for at in filter(None, (own_size, chunk + len(name))):
                size = (
                    self.stop - self.start - at + (16 if order == "little" else -width)
                )  # Wave64 counts its name
                header[at : at + width] = min(size, 256**width - 1).to_bytes(width, order)
        return replace(self, ignore_length=True, header=bytes(header))

    def peek(self, offset: int, count: int) -> bytes:
        self.raw.seek(min(offset, self.stop))
        return self.raw.read(max(0, min(count, self.stop - offset)))

    def read(self, count: int) -> bytes:
        data = self.header[self.position :][:count] or self.peek(self.start + self.position, count)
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
                file = AudioFile(raw, label, 0, status.st_size)
                yield file.to_the_end() if _UNSIZED.match(head) else file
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
