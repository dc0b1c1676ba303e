"""The page's own routes lie under /lab. They bypass Gradio's queue, whose polling would slow a slider."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sepcore._numerics.parallel import WORKERS
from sepcore.audio import safe_name
from sepcore.errors import SepcoreError
from sepcore.paths import ASSETS
from sepcore.ui.features import (
    conversation,
    downloads,
    estimated_scores,
    export,
    inside,
    remix,
    sweeps,
    uploads,
    voices,
)
from sepcore.ui.lab.answers import answer
from sepcore.ui.lab.lab import Lab
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Queue, Report
from sepcore.ui.runtime.sharing import Busy, ConcurrencyLimit
from sepcore.ui.server.exchange import PRIVATE, Handler, binary, visitor_of, with_errors_as_json
from sepcore.ui.server.live_routes import LiveRoutes
from sepcore.ui.server.packets import pack
from sepcore.ui.state import inputs, pins
from sepcore.ui.state.checking import Checked, FileId, Fraction, Name, check
from sepcore.ui.state.holdings import Voice
from sepcore.ui.state.state import State

STATIC = Path(__file__).parents[1] / "static"
FIGURES = ASSETS / "figures"

_ESTIMATE_WAIT_SECONDS = 5
_SHORT_SECONDS = 30  # a recording up to this length does not wait behind long ones


class _StateRequest(Checked):
    """This is the body of every request about a state. Each route reads the fields that it needs.

    Attributes:
        have: Keys of the sounds and pictures that the browser holds.
        lost: Files that the server asked for, and the browser no longer has.
        pinned: Whether it is about the pinned result, and not the current one.
        compare: Whether it is about both.
        seconds: The length of a short excerpt to start playing with.
    """

    state: dict[str, Any]
    pinned: bool = False
    compare: bool = False
    seconds: Annotated[float, Field(ge=1, le=10)] | None = None
    lost: Annotated[frozenset[FileId], Field(max_length=200)] = frozenset()
    slider: Annotated[str, Field(max_length=255)] = ""
    format: Name = "wav"
    name: Name = "Voice"
    gestures: Annotated[tuple[tuple[str, Any], ...], Field(max_length=64)] = ()
    have: Annotated[frozenset[str], Field(max_length=200)] = frozenset()
    point: tuple[Fraction, Fraction] | None = None
    source: Annotated[int, Field(ge=0)] = 0
    index: Annotated[int, Field(ge=0)] | None = None


class _Upload(Checked):
    kind: Literal["mixture", "references", "estimates", "audio", "voice", "turns"]
    name: str = ""
    track: Annotated[int, Field(ge=1)] | None = None
    mixture: FileId | None = None


class _Files(Checked):
    ids: Annotated[list[FileId], Field(max_length=500)]


class _Training(Checked):
    name: Name
    clips: Annotated[list[FileId], Field(min_length=1, max_length=500)]


class Routes:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        # More threads than cores, so that a quick answer shares the processor with a slow one.
        self.gestures = Queue("gesture", threads=3, capacity=256, per_visitor=4)
        self.decoding = Queue("decoding", threads=2, capacity=40, per_visitor=3)
        self.jobs = Queue("job", threads=2, capacity=64, per_visitor=4)
        self.long_jobs = Queue("long-job", threads=4, capacity=8, per_visitor=2, by_turns=True)
        self.estimates = Queue("estimate", threads=1, capacity=40, per_visitor=2)
        self.uploads = ConcurrencyLimit(40, 3)
        self.live = LiveRoutes(lab)
        self._static_files = {path.relative_to(STATIC).as_posix() for path in STATIC.rglob("*.*")}
        self.app = self._app()

    def has_route(self, path: str) -> bool:
        """Return whether a path from the server's root is one of these routes, or of their files."""
        name, _, rest = path.removeprefix("/lab/").partition("/")
        if name == "static":  # Gradio has a folder of that name too
            return rest in self._static_files
        return any(name == route.path.split("/")[1] for route in self._routes)

    def _app(self) -> Starlette:
        posts: dict[str, Handler] = {
            "/show": self.show,
            "/inside": self.inside,
            "/codeword": self.codeword,
            "/code": self.code,
            "/estimate": self.estimate,
            "/voice": self.voice,
            "/turns": self.turns,
            "/live": self.live.feed,
            "/live/sound": self.live.sound,
            "/live/stop": self.live.stop,
            "/jobs/prepare": self.prepare,
            "/jobs/keep": self.keep,
            "/upload/{kind}": self.upload,
            "/forget": self.forget,
            "/jobs/train": self.train,
            "/jobs/export": self.export,
            "/jobs/stems": partial(self.over_whole, downloads.stems),
            "/jobs/remix": partial(self.over_whole, remix.of_recording),
        }
        for kind in sweeps.KINDS:
            posts[f"/jobs/sweep/{kind}"] = partial(self.sweep, kind)
        self._routes: list[Route | Mount] = [
            *(Route(path, with_errors_as_json(handle), methods=["POST"]) for path, handle in posts.items()),
            Route("/files/{ticket}", with_errors_as_json(self.download)),
            Mount("/static", StaticFiles(directory=STATIC)),
            Mount("/figures", StaticFiles(directory=FIGURES, check_dir=False)),
        ]
        return Starlette(routes=self._routes)

    async def _parse(self, request: Request) -> tuple[Run, _StateRequest]:
        body = check(_StateRequest, await request.body())
        state = check(State, body.state)
        if not (setup := pins.pinned_setup(state) if body.pinned else state.setup):
            raise SepcoreError("Nothing is pinned on this mixture.")
        if setup.is_live:
            raise SepcoreError(inputs.NEEDS_A_RECORDING)
        run = Run(self.lab, visitor_of(request), setup)
        _ = run.files  # a job's stream could no longer ask for a missing one
        return run, body

    async def show(self, request: Request) -> Response:
        visitor, body = visitor_of(request), check(_StateRequest, await request.body())

        def work() -> bytes:
            message, files = answer(self.lab, visitor, body.state, body.gestures, body.lost, body.seconds)
            return pack(message, {key: file for key, file in files.items() if key not in body.have})

        return binary(await self.gestures.run(visitor, work))

    async def inside(self, request: Request) -> Response:
        run, body = await self._parse(request)
        explanation = await self.gestures.run(
            run.visitor, lambda: json.dumps(inside.explain(run, body.point))
        )
        return Response(explanation, media_type="application/json", headers=PRIVATE)

    async def codeword(self, request: Request) -> Response:
        run, body = await self._parse(request)
        work = partial(inside.codeword, run, body.source, body.index)
        return binary(pack(*await self.gestures.run(run.visitor, work)))

    async def code(self, request: Request) -> Response:
        run, _ = await self._parse(request)
        return JSONResponse(await self.gestures.run(run.visitor, partial(inside.code, run)))

    async def estimate(self, request: Request) -> Response:
        run, body = await self._parse(request)
        earlier = pins.pinned_setup(check(State, body.state)) if body.compare else None
        deadline = time.monotonic() + _ESTIMATE_WAIT_SECONDS

        def work() -> dict[str, Any]:
            # Nobody's sound depends on an estimate, so it waits for a free core. The page asks again.
            while self.gestures.length >= WORKERS:
                if time.monotonic() > deadline:
                    raise Busy("The server is too busy to estimate scores now.")
                time.sleep(0.02)
            return estimated_scores.report(run, Run(self.lab, run.visitor, earlier) if earlier else None)

        return JSONResponse(await self.estimates.run(run.visitor, work))

    async def voice(self, request: Request) -> Response:
        visitor, voice = visitor_of(request), check(Voice, await request.body())
        return binary(
            await self.decoding.run(visitor, partial(voices.voice_file, self.lab.store, visitor, voice))
        )

    async def turns(self, request: Request) -> Response:
        run, body = await self._parse(request)
        work = partial(conversation.turns_file, run, body.format)
        return JSONResponse(await self.gestures.run(run.visitor, work), headers=PRIVATE)

    async def prepare(self, request: Request) -> Response:
        run, _ = await self._parse(request)
        return _streamed(self.jobs, run.visitor, partial(conversation.prepare, run))

    async def keep(self, request: Request) -> Response:
        run, body = await self._parse(request)
        work = partial(conversation.keep_person, run, body.source, body.name)
        return _streamed(self.jobs, run.visitor, work)

    async def sweep(self, kind: str, request: Request) -> Response:
        run, body = await self._parse(request)
        return _streamed(self.jobs, run.visitor, partial(sweeps.sweep, kind, run, slider=body.slider))

    async def upload(self, request: Request) -> Response:
        visitor, about = visitor_of(request), check(_Upload, {**request.query_params, **request.path_params})
        stem = partial(uploads.receive_stem, mixture=about.mixture, kind=about.kind)
        receivers: dict[str, Callable[..., dict[str, Any]]] = {
            "mixture": partial(uploads.receive_mixture, track=about.track),
            "references": stem,
            "estimates": stem,
            "audio": uploads.receive_audio,
            "voice": voices.load_voice,
            "turns": conversation.receive_turns,
        }
        with self.uploads.held(visitor), self.lab.store.scratch() as folder:
            # Under its own name, which a refusal quotes.
            path = folder / safe_name(about.name)
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            receive = partial(receivers[about.kind], self.lab.store, visitor, path)
            return JSONResponse(await self.decoding.run(visitor, receive))

    async def forget(self, request: Request) -> Response:
        self.lab.delete_files(visitor_of(request), check(_Files, await request.body()).ids)
        return JSONResponse({})

    async def train(self, request: Request) -> Response:
        visitor, asked = visitor_of(request), check(_Training, await request.body())
        clips = [self.lab.store.get(visitor, clip) for clip in asked.clips]
        return _streamed(
            self.jobs, visitor, partial(voices.train_voice, self.lab.store, visitor, asked.name, clips)
        )

    async def export(self, request: Request) -> Response:
        run, _ = await self._parse(request)
        return _streamed(self.jobs, run.visitor, partial(export.export_zip, run))

    async def over_whole(self, job: Callable[..., dict[str, Any]], request: Request) -> Response:
        run, body = await self._parse(request)
        audio = run.files[run.setup.file.id].audio if run.setup.file else None
        is_long = audio and audio[1][1] > _SHORT_SECONDS * audio[0]
        return _streamed(
            self.long_jobs if is_long else self.jobs, run.visitor, partial(job, run, format=body.format)
        )

    async def download(self, request: Request) -> Response:
        file = self.lab.store.get_download(request.path_params["ticket"])
        return FileResponse(
            file.path, filename=file.name, media_type="application/octet-stream", headers=PRIVATE
        )


def _streamed(queue: Queue, visitor: str, job: Callable[[Report], dict[str, Any]]) -> Response:
    # The second header keeps a proxy from holding the reports back.
    headers = PRIVATE | {"X-Accel-Buffering": "no"}
    return StreamingResponse(queue.stream(visitor, job), media_type="application/x-ndjson", headers=headers)
