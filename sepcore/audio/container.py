"""Opening a user's file with FFmpeg, and judging it before any of it is decoded."""

import gc
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from sepcore.audio.chains import Bytes, TooManyUnits
from sepcore.audio.details import Track
from sepcore.audio.framing import Part, ends_in_zeros, find_parts
from sepcore.audio.limits import Limits
from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError
from sepcore.lazy import cached_property

# Only containers that hold their own sound, and no protocol by which one could open anything else.
_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
# Tags are often not UTF-8. PyAV 19, which Python 3.11 cannot have, accepts them and dropped this option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# What stays true of a stem. Loudness and encoder tags do not, and a phone's location is nobody's business.
_KEPT_TAGS = (
    *("title", "artist", "album", "album_artist", "composer", "performer", "genre", "date", "track", "disc"),
    *("comment", "copyright", "publisher", "time_reference"),
)
_TAG_LENGTH = 2000
_NO_LIMITS = Limits(seconds=0, bytes=2**63)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")  # text has none

# PyAV leaves its converters, which own threads, to the collector. A forked child that freed one would wait
# for ever for threads that it does not have.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gc.collect)


class _Window(io.RawIOBase):
    """One part as a file of its own, with no name for FFmpeg to take for a protocol, pattern or format."""

    def __init__(self, file: Bytes, part: Part) -> None:
        self._file, self._part, self._at = file, part, part.start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        at = offset + (self._part.start, self._at, self._part.stop)[whence]
        if at < self._part.start:
            return -1  # as C does: a damaged file asks for this, and PyAV would print an exception
        self._at = at
        return at - self._part.start

    def read(self, count: int = -1, /) -> bytes:
        data = bytearray(self._file.read(self._at, max(0, min(count, self._part.stop - self._at))))
        for offset, correction in self._part.corrections.items():
            for place, byte in enumerate(correction, offset - self._at):
                if 0 <= place < len(data):
                    data[place] = byte
        self._at += len(data)
        return bytes(data)


@dataclass(frozen=True)
class Opened:
    """One part of a file, as FFmpeg sees it, with the file's name for messages."""

    container: InputContainer
    file: Bytes
    part: Part
    label: str

    @cached_property
    def format(self) -> str:
        return self.container.format.name.split(",")[0]

    def tracks(self) -> list[Track]:
        """Those that can be decoded, the file's own choice first."""
        if not (streams := self.container.streams.audio):
            raise SepcoreError(f"{self.label} has no sound track.")
        tracks = [
            Track(
                number,
                stream.codec_context.layout.nb_channels,
                (stream.metadata.get("title") or stream.metadata.get("name", ""))[:60],
                re.sub(r"^und$|[^\w-]", "", stream.language or "")[:12],
            )
            for number, stream in enumerate(streams, 1)
            if stream.codec_context is not None
        ]
        if not tracks:
            raise SepcoreError(f"{self.label} has its sound in an unknown codec: save it as WAV or FLAC.")
        return sorted(tracks, key=lambda each: not streams[each.number - 1].disposition & Disposition.default)

    def stream(self, track: int) -> av.AudioStream:
        if track not in [each.number for each in self.tracks()]:
            raise SepcoreError(f"{self.label} is several files joined, and not all have sound track {track}.")
        return self.container.streams.audio[track - 1]

    def tags(self, track: int) -> dict[str, str]:
        # Only Ogg keeps a file's tags with its track; elsewhere a track's title is "Stereo" or "Microphone".
        found = self.stream(track).metadata if self.format == "ogg" else self.container.metadata
        return {key.lower(): text[:_TAG_LENGTH] for key, text in found.items() if key.lower() in _KEPT_TAGS}

    @cached_property
    def picture_start(self) -> float | None:
        """On the file's clock, in seconds. A cover is no picture."""
        moving = [
            each for each in self.container.streams.video if not each.disposition & Disposition.attached_pic
        ]
        return min((start_of(each) for each in moving if each.start_time is not None), default=None)

    def packets(self, *streams: av.AudioStream) -> Iterator[av.Packet]:
        """Of these streams, or of all."""
        # At the very end, PyAV trips over any stream that began part-way, as in a broadcast.
        with suppress(IndexError):
            yield from self.container.demux(*streams)

    def stated_seconds(self, stream: av.AudioStream) -> float:
        """A track's length, or 0 where FFmpeg's figure may be a guess."""
        states_it = self.format in ("mov", "flac", "wv", "ape", "nistsphere")
        return float((stream.duration or 0) * (stream.time_base or 0)) if states_it else 0

    def damaged(self, seconds: float) -> SepcoreError:
        return SepcoreError(f"{self.label} is damaged at {seconds:.2f} s.")

    def incomplete(self, seconds: float) -> SepcoreError:
        return SepcoreError(
            f"{self.label} is damaged or cut short: it holds {seconds:.2f} s of sound before the break"
            f"{_zeros(self.file)}."
        )


