"""The guard stands before Gradio. It bounds requests, closes unused routes, and refuses paths and URLs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sepcore.errors import SepcoreError
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.sharing import NETWORK, Busy, network_of
from sepcore.ui.server import bodies
from sepcore.ui.server.api import Api

_API = "/gradio_api/"
_API_READS = re.compile(r"(info|openapi\.json|app_id|startup-events|queue/data|heartbeat/.*|call/.*)/?")
_API_CALLS = re.compile(r"(queue/join|call/(v2/)?separate|cancel|reset)/?")
_JSON_BYTES = 2_000_000
_MULTIPART_BYTES = 100_000


def _named_files(value: Any) -> Iterator[Any]:
    unread = [value]
    while unread:
        part = unread.pop()
        if isinstance(part, dict) and "path" in part:
            yield part["path"]
        if isinstance(part, dict | list):
            unread += part.values() if isinstance(part, dict) else part


def _revalidated(send: Send) -> Send:
    """Make browsers revalidate, or they could run an old version's scripts against this server."""

    async def marking(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (b"cache-control", b"no-cache")]
        await send(message)

    return marking


class Guard:
    def __init__(self, app: ASGIApp, quotas: Quotas, api: Api) -> None:
        self._app, self._quotas, self._api = app, quotas, api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        NETWORK.set(network_of(scope["client"][0]) if scope.get("client") else "")
        try:
            with suppress(ClientDisconnect):
                await self._serve(Request(scope, receive), send)
        except SepcoreError as error:
            refusal = JSONResponse({"error": str(error)}, 503 if isinstance(error, Busy) else 400)
            await refusal(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> None:
        scope = request.scope
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = path.removeprefix(_API)
        uploading = path.startswith("/lab/upload/") or route == "upload"
        receive = self._bounded(request, uploading)
        if request.method in ("GET", "HEAD", "OPTIONS"):
            if route.startswith("file="):
                self._api.check_stem(route.removeprefix("file="))
            elif route != path and not _API_READS.fullmatch(route):
                raise SepcoreError("This server does not offer that route.")
        elif route == "upload":
            stored = await self._api.receive(Request(scope, receive))
            return await JSONResponse([str(stored)])(scope, receive, send)
        elif not (path.startswith("/lab/") or _API_CALLS.fullmatch(route)):
            raise SepcoreError("This server does not offer that route.")
        elif not uploading and path != "/lab/live":  # which takes a packet, and checks its JSON itself
            body = await Request(scope, receive).body()
            value = bodies.parse_json(body)
            if route != path:
                # Gradio would download an address that is given as a file, before the endpoint could object.
                for named in _named_files(value):
                    self._api.check_upload(named)
            receive = bodies.replayed(body, receive)
        try:
            await self._app(scope, receive, _revalidated(send) if path.startswith("/lab/static/") else send)
        except TypeError as error:
            if request.method == "POST" and route.startswith("call/v2/"):  # Gradio's way of refusing there
                raise SepcoreError("The call lacks `audio`, or has an unknown parameter.") from error
            raise

    def _bounded(self, request: Request, uploading: bool) -> Receive:
        limits = self._quotas.limits
        if uploading:
            max_bytes = limits.bytes + _MULTIPART_BYTES
            refusal = f"The file is larger than the limit of {limits.size}."
        else:
            max_bytes, refusal = _JSON_BYTES, "The request is too large."
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise SepcoreError(refusal)
        return bodies.with_size_limit(
            bodies.with_stall_timeout(request.receive, self._quotas.stall), max_bytes, refusal
        )
