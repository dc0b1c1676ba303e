"""All of the page's routes share these ways to read a request and to answer it."""

import logging
import re
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from sepcore.errors import SepcoreError
from sepcore.ui.runtime.queues import FAILURE
from sepcore.ui.runtime.sharing import Busy
from sepcore.ui.runtime.store import MissingFile

Handler = Callable[[Request], Awaitable[Response]]

PRIVATE = {"Cache-Control": "no-store"}


def visitor_of(request: Request) -> str:
    secret = request.headers.get("X-Visitor", "")
    if not re.fullmatch(r"[0-9a-f]{32,64}", secret):
        raise SepcoreError("The request does not say which visitor it is from.")
    return secret


def binary(content: bytes) -> Response:
    return Response(content, media_type="application/octet-stream", headers=PRIVATE)


def with_errors_as_json(handle: Handler) -> Handler:
    async def endpoint(request: Request) -> Response:
        try:
            return await handle(request)
        except MissingFile as error:
            return JSONResponse({"error": str(error), "missing": error.file_id}, 410)
        except SepcoreError as error:
            return JSONResponse({"error": str(error)}, 503 if isinstance(error, Busy) else 400)
        except Exception:
            if not await request.is_disconnected():
                logging.getLogger(__name__).exception("A request failed")
            return JSONResponse({"error": FAILURE}, 500)

    return endpoint
