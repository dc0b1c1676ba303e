"""Visitors' files. A browser names one only by its id, never by a path, and reaches only its own."""

import hashlib
import secrets
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cachetools import TTLCache

from sepcore.audio import Details, Recording, open_recording
from sepcore.errors import SepcoreError
from sepcore.ui.server.quotas import Quotas

_ANYONE = ""
_BLOCK = 1 << 18
_SMALLEST = 100_000  # counted for any file, which bounds their number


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
        made_from: For a download, its visitor and the ids of the files that went into it.
    """

    path: Path
    name: str = ""
    layout: tuple[int, tuple[int, int]] | None = None
    details: Details | None = None
    made_from: tuple[str, frozenset[str]] | None = None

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
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(b"%d" % track if track else b"")).hexdigest()[
            :32
        ]


class Store:
    """Keeps files within `quotas.disk`, each until it has been unused for `quotas.lifetime`."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._quotas = folder, quotas
        self._files: TTLCache[tuple[str, str], File] = TTLCache(
            quotas.disk, quotas.lifetime, getsizeof=lambda file: max(_SMALLEST, file.path.stat().st_size)
        )
        self._lock = threading.Lock()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            yield Path(folder)

    def get(self, visitor: str, file_id: str) -> File:
        with self._lock:
            if (file := self._files.get((visitor, file_id))) is None:
                raise Missing(file_id)
            self._files[visitor, file_id] = file
            return file

    def add(self, visitor: str, path: Path) -> str:
        """Copy a file in as it is, and return its id."""
        return self._put(visitor, _content_id(path), File(shutil.copyfile(path, self._new_path())))

    def add_audio(self, visitor: str, path: Path, *, track: int | None = None) -> str:
        """Check and decode a file, and return its id."""
        with open_recording(path, track=track, limits=self._quotas.limits) as recording:
            file = File(self._new_path(), layout=(recording.rate, recording.shape), details=recording.details)
            with file.path.open("wb") as decoded:
                for start in range(0, recording.shape[1], _BLOCK):
                    decoded.write(recording[:, start : start + _BLOCK].T.tobytes())
        return self._put(visitor, _content_id(path, track), file)

    def offer(self, visitor: str, path: Path, name: str, made_from: Iterable[str]) -> dict[str, str]:
        """Move a file in for download. Its ticket cannot be guessed, and only this visitor is told it."""
        file = File(path.rename(self._new_path()), name, made_from=(visitor, frozenset(made_from)))
        return {"name": name, "ticket": self._put(_ANYONE, secrets.token_hex(16), file)}

    def redeem(self, ticket: str) -> File:
        return self.get(_ANYONE, ticket)

    def forget(self, visitor: str, file_ids: Sequence[str]) -> None:
        """Delete these files, and the downloads made from them."""
        with self._lock:
            self._files.expire()
            for place, file in list(self._files.items()):
                owner, ids = file.made_from or (place[0], frozenset([place[1]]))
                if owner == visitor and ids.intersection(file_ids):
                    self._files.pop(place, None)

    def expire(self, now: float | None = None) -> None:
        with self._lock:
            self._files.expire(now)

    def _new_path(self) -> Path:
        return self._folder / secrets.token_hex(16)

    def _put(self, owner: str, file_id: str, file: File) -> str:
        with self._lock:
            self._files[owner, file_id] = file
        return file_id
