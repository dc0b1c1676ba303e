"""The store owns visitors' files, and deletes each outright. A browser names one by id, never by path."""

import hashlib
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sepcore.audio import Details, Recording, open_recording
from sepcore.errors import SepcoreError
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.sharing import NETWORK, Busy, choose_evictions

_ANYONE = ""
_BLOCK_SAMPLES = 1 << 18
_SMALLEST_BYTES = 100_000  # any file counts as this much, which bounds their number


class MissingFile(SepcoreError):
    """The server has no such file. The browser sends it again if it can."""

    def __init__(self, file_id: str) -> None:
        super().__init__("That audio is no longer on the server, which deletes unused files. Add it again.")
        self.file_id = file_id


class File:
    """A file is moved into a folder of its own, whose random name is its ticket, and by default its id."""

    def __init__(self, source: Path, parent: Path, visitor: str, file_id: str = "") -> None:
        self.ticket = secrets.token_hex(16)
        self.id, self.visitor, self.network = file_id or self.ticket, visitor, NETWORK.get()
        (parent / self.ticket).mkdir()
        self.path = source.rename(parent / self.ticket / source.name)
        self.size = max(self.path.stat().st_size, _SMALLEST_BYTES)
        self.last_used = time.monotonic()
        self.name = source.name
        self.made_from = {self.id}
        self.audio: tuple[int, tuple[int, int], Details] | None = None  # the rate and shape, if it is decoded
        self.work: set[Path] = set()  # folders
        self._deleted = False
        self._readers: set[BinaryIO] = set()
        self._lock = threading.Lock()

    def check(self) -> None:
        if self._deleted:
            raise MissingFile(self.id)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open it for reading. Once it is deleted, any read raises `MissingFile`."""
        with self._lock:
            self.check()
            self._readers.add(reader := self.path.open("rb"))
        try:
            yield reader
        except ValueError:
            if reader.closed:
                raise MissingFile(self.id) from None
            raise
        finally:
            with self._lock:
                self._readers.discard(reader)
                reader.close()

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        if self.audio is None:
            raise SepcoreError("That file is not audio.")
        with self.open() as reader:
            yield Recording(reader, *self.audio)

    def delete(self) -> None:
        with self._lock:
            self._deleted = True
            for reader in self._readers:  # an open file would keep its space, and Windows would not delete it
                reader.close()
            for folder in (self.path.parent, *self.work.copy()):
                shutil.rmtree(folder, ignore_errors=True)


def blocks_of(recording: Recording, samples: int = _BLOCK_SAMPLES) -> Iterator[np.ndarray]:
    return (recording[:, at : at + samples] for at in range(0, recording.shape[1], samples))


def _content_id(path: Path, track: int | None = None) -> str:
    """Hash the bytes and the track, so that a file that is sent again gets its old id."""
    digest = hashlib.sha256(b"%d" % track if track else b"")
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()[:32]


class Store:
    """A store keeps files within `quotas.disk`, each until it has been unused for `quotas.lifetime`."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._quotas = folder.resolve(), quotas
        self._files: dict[tuple[str, str], File] = {}  # by owner and id, the least recently used first
        self._lock = threading.RLock()

    @contextmanager
    def scratch(self, made_from: Collection[File] = ()) -> Iterator[Path]:
        """Give a folder for work under way. It goes at once with any file that the work is `made_from`."""
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            folder = Path(name)
            for file in made_from:
                file.work.add(folder)
            try:
                yield folder
            except (OSError, SepcoreError):
                for file in made_from:
                    file.check()
                raise
            finally:
                for file in made_from:
                    file.work.discard(folder)

    def get(self, owner: str, file_id: str) -> File:
        with self._lock:
            self._files[owner, file_id] = file = self.pop(owner, file_id)
            file.last_used = time.monotonic()
            return file

    def pop(self, owner: str, file_id: str) -> File:
        """Hand a file over to the caller, who must delete it."""
        with self._lock:
            if (owner, file_id) not in self._files:
                raise MissingFile(file_id)
            return self._files.pop((owner, file_id))

    def move_in(self, owner: str, paths: Iterable[Path]) -> list[File]:
        """Move files in from `scratch`, each under a random id."""
        return self._keep(owner, [File(path, self.folder, owner) for path in paths])

    def add(self, visitor: str, path: Path) -> str:
        """Copy a file in as it is, and return its id."""
        with self.scratch() as folder:
            file = File(shutil.copyfile(path, folder / "copy"), self.folder, visitor, _content_id(path))
        return self._keep_upload(file)

    def add_audio(self, visitor: str, path: Path, *, track: int | None = None) -> str:
        """Check and decode a file, and return its id."""
        with open_recording(path, track=track, limits=self._quotas.limits) as audio, self.scratch() as folder:
            file_id = _content_id(path, audio.details.track if len(audio.details.tracks) > 1 else None)
            with (folder / "samples").open("wb") as decoded:
                decoded.writelines(block.T.tobytes() for block in blocks_of(audio))
            file = File(folder / "samples", self.folder, visitor, file_id)
            file.audio = audio.rate, audio.shape, audio.details
        return self._keep_upload(file)

    def add_downloads(
        self, visitor: str, paths: Mapping[str, Path], made_from: Collection[str]
    ) -> list[dict[str, str]]:
        """Move files in from `scratch`, by their names for download. Anyone with a ticket can fetch it."""
        with self._lock:
            for file_id in made_from:  # it may have been deleted while these were made
                self.get(visitor, file_id)
            files = [File(path, self.folder, visitor) for path in paths.values()]
            for name, file in zip(paths, files, strict=True):
                file.name, file.made_from = name, set(made_from)
            return [{"name": file.name, "ticket": file.ticket} for file in self._keep(_ANYONE, files)]

    def get_download(self, ticket: str) -> File:
        return self.get(_ANYONE, ticket)

    def delete(self, visitor: str, file_ids: Collection[str]) -> None:
        """Delete these files, and the downloads made from them."""
        self._delete(lambda file: file.visitor == visitor and not file.made_from.isdisjoint(file_ids))

    def expire(self, now: float | None = None) -> None:
        """Delete what has outlived its time by `now`, a time on the monotonic clock."""
        oldest = (time.monotonic() if now is None else now) - self._quotas.lifetime
        self._delete(lambda file: file.last_used <= oldest)

    def _keep_upload(self, file: File) -> str:
        with self._lock:
            if (file.visitor, file.id) in self._files:  # a job may be reading the earlier copy
                self.get(file.visitor, file.id).audio = file.audio
                file.delete()
            else:
                self._keep(file.visitor, [file])
        return file.id

    def _keep(self, owner: str, files: list[File]) -> list[File]:
        """Keep all of the files, or none."""
        with self._lock:
            evicted = set(choose_evictions([*files, *reversed(self._files.values())], self._quotas.disk))
            if evicted.intersection(files):
                for file in files:
                    file.delete()
                raise Busy("The server has no room for a file this large. Try a shorter one, or again later.")
            self._delete(evicted.__contains__)
            self._files |= {(owner, file.id): file for file in files}
        return files

    def _delete(self, unwanted: Callable[[File], bool]) -> None:
        with self._lock:
            for key in [key for key, file in self._files.items() if unwanted(file)]:
                self._files.pop(key).delete()
