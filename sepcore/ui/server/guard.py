"""A gate in front of Gradio: bounded requests, only the routes in use, and no visitor's path or address."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sepcore.errors import SepcoreError
from sepcore.ui.server.api import ApiFolder
from sepcore.ui.server.queues import Busy, Places
from sepcore.ui.server.quotas import Quotas

_API = "/gradio_api/"
_API_READS = re.compile(r"(info|openapi\.json|app_id|startup-events|queue/data|heartbeat/.*|call/.*)/?")
_API_CALLS = re.compile(r"(queue/join|call/(v2/)?separate|cancel|reset)/?")
_JSON_BYTES = 2_000_000
_MULTIPART_BYTES = 100_000


def _named_files(value: Any) -> Iterator[Any]:
    if isinstance(value, dict) and "path" in value:
        yield value["path"]
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _named_files(part)


def _limited(receive: Receive, most: int, refusal: str) -> Receive:
    received = 0

    async def limited() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > most:
            raise SepcoreError(refusal)
        return message

    return limited


class Guard:
    def __init__(self, app: ASGIApp, quotas: Quotas, folder: ApiFolder) -> None:
        self._app, self._quotas, self._folder = app, quotas, folder
        self._api_uploads = Places(8, 8)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"].removeprefix(scope.get("root_path", ""))

        async def revalidated(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Or a browser could run last version's scripts against this one's server.
                message["headers"] = [*message["headers"], (b"cache-control", b"no-cache")]
            await send(message)

        try:
            with ExitStack() as stack:
                receive = await self._admit(Request(scope, receive), path, stack)
                await self._app(scope, receive, revalidated if path.startswith("/lab/static/") else send)
        except SepcoreError as error:
            await JSONResponse({"error": str(error)}, 503 if isinstance(error, Busy) else 400)(
                scope, receive, send
            )

    async def _admit(self, request: Request, path: str, stack: ExitStack) -> Receive:
        """Refuse the request, or return the way to read its body."""
        limits = self._quotas.limits
        if path.startswith("/lab/upload/") or path == f"{_API}upload":
            most, refusal = (
                limits.bytes + _MULTIPART_BYTES,
                f"The file is larger than the limit of {limits.size}.",
            )
        else:
            most, refusal = _JSON_BYTES, "The request is too large."
        if int(request.headers.get("content-length", 0)) > most:
            raise SepcoreError(refusal)
        receive = _limited(request.receive, most, refusal)
        reading = request.method in ("GET", "HEAD", "OPTIONS")
        route = path.removeprefix(_API)
        if path.startswith("/lab/") or (reading and (route == path or _API_READS.fullmatch(route))):
            return receive
        if reading and route.startswith("file="):
            self._check_file(route.removeprefix("file="))
            return receive
        if route == "upload":
            self._folder.check_room()
            stack.enter_context(self._api_uploads.held(""))
            return receive
        if not _API_CALLS.fullmatch(route):
            raise SepcoreError("This server does not offer that route.")
        return await self._checked_call(Request(request.scope, receive))

    def _check_file(self, path: Any) -> None:
        if not (isinstance(path, str) and "\0" not in path and self._folder.holds(Path(path))):
            raise SepcoreError("Upload the audio itself: this server opens no other path, and no address.")

    async def _checked_call(self, request: Request) -> Receive:
        """Gradio would download an address that is given as a file, before the endpoint could object."""
        body = await request.body()
        try:
            paths = list(_named_files(json.loads(body)))
        except (ValueError, RecursionError) as error:
            raise SepcoreError("The request is not valid JSON.") from error
        for path in paths:
            self._check_file(path)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await request.receive()

        return replay
