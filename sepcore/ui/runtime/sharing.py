"""Sharing a server fairly, so that no visitor can shut out or evict the others.

A visitor's secret costs nothing to make, so each limit is shared among networks first, and then among the
visitors of one network, such as a class behind one router.
"""

import ipaddress
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, TypeVar

from sepcore.errors import SepcoreError

Value = TypeVar("Value")

NETWORK: ContextVar[str] = ContextVar("network", default="")
"""Where the request in hand came from."""

_ONE_NETWORKS_PLACES = 3 / 4
_SMALLEST = 100_000  # bytes counted for any file, which bounds their number


class Busy(SepcoreError):
    """There is no room now, but there may be later."""


def network_of(address: str) -> str:
    """An IPv4 address, or the /64 that one IPv6 subscriber may pick any address from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


class Places:
    """Counts what is running or waiting: in all, for each network and for each visitor."""

    def __init__(self, total: int, each: int) -> None:
        self._total, self._each = total, each
        self._visitors: Counter[str] = Counter()
        self._networks: Counter[str] = Counter()
        self._lock = threading.Lock()

    def take(self, visitor: str) -> Callable[[], None]:
        """Returns the way to leave the place."""
        network = NETWORK.get()
        with self._lock:
            if self._visitors[visitor] >= self._each:
                raise Busy("The server is busy with your earlier requests. Give it a moment.")
            if (
                self._networks.total() >= self._total
                or self._networks[network] >= self._total * _ONE_NETWORKS_PLACES
            ):
                raise Busy("The server is busy with other visitors. Give it a moment.")
            self._visitors[visitor] += 1
            self._networks[network] += 1

        def leave() -> None:
            with self._lock:
                self._visitors -= Counter([visitor])
                self._networks -= Counter([network])

        return leave

    @contextmanager
    def held(self, visitor: str) -> Iterator[None]:
        leave = self.take(visitor)
        try:
            yield
        finally:
            leave()


@dataclass(eq=False)
class _Entry(Generic[Value]):
    key: Hashable
    value: Value
    size: int
    network: str
    visitor: str
    used: float


def _in_turns(
    entries: list[_Entry[Value]], holder: Callable[[_Entry[Value]], Hashable]
) -> list[_Entry[Value]]:
    """Sorted by what their holder has up to and with each, so the last is of whoever has the most."""
    held: Counter[Hashable] = Counter()

    def running_total(entry: _Entry[Value]) -> int:
        held[holder(entry)] += entry.size
        return held[holder(entry)]

    totals = {entry: running_total(entry) for entry in entries}
    return sorted(entries, key=totals.__getitem__)


class SharedDisk(Generic[Value]):
    """Keeps files within a budget of bytes, each until it has been unused for `lifetime` seconds.

    When it is full, whoever holds the most loses the file that they used least recently. So nobody who
    holds less than an equal share loses any.
    """

    def __init__(self, budget: int, lifetime: float) -> None:
        self._budget, self._lifetime = budget, lifetime
        self._entries: dict[Hashable, _Entry[Value]] = {}  # the least recently used first
        self._lock = threading.Lock()

    def put(self, key: Hashable, value: Value, size: int, visitor: str) -> None:
        new = _Entry(key, value, max(size, _SMALLEST), NETWORK.get(), visitor, time.monotonic())
        with self._lock:
            newest_first = [new, *(entry for entry in reversed(self._entries.values()) if entry.key != key)]
            leaving = self._beyond_budget(newest_first)
            if new in leaving:
                raise Busy("The server has no room for a file this large. Try a shorter one, or again later.")
            for entry in (*leaving, new):
                self._entries.pop(entry.key, None)
            self._entries[key] = new

    def _beyond_budget(self, entries: list[_Entry[Value]]) -> list[_Entry[Value]]:
        excess = sum(entry.size for entry in entries) - self._budget
        if excess <= 0:
            return []
        entries = _in_turns(entries, lambda entry: (entry.network, entry.visitor))
        entries = _in_turns(entries, lambda entry: entry.network)
        leaving = []
        while excess > 0:
            leaving.append(entries.pop())
            excess -= leaving[-1].size
        return leaving

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if (entry := self._entries.pop(key, None)) is None:
                return None
            entry.used = time.monotonic()
            self._entries[key] = entry
            return entry.value

    def pop(self, key: Hashable) -> Value | None:
        with self._lock:
            entry = self._entries.pop(key, None)
        return entry.value if entry else None

    def discard(self, visitor: str, unwanted: Callable[[Value], bool]) -> None:
        self._drop(lambda entry: entry.visitor == visitor and unwanted(entry.value))

    def expire(self, now: float | None = None) -> None:
        """`now` is on the monotonic clock."""
        oldest = (time.monotonic() if now is None else now) - self._lifetime
        self._drop(lambda entry: entry.used <= oldest)

    def _drop(self, unwanted: Callable[[_Entry[Value]], bool]) -> None:
        with self._lock:
            self._entries = {key: entry for key, entry in self._entries.items() if not unwanted(entry)}
