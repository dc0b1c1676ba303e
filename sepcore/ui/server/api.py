"""The one public endpoint, /separate. See docs/hosting.md."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sepcore.audio import open_recording
from sepcore.delivery import write_stems
from sepcore.errors import SepcoreError
from sepcore.pipeline import MAX_STEMS, plan
from sepcore.settings import Settings
from sepcore.sources.bundled import load_source
from sepcore.ui.features.export import check_room_for_stems
from sepcore.ui.server.queues import Busy
from sepcore.ui.server.quotas import Quotas
from sepcore.ui.state.checking import Checked, Name, check


class ApiFolder:
    """Where Gradio puts the endpoint's uploads, and the endpoint its stems."""

    def __init__(self, path: Path, quotas: Quotas) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.quotas = path.resolve(), quotas

    def holds(self, path: Path) -> bool:
        return path.is_absolute() and ".." not in path.parts and path.is_relative_to(self.path)

    def _each(self, use: Callable[[Path], Any]) -> list[Any]:
        """Files before their folders; any may vanish meanwhile."""
        found = []
        for path in sorted(self.path.rglob("*"), reverse=True):
            with suppress(OSError):
                found.append(use(path))
        return found

    def check_room(self) -> None:
        if sum(self._each(lambda path: path.stat().st_size)) > self.quotas.disk / 2:
            raise Busy("The server is busy: its space for files is full. Try again later.")

    def expire(self) -> None:
        def delete_if_old(path: Path) -> None:
            if path.stat().st_mtime < time.time() - self.quotas.lifetime:
                (path.rmdir if path.is_dir() else path.unlink)()

        self._each(delete_if_old)


class _Call(Checked):
    path: Path
    sources: Annotated[list[Name], Field(max_length=MAX_STEMS)]
    model: Name | None
    filter: Name | None
    kappa: float | None
    tau: float | None


def separate_upload(folder: ApiFolder, **values: Any) -> list[Path]:
    call = check(_Call, values)
    if not folder.holds(call.path):
        raise SepcoreError("Upload the audio itself, as with `handle_file`.")
    settings = Settings(model=call.model, filter=call.filter, kappa=call.kappa, tau=call.tau)
    # By name only: `plan` would take any other text for a path.
    request = plan(settings, [load_source(name) for name in call.sources])
    folder.check_room()
    with open_recording(call.path, limits=folder.quotas.limits) as recording:
        check_room_for_stems(recording, request, folder.quotas)
        return write_stems(recording, folder.path / secrets.token_hex(16), request)
