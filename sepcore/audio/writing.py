"""Writing files so that each is whole or absent."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from sepcore.audio.arrays import check_audio
from sepcore.audio.names import StrPath
from sepcore.errors import SepcoreError

_WAV_BYTES = 2**32 - 4096  # RIFF counts in 32 bits, its header included


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Give a hidden, empty file with the same extension to fill; it replaces `path` if nothing is raised."""
    target = Path(path)
    partial = target.parent / f".partial-{secrets.token_hex(6)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
        try:
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise _cannot_write(path, "one of its folders is a file") from error
    except OSError as error:
        raise _cannot_write(path, error.strerror) from error


def _cannot_write(path: StrPath, cause: str | None) -> SepcoreError:
    return SepcoreError(f"Cannot write {os.fspath(path)!r}: {cause}.")


class WavWriter:
    """A context that writes 32-bit float WAV block by block, as RF64 if `samples` would pass 4 GB.

    The file appears only once all its samples are written.
    """

    def __init__(self, path: StrPath, rate: int, channels: int, samples: int) -> None:
        if Path(path).suffix.lower() != ".wav":
            raise _cannot_write(path, "audio is saved as WAV, so the name must end in .wav")
        self._path, self._rate, self._channels, self._samples = path, rate, channels, samples

    def __enter__(self) -> Self:
        form = "RF64" if 4 * self._channels * self._samples > _WAV_BYTES else "WAV"
        with ExitStack() as stack, self._system_errors():
            # By descriptor, because libsndfile cannot open every name that the system can.
            raw = stack.enter_context(stack.enter_context(atomic_write(self._path)).open("wb"))
            self._file = stack.enter_context(
                soundfile.SoundFile(
                    raw.fileno(), "w", self._rate, self._channels, "FLOAT", format=form, closefd=False
                )
            )
            stack.push(self._check_complete)
            self._stack = stack.pop_all()
        return self

    def write(self, block: np.ndarray) -> None:
        """Append (channels, samples). Values beyond full scale are kept."""
        with self._system_errors():
            self._file.write(block.T)

    def __exit__(self, *raised: Any) -> None:
        self._stack.__exit__(*raised)

    def _check_complete(self, raised: type[BaseException] | None, *_: Any) -> None:
        if raised is None and self._file.frames != self._samples:
            raise _cannot_write(self._path, f"it got {self._file.frames:,} of {self._samples:,} samples")

    @contextmanager
    def _system_errors(self) -> Iterator[None]:
        try:
            yield
        except soundfile.LibsndfileError as error:  # which does not pass on the system's own reason
            raise _cannot_write(self._path, "the disk is full, or takes no file this large") from error


def write_audio(path: StrPath, audio: ArrayLike, rate: int) -> None:
    """Write (samples,) or (channels, samples) as 32-bit float WAV."""
    checked = check_audio(audio, rate)
    with WavWriter(path, rate, *checked.shape) as writer:
        writer.write(checked)
