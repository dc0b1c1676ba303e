"""Visitors' files. A browser names one only by its id, never by a path, and reaches only its own."""

import hashlib
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sepcore.audio import Details, Recording, open_recording
from sepcore.errors import SepcoreError
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.sharing import SharedDisk

_ANYONE = ""
_BLOCK = 1 << 18


class Missing(SepcoreError):
    """The server has no such file. The browser sends it again if it can."""

    def __init__(self, file_id: str) -> None:
        super().__init__("That audio is no longer on the server, which deletes unused files. Add it again.")
        self.file_id = file_id


@dataclass(frozen=True, eq=False)
class File:
    """A stored file. It is deleted once it has left the store and no job still holds it.

    Attributes:
        layout: The rate and (channels, samples), if it is decoded audio.
        made_from: Its own id, or for a download the ids of the files that went into it.
    """

    path: Path
    made_from: frozenset[str]
    name: str = ""
    layout: tuple[int, tuple[int, int]] | None = None
    details: Details | None = None

    def __post_init__(self) -> None:
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        if self.layout is None:
            raise SepcoreError("That file is not audio.")
        with self.path.open("rb") as file:
            yield Recording(file, *self.layout, self.details)


def _content_id(path: Path, track: int | None = None) -> str:
    """The same for the same bytes and track, so that a file that is sent again is known by its old id."""
    digest = hashlib.sha256(b"%d" % track if track else b"")
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()[:32]


class Store:
    """Keeps files within `quotas.disk`, each until it has been unused for `quotas.lifetime`."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._quotas = folder, quotas
        self._files: SharedDisk[File] = SharedDisk(quotas.disk, quotas.lifetime)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            yield Path(folder)

    def get(self, visitor: str, file_id: str) -> File:
        if (file := self._files.get((visitor, file_id))) is None:
            raise Missing(file_id)
        return file

    def add(self, visitor: str, path: Path) -> str:
        """Copy a file in as it is, and return its id."""
        file_id = _content_id(path)
        file = File(shutil.copyfile(path, self._new_path()), frozenset([file_id]))
        self._put(visitor, (visitor, file_id), file)
        return file_id

    def add_audio(self, visitor: str, path: Path, *, track: int | None = None) -> str:
        """Check and decode a file, and return its id."""
        file_id = _content_id(path, track)
        with open_recording(path, track=track, limits=self._quotas.limits) as recording:
            layout = recording.rate, recording.shape
            file = File(self._new_path(), frozenset([file_id]), layout=layout, details=recording.details)
            with file.path.open("wb") as decoded:
                for start in range(0, recording.shape[1], _BLOCK):
                    decoded.write(recording[:, start : start + _BLOCK].T.tobytes())
        self._put(visitor, (visitor, file_id), file)
        return file_id

    def offer(self, visitor: str, path: Path, name: str, made_from: Iterable[str]) -> dict[str, str]:
        """Move a file in for download. Its ticket cannot be guessed, and only this visitor is told it."""
        ticket = secrets.token_hex(16)
        self._put(visitor, (_ANYONE, ticket), File(path.rename(self._new_path()), frozenset(made_from), name))
        return {"name": name, "ticket": ticket}

    def redeem(self, ticket: str) -> File:
        return self.get(_ANYONE, ticket)

    def forget(self, visitor: str, file_ids: Sequence[str]) -> None:
        """Delete these files, and the downloads made from them."""
        self._files.discard(visitor, lambda file: not file.made_from.isdisjoint(file_ids))

    def expire(self, now: float | None = None) -> None:
        self._files.expire(now)

    def _new_path(self) -> Path:
        return self._folder / secrets.token_hex(16)

    def _put(self, visitor: str, key: tuple[str, str], file: File) -> None:
        self._files.put(key, file, file.path.stat().st_size, visitor)
