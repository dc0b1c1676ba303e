"""The public endpoint, /separate, keeps its files and queues its calls here. See docs/hosting.md."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from sepcore.audio import safe_name
from sepcore.errors import SepcoreError
from sepcore.ui.runtime.queues import Queue
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.sharing import NETWORK, ConcurrencyLimit
from sepcore.ui.runtime.store import File, MissingFile, Store

Outcome = tuple[list[Path], list[str]]

# Callers are anonymous. These two owners keep a network's unused uploads from evicting its stems.
_UPLOADS, _STEMS = "uploads", "stems"
_CAPACITY = 12


class Api:
    """The API holds each upload until its call ends, and each call's stems until they expire."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        self.store, self.quotas = Store(folder, quotas), quotas
        self._uploads = ConcurrencyLimit(_CAPACITY, _CAPACITY)
        self._calls = Queue("api", threads=4, capacity=_CAPACITY, per_visitor=_CAPACITY, by_turns=True)

    async def receive(self, request: Request) -> Path:
        """Store an upload. Under Gradio's own route, callers who send the same bytes would share a file."""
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
        with self.store.scratch() as folder:
            with (path := folder / safe_name(name)).open("wb") as file:
                shutil.copyfileobj(content, file)
            return self.store.move_in(_UPLOADS, [path])[0].path

    def check_upload(self, path: Any) -> None:
        self._find(_UPLOADS, path)

    def check_stem(self, path: Any) -> None:
        """Refuse all but stems. If uploads were served, anyone could share files through this server."""
        self._find(_STEMS, path)

    def _find(self, owner: str, path: Any) -> File:
        named = Path(path if isinstance(path, str) else "")
        if self.store.folder not in named.parents:
            raise SepcoreError("Upload the file itself: this server opens no other path, and no address.")
        with suppress(MissingFile):
            if (file := self.store.get(owner, named.parent.name)).path == named:
                return file
        raise SepcoreError("That file is no longer on the server. Each upload serves one call.")

    async def call(
        self, separate: Callable[..., Outcome], *paths: Any, is_awaited: Callable[[], bool] = lambda: True
    ) -> Outcome:
        """Queue `separate(folder, *uploads, progress)`, and keep the files that it returns with its notes."""

        def work() -> Outcome:
            with self._calls.turn() as let_others_go, self.store.scratch() as folder:

                def progress(share: float) -> None:
                    let_others_go()
                    if not is_awaited():
                        raise SepcoreError("The caller has gone.")

                progress(0)
                made, notes = separate(folder, *map(Path, paths), progress=progress)
                return [file.path for file in self.store.move_in(_STEMS, made)], notes

        with ExitStack() as uploads:
            for path in paths:
                upload = self.store.pop(_UPLOADS, self._find(_UPLOADS, path).id)
                uploads.callback(upload.delete)
                NETWORK.set(upload.network)  # Gradio calls from a task of its own
            return await self._calls.run("", work)
