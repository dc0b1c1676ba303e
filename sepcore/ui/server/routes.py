"""The page's own routes, under /lab. They bypass Gradio's queue, whose polling a slider would feel."""

import json
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sepcore.audio import safe_name
from sepcore.errors import SepcoreError
from sepcore.paths import ASSETS
from sepcore.ui.features import export, inside, sweeps, voices
from sepcore.ui.lab.answers import answer
from sepcore.ui.lab.lab import Lab, Run
from sepcore.ui.server.packets import pack
from sepcore.ui.server.queues import FAILURE, Busy, Places, Queue, Report
from sepcore.ui.server.storage import Missing
from sepcore.ui.state.changes import settle
from sepcore.ui.state.setups import Checked, FileId, Name, Share, check, parse_setup

STATIC = Path(__file__).parents[1] / "static"
FIGURES = ASSETS / "figures"

_Handler = Callable[[Request], Awaitable[Response]]

_PRIVATE = {"Cache-Control": "no-store"}


class _Question(Checked):
    """The body of every request about a set-up; each route reads the fields that it needs."""

    setup: dict[str, Any]
    changes: Annotated[tuple[tuple[str, Any], ...], Field(max_length=64)] = ()
    have: Annotated[frozenset[str], Field(max_length=200)] = frozenset()
    point: tuple[Share, Share] | None = None
    source: Annotated[int, Field(ge=0)] = 0
    index: Annotated[int, Field(ge=0)] | None = None


class _Files(Checked):
    ids: Annotated[list[FileId], Field(max_length=500)]


class _Training(Checked):
    name: Name
    clips: Annotated[list[FileId], Field(min_length=1, max_length=500)]


def _visitor(request: Request) -> str:
    secret = request.headers.get("X-Visitor", "")
    if not re.fullmatch(r"[0-9a-f]{32,64}", secret):
        raise SepcoreError("The request does not say which visitor it is from.")
    return secret


def _binary(content: bytes) -> Response:
    return Response(content, media_type="application/octet-stream", headers=_PRIVATE)


def _answering(handle: _Handler) -> _Handler:
    async def endpoint(request: Request) -> Response:
        try:
            return await handle(request)
        except Missing as error:
            return JSONResponse({"error": str(error), "missing": error.file_id}, 410)
        except SepcoreError as error:
            return JSONResponse({"error": str(error)}, 503 if isinstance(error, Busy) else 400)
        except Exception:
            if not await request.is_disconnected():
                logging.getLogger(__name__).exception("A request failed")
            return JSONResponse({"error": FAILURE}, 500)

    return endpoint


class Routes:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        # More threads than cores, so that a quick answer shares the processor with a slow one.
        self.gestures = Queue("gesture", threads=6, places=96, each=4)
        self.decoding = Queue("decoding", threads=2, places=40, each=3)
        self.jobs = Queue("job", threads=2, places=64, each=4)
        self.long_jobs = Queue("long-job", threads=1, places=8, each=2)
        self.uploads = Places(40, 3)

    def app(self) -> Starlette:
        posts: dict[str, _Handler] = {
            "/show": self.show,
            "/inside": self.inside,
            "/codeword": self.codeword,
            "/stem": self.stem,
            "/upload/audio": partial(self.upload, self._take_audio),
            "/upload/voice": partial(self.upload, partial(voices.load_voice, self.lab.store)),
            "/forget": self.forget,
            "/jobs/train": self.train,
            "/jobs/export": partial(self.job, self.jobs, export.export_zip),
            "/jobs/whole": partial(self.job, self.long_jobs, export.whole_file),
        }
        for kind in sweeps.SWEEPS:
            posts[f"/jobs/sweep/{kind}"] = partial(self.job, self.jobs, partial(sweeps.sweep, kind))
        return Starlette(
            routes=[
                *(Route(path, _answering(handle), methods=["POST"]) for path, handle in posts.items()),
                Route("/files/{ticket}", _answering(self.download)),
                Mount("/static", StaticFiles(directory=STATIC)),
                Mount("/figures", StaticFiles(directory=FIGURES, check_dir=False)),
            ]
        )

    async def _asked(self, request: Request) -> tuple[Run, _Question]:
        question = check(_Question, await request.body())
        return Run(self.lab, _visitor(request), settle(parse_setup(question.setup))), question

    async def show(self, request: Request) -> Response:
        visitor, question = _visitor(request), check(_Question, await request.body())

        def work() -> bytes:
            message, files = answer(self.lab, visitor, parse_setup(question.setup), question.changes)
            return pack(message, {key: file for key, file in files.items() if key not in question.have})

        return _binary(await self.gestures.run(visitor, work))

    async def inside(self, request: Request) -> Response:
        run, question = await self._asked(request)
        story = await self.gestures.run(run.visitor, lambda: json.dumps(inside.explain(run, question.point)))
        return Response(story, media_type="application/json", headers=_PRIVATE)

    async def codeword(self, request: Request) -> Response:
        run, question = await self._asked(request)
        work = partial(inside.codeword, run, question.source, question.index)
        return _binary(pack(*await self.gestures.run(run.visitor, work)))

    async def stem(self, request: Request) -> Response:
        run, question = await self._asked(request)
        return _binary(await self.gestures.run(run.visitor, partial(export.stem_wav, run, question.source)))

    async def upload(self, take: Callable[[str, Path], dict[str, Any]], request: Request) -> Response:
        visitor = _visitor(request)
        with self.uploads.held(visitor), self.lab.store.scratch() as folder:
            # Under its own name, which a refusal quotes.
            path = folder / safe_name(request.query_params.get("name", ""))
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return JSONResponse(await self.decoding.run(visitor, partial(take, visitor, path)))

    def _take_audio(self, visitor: str, path: Path) -> dict[str, Any]:
        return {"id": self.lab.store.add_audio(visitor, path)}

    async def forget(self, request: Request) -> Response:
        self.lab.forget(_visitor(request), check(_Files, await request.body()).ids)
        return JSONResponse({})

    async def train(self, request: Request) -> Response:
        visitor, asked = _visitor(request), check(_Training, await request.body())
        clips = [self.lab.store.get(visitor, clip) for clip in asked.clips]
        return _streamed(
            self.jobs, visitor, partial(voices.train_voice, self.lab.store, visitor, asked.name, clips)
        )

    async def job(
        self, queue: Queue, job: Callable[[Run, Report], dict[str, Any]], request: Request
    ) -> Response:
        run, _ = await self._asked(request)
        return _streamed(queue, run.visitor, partial(job, run))

    async def download(self, request: Request) -> Response:
        file = self.lab.store.redeem(request.path_params["ticket"])
        return FileResponse(
            file.path, filename=file.name, media_type="application/octet-stream", headers=_PRIVATE
        )


def _streamed(queue: Queue, visitor: str, job: Callable[[Report], dict[str, Any]]) -> Response:
    # The second header keeps a proxy from holding the reports back.
    headers = _PRIVATE | {"X-Accel-Buffering": "no"}
    return StreamingResponse(queue.stream(visitor, job), media_type="application/x-ndjson", headers=headers)
