"""A server keeps its files in one temporary folder, which the next server removes if this one is killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "sepcore-server-"
_LOCK, _LOCKED = "lock", "locked"  # the second appears only once the first is held


@contextmanager
def server_folder() -> Iterator[Path]:
    for marker in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCKED}"):
        with suppress(OSError):  # such as filelock's Timeout, while its server lives
            with FileLock(marker.with_name(_LOCK), blocking=False):
                pass
            shutil.rmtree(marker.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK), thread_local=False),
    ):
        Path(folder, _LOCKED).touch()
        yield Path(folder)