def span_of(packet: av.Packet) -> tuple[float, float]:
    """Its start and its duration, in seconds."""
    tick, duration = float(packet.time_base or 0), packet.duration or 0
    # For the last packet of a short Ogg file, FFmpeg can give a negative duration as an unsigned one.
    return (packet.pts or 0) * tick, duration * tick * (duration < 2**31)


def start_of(stream: Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


@dataclass(frozen=True)
class AudioFile:
    file: Bytes
    label: str
    limits: Limits

    @cached_property
    def parts(self) -> list[Part]:
        try:
            return find_parts(self.file, self.limits.seconds)
        except TooManyUnits:
            raise SepcoreError(
                f"{self.label} is longer than the limit of {self.limits.duration}, or is in too many pieces."
            ) from None

    @contextmanager
    def open(self, part: Part) -> Iterator[Opened]:
        with av.open(_Window(self.file, part), "r", options=_OPTIONS, **_ANY_TAGS) as container:
            yield Opened(container, self.file, part, self.label)


@contextmanager
def open_file(path: StrPath, limits: Limits) -> Iterator[AudioFile]:
    """Open a file by its content alone. Any failure to read it, in the context too, becomes a refusal."""
    label = quoted(path)
    try:
        size = _file_size(path, label)
        limits.check(label, size=size)
        with Path(path).open("rb") as raw:
            file = Bytes(raw, size)
            if file.read(0, 4) == b"RIFX":  # FFmpeg would swap its bytes into noise, with no error
                raise SepcoreError(
                    f"{label} is big-endian WAV (RIFX), which is not read: save it as WAV or FLAC."
                )
            try:
                yield AudioFile(file, label, limits)
            except av.FFmpegError as error:
                raise _unreadable(file, label) from error
    except OSError as error:
        raise SepcoreError(f"Cannot read {label}: {error.strerror}.") from error


def read_tag(path: Path, name: str) -> str | None:
    """A tag from a file's header, or None if it has none or cannot be read."""
    with (
        suppress(SepcoreError),
        open_file(path, _NO_LIMITS) as audio,
        audio.open(Part(0, audio.file.size)) as opened,
    ):
        return {key.lower(): text for key, text in opened.container.metadata.items()}.get(name)
    return None


def _file_size(path: StrPath, label: str) -> int:
    status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise SepcoreError(f"{label} is {kind}, not an audio file.")
    if status.st_size == 0:
        raise SepcoreError(f"{label} is empty (0 bytes).")
    return status.st_size


def _unreadable(file: Bytes, label: str) -> SepcoreError:
    if not _CONTROL_BYTE.search(file.read(0, 4096)):
        return SepcoreError(
            f"{label} is text, not audio. If it is a playlist, give the audio itself: "
            "files and addresses named inside a file are never opened."
        )
    return SepcoreError(f"{label} is not audio in a known format, or is damaged or cut short{_zeros(file)}.")


def _zeros(file: Bytes) -> str:
    if not ends_in_zeros(file):
        return ""
    return f"; its last {1 - file.zeros_from / file.size:.0%} is zero bytes, as a stopped download leaves"


def survey(audio: AudioFile, track: int) -> None:
    """Refuse a file that is too long or has lost bytes. Counting packets is far quicker than decoding."""
    seconds = 0.0
    for part in audio.parts:
        with audio.open(part) as opened:
            stream, end = opened.stream(track), 0.0
            is_broken = part.fault == "missing"
            # Reading the lost bytes may fail, and the refusal below says more.
            with suppress(*[av.FFmpegError] * is_broken):
                for packet in opened.packets():
                    if is_broken and part.start + (packet.pos or 0) >= part.intact:
                        break
                    start, duration = span_of(packet)
                    end = max(end, start + duration)
                    if packet.stream_index == stream.index and not packet.is_discard:
                        seconds += duration
                        audio.limits.check(audio.label, seconds=seconds)
            # One duration covers all tracks, and web apps often fill it in from a stopwatch.
            stated = (opened.container.duration or 0) / av.time_base * (opened.format in ("matroska", "flv"))
            if is_broken or end < 0.98 * stated - 0.5:
                raise opened.incomplete(seconds)
