"""A decoded file, on disk or in memory."""

import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from typing import IO

import numpy as np
import soxr

from sepcore.audio.container import survey
from sepcore.audio.decoding import Block, decode
from sepcore.audio.limits import LOCAL_LIMITS, Limits
from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError

_SPOOL_BYTES = 1 << 24  # shorter recordings never touch the disk
_READ_SAMPLES = 1 << 16
_GLITCH_SECONDS = 0.2  # a format that lasts no longer is a stray frame, and does not decide the whole


class Recording:
    """Decoded audio in a temporary file. `recording[:, start:stop]` reads float32 (channels, samples).

    It is read, not memory-mapped, because mapped pages would count as memory in use.
    """

    ndim = 2

    def __init__(self, file: IO[bytes], rate: int, shape: tuple[int, int]) -> None:
        self._file = file
        self._lock = threading.Lock()
        self.rate = rate
        self.shape = shape

    @property
    def seconds(self) -> float:
        return self.shape[1] / self.rate

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        channels, samples = self.shape
        start, stop, step = index[1].indices(samples)
        if step != 1:
            raise IndexError("A recording is read in consecutive samples.")
        audio = np.empty((len(range(channels)[index[0]]), max(0, stop - start)), np.float32)
        with self._lock:
            self._file.seek(start * channels * audio.itemsize)
            for first in range(0, stop - start, _READ_SAMPLES):
                part = audio[:, first : first + _READ_SAMPLES]
                stored = self._file.read(part.shape[1] * channels * audio.itemsize)
                part[:] = np.frombuffer(stored, np.float32).reshape(-1, channels).T[index[0]]
        return audio


@contextmanager
def open_recording(path: StrPath, *, limits: Limits = LOCAL_LIMITS) -> Iterator[Recording]:
    """Decode and check a whole file in constant memory. Its copy is deleted on leaving the context."""
    survey(path, limits)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as file:
        parts = _spool(decode(path, limits), file, limits, quoted(path))
        if len(parts) > 1:
            # Joined files and broadcasts change format on the way. The widest one loses nothing.
            lasting = [form for form, samples in parts.items() if samples > _GLITCH_SECONDS * form[0]]
            rate, channels = map(max, zip(*(lasting or parts), strict=True))
            parts = _spool(_conform(decode(path, limits), rate, channels), file, limits, quoted(path))
        [((rate, channels), samples)] = parts.items()
        yield Recording(file, rate, (channels, samples))


def _spool(blocks: Iterator[Block], file: IO[bytes], limits: Limits, label: str) -> Counter[tuple[int, int]]:
    """Fill the file from its start, and count the samples of each (rate, channels)."""
    parts: Counter[tuple[int, int]] = Counter()
    file.seek(0)
    try:
        for block, rate in blocks:
            limits.check(label, decoded_size=file.tell() + block.nbytes)
            file.write(block.T.tobytes())
            parts[rate, len(block)] += block.shape[1]
        file.flush()
    except OSError as error:
        raise SepcoreError(f"Cannot decode {label} into the temporary folder: {error.strerror}.") from error
    return parts


def _conform(blocks: Iterator[Block], rate: int, channels: int) -> Iterator[Block]:
    """Resample; then mono goes to every channel, and any other layout to the first ones."""
    for (own_rate, own_channels), run in groupby(blocks, lambda block: (block[1], len(block[0]))):
        routing = np.ones((channels, 1)) if own_channels == 1 else np.eye(channels, own_channels)
        resampler = soxr.ResampleStream(own_rate, rate, own_channels)
        end = np.empty((own_channels, 0), np.float32)
        for block in chain((block for block, _ in run), [end]):
            resampled = resampler.resample_chunk(block.T, last=block is end).T
            yield routing.astype(np.float32) @ resampled, rate


def read_audio(path: StrPath, *, limits: Limits = LOCAL_LIMITS) -> tuple[np.ndarray, int]:
    """A whole file as float32 (channels, samples), and its rate in Hz."""
    # By way of the disk, so that a file past the limit is refused before it fills the memory.
    with open_recording(path, limits=limits) as recording:
        try:
            return recording[:, :], recording.rate
        except MemoryError as error:
            raise SepcoreError(f"{quoted(path)} is too long to fit in the free memory.") from error
