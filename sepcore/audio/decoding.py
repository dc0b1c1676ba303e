"""Decoding a user's file, block by block, within limits."""

import io
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from sepcore.audio.arrays import check_layout, check_samples
from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError


@dataclass(frozen=True)
class Limits:
    """The most that one file may hold: its duration, and its size on disk."""

    seconds: float
    bytes: int

    @property
    def duration(self) -> str:
        return f"{self.seconds / 60:g} minutes" if self.seconds >= 120 else f"{self.seconds:g} s"

    @property
    def size(self) -> str:
        return f"{self.bytes / 1e9:g} GB" if self.bytes >= 1e9 else f"{self.bytes / 1e6:g} MB"


LOCAL_LIMITS = Limits(seconds=120 * 60, bytes=4_000_000_000)
HOSTED_LIMITS = Limits(seconds=10 * 60, bytes=100_000_000)

# Only containers that hold their own sound, and no protocol by which one could open anything else.
_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
_BLOCK = 1 << 16


def decode(path: StrPath, limits: Limits) -> Iterator[tuple[np.ndarray, int]]:
    """Yield at least one float32 (channels, samples) block and its rate, all in the first one's layout."""
    label = quoted(path)
    try:
        status = Path(path).stat()
        _check_file(status, limits, label)
        # Opened by descriptor, the file has no name for FFmpeg to take for a protocol, pattern or format.
        with io.FileIO(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))) as file:
            with av.open(file, "r", options=_OPTIONS, metadata_errors="ignore") as container:
                stream = container.streams.best("audio")
                if stream is None:
                    raise SepcoreError(f"{label} has no sound track.")
                samples = 0
                resampler = av.AudioResampler("fltp", frame_size=_BLOCK)
                from itertools import chain

                for frame in chain(container.decode(stream), [None]):
                    for out in resampler.resample(frame):
                        block = np.stack([np.frombuffer(p, np.float32, out.samples) for p in out.planes])
                        check_layout(out.rate, len(block), label)
                        check_samples(block, out.rate, label, start=samples)
                        samples += out.samples
                        if samples > limits.seconds * out.rate:
                            raise SepcoreError(f"{label} is longer than the limit of {limits.duration}.")
                        yield block, out.rate
                if not samples:
                    raise SepcoreError(f"{label} is too short: it has no samples.")
    except av.FFmpegError as error:
        raise SepcoreError(f"{label} is damaged, or is not audio.") from error
    except OSError as error:
        raise SepcoreError(f"Cannot read {label}: {error.strerror}.") from error


def _check_file(status: os.stat_result, limits: Limits, label: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise SepcoreError(f"{label} is {kind}, not an audio file.")
    if status.st_size == 0:
        raise SepcoreError(f"{label} is empty (0 bytes).")
    if status.st_size > limits.bytes:
        raise SepcoreError(f"{label} is larger than the limit of {limits.size}.")
