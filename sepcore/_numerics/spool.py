"""Arrays kept in a temporary file, so that memory does not grow with their number."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from sepcore.errors import SepcoreError

_IN_MEMORY_BYTES = 1 << 23


class Spool:
    """A sequence of float32 arrays on disk. Append them all, then iterate over them as often as needed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._shapes: list[tuple[int, ...]] = []

    def append(self, array: np.ndarray) -> None:
        try:
            self._file.write(np.ascontiguousarray(array, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise SepcoreError(f"Cannot write to the temporary folder: {error.strerror}.") from error
        self._shapes.append(array.shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        self._file.seek(0)
        for shape in self._shapes:
            yield np.frombuffer(self._file.read(4 * math.prod(shape)), np.float32).reshape(shape)


@contextmanager
def open_spool() -> Iterator[Spool]:
    """Give an empty spool, whose file is deleted on leaving the context."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        yield Spool(file)


def rows_of(arrays: Iterable[np.ndarray], rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `np.concatenate(arrays)[np.sort(rows)]` in pieces, with one array in memory at a time."""
    rows, start = np.sort(rows), 0
    for array in arrays:
        first, last = np.searchsorted(rows, [start, start + len(array)])
        if first < last:
            yield array[rows[first:last] - start]
        start += len(array)
