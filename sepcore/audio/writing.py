"""Writing files so that each is whole or absent."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from sepcore.audio.arrays import check_audio
from sepcore.audio.names import StrPath, quoted
from sepcore.errors import SepcoreError

_WAV_BYTES = 2**32 - 4096  # RIFF counts in 32 bits, its header included


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Give a hidden, empty file with the same extension to fill; it replaces `path` if nothing is raised."""
    target = Path(path)
    partial = target.parent / f".partial-{secrets.token_hex(6)}{target.suffix}"
    with _writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
        try:
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _writing(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SepcoreError(f"Cannot write {quoted(path)}: {error.strerror}.") from error


class WavWriter:
    """A context that writes 32-bit float WAV block by block, as RF64 if `samples` would pass 4 GB."""

    def __init__(self, path: StrPath, rate: int, channels: int, samples: int) -> None:
        self._path, self._rate, self._channels = path, rate, channels
        self._format = "RF64" if 4 * channels * samples > _WAV_BYTES else "WAV"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            partial = stack.enter_context(atomic_write(self._path))
            self._file = stack.enter_context(
                soundfile.SoundFile(partial, "w", self._rate, self._channels, "FLOAT", format=self._format)
            )
            self._stack = stack.pop_all()
        return self

    def write(self, block: np.ndarray) -> None:
        """Append (channels, samples). Values beyond full scale are kept."""
        self._file.write(block.T)

    def __exit__(self, *raised: Any) -> None:
        self._stack.__exit__(*raised)


def write_audio(path: StrPath, audio: ArrayLike, rate: int) -> None:
    """Write (samples,) or (channels, samples) as 32-bit float WAV."""
    checked = check_audio(audio, rate)
    with WavWriter(path, rate, *checked.shape) as writer:
        writer.write(checked)
