"""Live audio keeps a core busy for as long as it lasts, so a server has only a few seats for it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from sepcore.ui.runtime.sharing import Busy, ConcurrencyLimit

Session = TypeVar("Session")

IDLE_SECONDS = 3


@dataclass
class _Seat(Generic[Session]):
    name: str
    session: Session
    release: Callable[[], None]
    used: float


class Seats(Generic[Session]):
    """A visitor has at most one seat. It is freed when they leave, or fall silent as a closed tab does."""

    def __init__(self, count: int) -> None:
        self._limit = ConcurrencyLimit(count, 1)
        self._seats: dict[str, _Seat[Session]] = {}
        self._lock = threading.Lock()

    def take(self, visitor: str, name: str, start: Callable[[], Session]) -> Session:
        """Return the visitor's session of this name, which is started if need be. It may raise `Busy`."""
        self.expire()
        with self._lock:
            if not (seat := self._seats.get(visitor)):
                try:
                    release = self._limit.acquire(visitor)
                except Busy:
                    raise Busy(
                        "This server has as many live visitors as it takes. Try again in a moment, or "
                        "choose Record."
                    ) from None
                seat = self._seats[visitor] = _Seat(name, start(), release, 0)
            if seat.name != name:
                raise Busy("This browser is live in another tab. Stop that one first.")
            seat.used = time.monotonic()
            return seat.session

    def leave(self, visitor: str, name: str) -> None:
        self._free(lambda holder, seat: (holder, seat.name) == (visitor, name))

    def expire(self, now: float | None = None) -> None:
        """Free the seats that are idle by `now`, a time on the monotonic clock."""
        self._free(lambda _, seat: (now or time.monotonic()) - seat.used > IDLE_SECONDS)

    def _free(self, is_over: Callable[[str, _Seat[Session]], bool]) -> None:
        with self._lock:
            for visitor in [visitor for visitor, seat in self._seats.items() if is_over(visitor, seat)]:
                self._seats.pop(visitor).release()
