"""A decoded file, on disk or in memory."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from sepcore.audio.decoding import LOCAL_LIMITS, Limits, decode
from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError

_SPOOL_BYTES = 1 << 24  # shorter recordings never touch the disk
_READ_SAMPLES = 1 << 16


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
        audio = np.empty((channels, max(0, stop - start)), np.float32)
        with self._lock:
            self._file.seek(start * channels * audio.itemsize)
            for first in range(0, stop - start, _READ_SAMPLES):
                part = audio[:, first : first + _READ_SAMPLES]
                part[:] = np.frombuffer(self._file.read(part.nbytes), np.float32).reshape(-1, channels).T
        return audio[index[0]]


@contextmanager
def open_recording(path: StrPath, *, limits: Limits = LOCAL_LIMITS) -> Iterator[Recording]:
    """Decode and check a whole file in constant memory. Its copy is deleted on leaving the context."""
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as file:
        samples = 0
        try:
            for block, block_rate in decode(path, limits):
                file.write(block.T.tobytes())
                rate, channels, samples = block_rate, len(block), samples + block.shape[1]
        except OSError as error:
            raise SepcoreError(
                f"Cannot decode {quoted(path)} into the temporary folder: {error.strerror}."
            ) from error
        yield Recording(file, rate, (channels, samples))


def read_audio(path: StrPath, *, limits: Limits = LOCAL_LIMITS) -> tuple[np.ndarray, int]:
    """A whole file as float32 (channels, samples), and its rate in Hz."""
    # By way of the disk, so that a file past the limit is refused before it fills the memory.
    with open_recording(path, limits=limits) as recording:
        try:
            return recording[:, :], recording.rate
        except MemoryError as error:
            raise SepcoreError(f"{quoted(path)} is too long to fit in the free memory.") from error
