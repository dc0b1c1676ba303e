"""A cache keeps results for reuse, within a budget of bytes."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from sepcore.sources.source import Source

Value = TypeVar("Value")

_OVERHEAD = 2000  # so that tiny entries are bounded in number too
_LEFT_FREE = 0.05  # of the budget by each eviction, which then is seldom needed
_JUST_NOW_SECONDS = 0.1
_KEPT_OF_A_SERIES = 2

_inner_seconds: ContextVar[list[float] | None] = ContextVar("inner_seconds", default=None)


def size_of(value: object, seen: set[int] | None = None) -> int:
    """Return the bytes in the arrays and byte strings that only `value` keeps alive."""
    if (
        isinstance(value, str | int | float)
        or callable(value)
        or (isinstance(value, Source) and value.bundled)
    ):
        return 0
    seen = set() if seen is None else seen
    if isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray | bytes):
        return value.nbytes if isinstance(value, np.ndarray) else len(value)
    if isinstance(value, list | tuple):
        return sum(size_of(part, seen) for part in value if not isinstance(part, int | float))
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(size_of(part, seen) for part in list(parts.values()))


@dataclass
class _Entry:
    """`seconds` went into making it, apart from the entries that it was made from."""

    value: Any
    seconds: float
    size: int
    last_used: float
    series: Hashable = None

    def worth(self, now: float) -> float:
        return self.seconds / self.size / (now - self.last_used + _JUST_NOW_SECONDS)


class Cache:
    """The cache evicts what saves the least time for its size and its age, and all unused for `lifetime`.

    By age alone, a class's sounds and pictures would push out a model's work before its visitor's next move.
    """

    def __init__(self, budget: int, lifetime: float) -> None:
        self._budget, self._lifetime, self._size = budget, lifetime, 0
        self._entries: dict[tuple[str, Hashable], _Entry] = {}
        self._pending: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def get(self, owner: str, key: Hashable, make: Callable[[], Value], *, series: Hashable = None) -> Value:
        """Return the owner's value under this key. Concurrent callers share one call of `make`.

        Of the values that were made in one `series`, only the last two to be used are kept.
        """
        slot = owner, key
        with self._lock:
            if entry := self._use(slot):
                return entry.value
            running = self._pending.get(slot)
            future = self._pending.setdefault(slot, Future())
        if running:
            return running.result()
        try:
            value, seconds = _timed(make)
            future.set_result(value)
            self.put(owner, key, value, seconds, series)
            return value
        except BaseException as error:
            future.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._pending[slot]

    def put(self, owner: str, key: Hashable, value: object, seconds: float, series: Hashable = None) -> None:
        """Keep a value that took so long to make."""
        entry = _Entry(value, seconds, size_of(value) + _OVERHEAD, time.monotonic(), series)
        with self._lock:
            self._remove((owner, key))
            if entry.size <= self._budget / 2:
                self._entries[owner, key] = entry
                self._size += entry.size
                if series:
                    self._shorten(series)
                self._evict()

    def contains(self, owner: str, key: Hashable) -> bool:
        """Return whether the value is cached, which counts as a use of it."""
        with self._lock:
            return self._use((owner, key)) is not None

    @contextmanager
    def growing(self, owner: str, key: Hashable) -> Iterator[None]:
        """Count a value again after work that may add to it. If it does, that work's time is its own too."""
        began = time.thread_time()
        yield
        with self._lock:
            entry = self._entries.get((owner, key))
            if entry and (growth := size_of(entry.value) + _OVERHEAD - entry.size) > 0:
                entry.seconds += time.thread_time() - began
                entry.size += growth
                self._size += growth
                self._evict()

    def drop(self, owner: str) -> None:
        with self._lock:
            for slot in [slot for slot in self._entries if slot[0] == owner]:
                self._remove(slot)

    def expire(self, now: float | None = None) -> None:
        oldest = (time.monotonic() if now is None else now) - self._lifetime
        with self._lock:
            for slot in [slot for slot, entry in self._entries.items() if entry.last_used <= oldest]:
                self._remove(slot)

    def _use(self, slot: tuple[str, Hashable]) -> _Entry | None:
        if entry := self._entries.get(slot):
            entry.last_used = time.monotonic()
        return entry

    def _remove(self, slot: tuple[str, Hashable]) -> None:
        if entry := self._entries.pop(slot, None):
            self._size -= entry.size

    def _shorten(self, series: Hashable) -> None:
        slots = [slot for slot, entry in self._entries.items() if entry.series == series]
        for slot in sorted(slots, key=lambda slot: self._entries[slot].last_used)[:-_KEPT_OF_A_SERIES]:
            self._remove(slot)

    def _evict(self) -> None:
        if self._size > self._budget:
            now = time.monotonic()
            for slot in sorted(self._entries, key=lambda slot: self._entries[slot].worth(now)):
                if self._size > (1 - _LEFT_FREE) * self._budget:
                    self._remove(slot)


def _timed(make: Callable[[], Value]) -> tuple[Value, float]:
    """Return the value, and this thread's processor time for it, without that of any timed step inside."""
    outer, inner, began = _inner_seconds.get(), list[float](), time.thread_time()
    token = _inner_seconds.set(inner)
    try:
        value = make()
    finally:
        _inner_seconds.reset(token)
    seconds = time.thread_time() - began
    if outer is not None:
        outer.append(seconds)
    return value, seconds - sum(inner)
