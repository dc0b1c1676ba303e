"""Each kind of work has a bounded queue with its own threads, so a long job never holds up a slider."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from sepcore.errors import SepcoreError
from sepcore.ui.runtime.sharing import ConcurrencyLimit
from sepcore.ui.runtime.turns import Turns

Value = TypeVar("Value")
Report = Callable[..., None]
"""A report sends its keyword arguments to the browser. It raises if the job has been cancelled."""

FAILURE = "Something went wrong on the server, and it has been logged. Try other settings or another file."
_HEARTBEAT_SECONDS = 1


class _Cancelled(Exception):
    pass


class Queue:
    """With `by_turns`, one job works at a time, and lets the others go on whenever it reports."""

    def __init__(
        self, name: str, *, threads: int, capacity: int, per_visitor: int, by_turns: bool = False
    ) -> None:
        self.turn = Turns().taken if by_turns else lambda: nullcontext(lambda: None)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=f"sepcore-{name}")
        self._limit = ConcurrencyLimit(capacity, per_visitor)

    @property
    def length(self) -> int:
        """Return how many tasks run or wait."""
        return self._limit.taken

    def submit(self, visitor: str, work: Callable[[], Value]) -> Future[Value]:
        release = self._limit.acquire(visitor)
        future = self._pool.submit(copy_context().run, work)
        future.add_done_callback(lambda _: release())
        return future

    async def run(self, visitor: str, work: Callable[[], Value]) -> Value:
        return await asyncio.wrap_future(self.submit(visitor, work))

    def stream(self, visitor: str, job: Callable[[Report], dict[str, Any]]) -> AsyncIterator[str]:
        """Run a job, and yield its reports and outcome as JSON lines. A disconnect cancels it."""
        loop = asyncio.get_running_loop()
        reports: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        disconnected = threading.Event()

        def send(**fields: Any) -> None:
            if disconnected.is_set() or loop.is_closed():
                raise _Cancelled
            loop.call_soon_threadsafe(reports.put_nowait, fields)

        def work() -> None:
            with suppress(_Cancelled), self.turn() as let_others_go:

                def report(**fields: Any) -> None:
                    send(**fields)
                    let_others_go()

                send()
                send(**_outcome(job, report))

        future = self.submit(visitor, work)

        async def lines() -> AsyncIterator[str]:
            fields: dict[str, Any] = {}
            try:
                while not fields.keys() & {"result", "error"}:
                    try:
                        fields = await asyncio.wait_for(reports.get(), _HEARTBEAT_SECONDS)
                        yield json.dumps(fields) + "\n"
                    except TimeoutError:
                        yield "\n" if future.running() or future.done() else '{"waiting": true}\n'
            finally:
                disconnected.set()
                future.cancel()

        return lines()


def _outcome(job: Callable[[Report], dict[str, Any]], report: Report) -> dict[str, Any]:
    try:
        return {"result": job(report)}
    except SepcoreError as error:
        return {"error": str(error)}
    except _Cancelled:
        raise
    except Exception:
        logging.getLogger(__name__).exception("A job failed")
        return {"error": FAILURE}
