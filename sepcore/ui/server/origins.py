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
_OTHER_SITE = (
    "This server answers only its own page, and this request seems to come from another site. Behind a "
    "reverse proxy, set SEPCORE_HOSTED=1, and have it send the browser's host as Host or X-Forwarded-Host."
)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class OriginCheck:
    """A private server answers only this computer. Any other leaves its API open to all sites.

    With `secret_prefix`, a private one also answers whoever names that, such as a notebook through its proxy.
    """

    def __init__(self, app: ASGIApp, private: bool, secret_prefix: bool = False) -> None:
        self._app, self._private, self._secret_prefix = app, private, secret_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] == "http" and self._refusal(scope)
        await (JSONResponse({"error": refusal}, 403) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        if self._secret_prefix and scope["named_prefix"]:
            return None
        headers, path = Headers(scope=scope), scope["path"].removeprefix(scope.get("root_path", ""))
        host = headers.get("host", "")
        # A site can point its own name at 127.0.0.1, and would then count as the page's origin.
        if self._private and not is_loopback(re.sub(r":\d+$", "", host)):
            return _OTHER_HOST
        # The browser's own header holds even where a proxy has rewritten the host.
        if "origin" not in headers or headers.get("sec-fetch-site") == "same-origin":
            return None
        if path.startswith("/lab/static/"):  # the page needs its scripts to show a refusal
            return None
        if not self._private:
            if not path.startswith("/lab/"):
                return None
            host = headers.get("x-forwarded-host", host).split(",")[0]
        return None if headers["origin"].partition("://")[2].lower() == host.lower() else _OTHER_SITE
