"""Long jobs take turns, block by block, so that a short one does not wait for the end of a long one."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Turns:
    """This is a lock that goes to whoever has waited longest."""

    def __init__(self) -> None:
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[Callable[[], None]]:
        """Wait for a turn. The function that is yielded lets all who wait go first."""
        ticket = object()

        def queue_up() -> None:
            with self._changed:
                self._leave(ticket)
                self._line.append(ticket)
                self._changed.wait_for(lambda: self._line[0] is ticket)

        queue_up()
        try:
            yield queue_up
        finally:
            with self._changed:
                self._leave(ticket)

    def _leave(self, ticket: object) -> None:
        if ticket in self._line:
            self._line.remove(ticket)
            self._changed.notify_all()
