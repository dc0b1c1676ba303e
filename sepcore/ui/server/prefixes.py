"""The lab works under a path prefix, whether or not the proxy in front of it strips that."""

import re
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sepcore.errors import SepcoreError

# Gradio guesses its public address from the request, which a proxy may have changed. The browser knows it.
_GUESSED_ROOT = re.compile(rb'const root = "[^"]*";')
_TRUE_ROOT = b'const root = (window.gradio_config.root = new URL(".", location).href.slice(0, -1));'


def prefix_of(root_path: str) -> str:
    """Return "/PREFIX" or "", from a path or from a whole address, as Gradio takes it."""
    path = urlsplit(root_path).path.strip("/")
    if not re.fullmatch(r"[\w.~@%+=:/-]*", path, re.ASCII):
        raise SepcoreError(f"The root path {root_path!r} is not the path of an address, such as /sepcore.")
    return f"/{path}" if path else ""


class Prefix:
    """This gives every request the form that it has if the prefix is not stripped.

    It sets the scope's `named_prefix` to whether the request came with it. `is_route` tells the page's own
    paths, which may begin as the prefix does.
    """

    def __init__(self, app: ASGIApp, prefix: str, is_route: Callable[[str], bool]) -> None:
        self._app, self._prefix, self._is_route = app, unquote(prefix), is_route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path, prefix = scope["path"], self._prefix
        if path == prefix:  # the page's relative addresses need the last slash
            query = scope["query_string"].decode("latin-1")
            return await RedirectResponse(f"{prefix}/{query and '?'}{query}")(scope, receive, send)
        named = path.startswith(f"{prefix}/") and not self._is_route(path)
        path = path if named else prefix + path
        scope = {**scope, "path": path, "root_path": prefix, "named_prefix": named}
        is_page = path == f"{prefix}/" and scope["method"] == "GET"
        await self._app(scope, receive, _with_true_root(send) if is_page else send)


def _with_true_root(send: Send) -> Send:
    async def rewriting(message: Message) -> None:
        if message["type"] == "http.response.start":
            del MutableHeaders(scope=message)["content-length"]
        elif "body" in message:
            message["body"] = _GUESSED_ROOT.sub(_TRUE_ROOT, message["body"], count=1)
        await send(message)

    return rewriting
