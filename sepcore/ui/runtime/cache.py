"""A cache keeps results for reuse, within a budget of bytes."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np
from cachetools import TTLCache

Value = TypeVar("Value")

_OVERHEAD = 2000  # so that tiny entries are bounded in number too


def size_of(value: object, seen: set[int] | None = None) -> int:
    """Return the bytes in the arrays and byte strings that `value` keeps alive."""
    seen = set() if seen is None else seen
    if isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    if id(value) in seen or callable(value):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray | bytes):
        return value.nbytes if isinstance(value, np.ndarray) else len(value)
    if isinstance(value, list | tuple):
        return sum(size_of(part, seen) for part in value)
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(size_of(part, seen) for part in list(parts.values()))


class Cache:
    """The cache evicts the least recently used entry first, and any unused for `lifetime` seconds."""

    def __init__(self, budget: int, lifetime: float) -> None:
        self._entries: TTLCache[tuple[str, Hashable], tuple[Any, int]] = TTLCache(
            budget, lifetime, getsizeof=lambda entry: entry[1]
        )
        self._pending: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def get(self, owner: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the owner's value under this key. Concurrent callers share one call of `make`."""
        slot = owner, key
        with self._lock:
            if entry := self._entries.get(slot):
                self._entries[slot] = entry
                return entry[0]
            running = self._pending.get(slot)
            future = self._pending.setdefault(slot, Future())
        if running:
            return running.result()
        try:
            value = make()
            future.set_result(value)
            self._put(slot, value)
            return value
        except BaseException as error:
            future.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._pending[slot]

    def contains(self, owner: str, key: Hashable) -> bool:
        """Return whether the value is cached, which counts as a use of it."""
        with self._lock:
            if entry := self._entries.get((owner, key)):
                self._entries[owner, key] = entry
        return entry is not None

    def update_size(self, owner: str, key: Hashable) -> None:
        """Count a value again after it has grown."""
        with self._lock:
            entry = self._entries.pop((owner, key), None)
        if entry:
            self._put((owner, key), entry[0])

    def drop(self, owner: str) -> None:
        with self._lock:
            for slot in [slot for slot in self._entries if slot[0] == owner]:
                self._entries.pop(slot, None)

    def expire(self, now: float | None = None) -> None:
        with self._lock:
            self._entries.expire(now)

    def _put(self, slot: tuple[str, Hashable], value: object) -> None:
        size = size_of(value) + _OVERHEAD
        if size <= self._entries.maxsize:
            with self._lock:
                self._entries[slot] = value, size
