"""This check keeps other sites from using the server through a visitor's browser."""

import ipaddress
import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_OTHER_HOST = (
    "This server answers only at localhost or 127.0.0.1. "
    "To serve a network, start it with --host; behind a reverse proxy, set SEPCORE_HOSTED=1."
)
_OTHER_SITE = "This server answers only its own page, and this request came from another site."


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class OriginCheck:
    """A private server answers only this computer. Any other leaves its API open to all sites."""

    def __init__(self, app: ASGIApp, private: bool) -> None:
        self._app, self._private = app, private

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] == "http" and self._refusal(scope)
        await (JSONResponse({"error": refusal}, 403) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A site can point its own name at 127.0.0.1, and would then count as the page's origin.
        if self._private and not is_loopback(re.sub(r":\d+$", "", host)):
            return _OTHER_HOST
        # The browser's own header holds even where a proxy has rewritten the host.
        if "origin" not in headers or headers.get("sec-fetch-site") == "same-origin":
            return None
        if not self._private:
            if not scope["path"].removeprefix(scope.get("root_path", "")).startswith("/lab/"):
                return None
            host = headers.get("x-forwarded-host", host).split(",")[0]
        return None if headers["origin"].partition("://")[2].lower() == host.lower() else _OTHER_SITE
