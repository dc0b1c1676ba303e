"""These are the routes of live audio."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from sepcore.models.base import MAX_STEMS
from sepcore.ui.features import live
from sepcore.ui.lab.lab import Lab
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Queue
from sepcore.ui.runtime.seats import Seats
from sepcore.ui.server.bodies import parse_json
from sepcore.ui.server.exchange import binary, visitor_of
from sepcore.ui.server.packets import pack, split
from sepcore.ui.state.checking import Checked, FileId, Name, check
from sepcore.ui.state.state import State


class _Named(Checked):
    name: Name


class _Head(_Named):
    """This heads some samples of the session with this `name`. They begin `at` that sample of its clock."""

    state: dict[str, Any]
    rate: Annotated[int, Field(ge=8000, le=192_000)]
    at: Annotated[int, Field(ge=0, le=2**40)]
    gains: Annotated[tuple[Annotated[float, Field(ge=0, le=10)], ...], Field(max_length=MAX_STEMS)] = ()
    lost: Annotated[frozenset[FileId], Field(max_length=200)] = frozenset()


class LiveRoutes:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.seats: Seats[live.Session] = Seats(lab.quotas.live_visitors)
        self._steps = Queue("live", threads=2, capacity=40, per_visitor=1)
        self._sounds = Queue("live-sound", threads=1, capacity=96, per_visitor=4)

    async def feed(self, request: Request) -> Response:
        visitor, (head, samples) = visitor_of(request), split(await request.body())
        asked = check(_Head, parse_json(head))
        session = self.seats.take(visitor, asked.name, live.Session)

        def work() -> bytes:
            if session.state != (state := (asked.state, asked.rate)):
                session.follow(state, Run(self.lab, visitor, check(State, asked.state).setup), asked.rate)
            return pack(*session.feed(asked.at, samples, asked.gains))

        return binary(await self._steps.run(visitor, work))

    async def sound(self, request: Request) -> Response:
        work = partial(live.played_sound, check(_Named, await request.body()).name)
        return binary(pack(*await self._sounds.run(visitor_of(request), work)))

    async def stop(self, request: Request) -> Response:
        self.seats.leave(visitor_of(request), check(_Named, await request.body()).name)
        return JSONResponse({})
