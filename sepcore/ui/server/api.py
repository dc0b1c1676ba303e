"""The files of the one public endpoint, /separate, and the calls that use them. See docs/hosting.md."""

import asyncio
import secrets
import shutil
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from sepcore.audio import safe_name
from sepcore.errors import SepcoreError
from sepcore.ui.runtime.queues import Queue
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.sharing import NETWORK, Places, SharedDisk

Value = TypeVar("Value")

# A caller has no secret. Within a network, uploads that no call follows must not push out stems.
_UPLOADS, _STEMS = "uploads", "stems"
_PLACES = 12


class _Folder:
    """Under a name that cannot be guessed. It is deleted at the latest when nothing holds it."""

    def __init__(self, parent: Path) -> None:
        self.path, self.network = parent / secrets.token_hex(16), NETWORK.get()
        self.path.mkdir()
        self._finalize = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def delete(self) -> None:
        self._finalize()

    def files(self) -> list[Path]:
        return [path for path in self.path.rglob("*") if path.is_file()]


class ApiFolder:
    """Holds each upload until its call ends, and each call's stems until they expire."""

    def __init__(self, path: Path, quotas: Quotas) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.quotas = path.resolve(), quotas
        self._disk: SharedDisk[_Folder] = SharedDisk(quotas.disk, quotas.lifetime)
        self._uploads = Places(_PLACES, _PLACES)
        self._calls = Queue("api", threads=1, places=_PLACES, each=_PLACES)

    async def receive(self, request: Request) -> Path:
        """In place of Gradio's own route, under which callers who send the same bytes would share a file."""
        with self._uploads.held(""):
            try:
                form = await MultiPartParser(request.headers, request.stream(), max_files=1).parse()
            except (MultiPartException, KeyError):
                form = None
            if form is None or not isinstance(file := form.get("files"), UploadFile):
                raise SepcoreError("Upload one file at a time, as the form field 'files'.")
            with file.file:
                return await asyncio.to_thread(self._keep_upload, file.filename or "", file.file)

    def _keep_upload(self, name: str, content: BinaryIO) -> Path:
        folder = _Folder(self.path)
        path = folder.path / safe_name(name)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        self._keep(_UPLOADS, folder)
        return path

    def _keep(self, kind: str, folder: _Folder) -> None:
        size = sum(path.stat().st_size for path in folder.files())
        self._disk.put((kind, folder.path), folder, size, kind)

    def check_upload(self, path: Any) -> None:
        self._find(_UPLOADS, path, self._disk.get)

    def check_stem(self, path: Any) -> None:
        """Uploads are not served, or the server would pass any file on for anyone."""
        self._find(_STEMS, path, self._disk.get)

    def _find(self, kind: str, path: Any, look: Callable[[Any], _Folder | None]) -> _Folder:
        named = Path(path if isinstance(path, str) else "")
        if self.path not in named.parents:
            raise SepcoreError("Upload the file itself: this server opens no other path, and no address.")
        folder = look((kind, self.path / named.relative_to(self.path).parts[0]))
        if folder is None or named not in folder.files():
            raise SepcoreError("That file is no longer on the server. Each upload serves one call.")
        return folder

    async def call(self, separate: Callable[..., Value], *paths: Any) -> Value:
        """Queue `separate(folder, *uploads)`, and keep what it writes in the folder."""

        def work() -> Value:
            folder = _Folder(self.path)
            try:
                made = separate(folder.path, *map(Path, paths))
                self._keep(_STEMS, folder)
            except BaseException:
                folder.delete()
                raise
            return made

        with ExitStack() as uploads:
            for path in paths:
                upload = self._find(_UPLOADS, path, self._disk.pop)
                uploads.callback(upload.delete)
                NETWORK.set(upload.network)  # Gradio calls from a task of its own
            return await self._calls.run("", work)

    def expire(self, now: float | None = None) -> None:
        self._disk.expire(now)
