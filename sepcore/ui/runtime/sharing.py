"""A server is shared fairly, so that no visitor can shut out or evict the others.

A visitor's secret costs nothing to make, so each limit is shared among networks first, and then among the
visitors of one network, such as a class behind one router.
"""

import ipaddress
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from sepcore.errors import SepcoreError

NETWORK: ContextVar[str] = ContextVar("network", default="")
"""This is the network that the current request came from."""

_NETWORK_SHARE = 3 / 4


class Busy(SepcoreError):
    """There is no room now, but there may be later."""


def network_of(address: str) -> str:
    """Return an IPv4 address as it is, or an IPv6 address's /64, all of which one subscriber has."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


class ConcurrencyLimit:
    """This limits the tasks that run or wait: in all, for each network and for each visitor."""

    def __init__(self, total: int, per_visitor: int) -> None:
        self._total, self._per_visitor = total, per_visitor
        self._visitors: Counter[str] = Counter()
        self._networks: Counter[str] = Counter()
        self._lock = threading.Lock()

    @property
    def taken(self) -> int:
        with self._lock:
            return self._networks.total()

    def acquire(self, visitor: str) -> Callable[[], None]:
        """Take a slot or raise `Busy`. Return the function that releases it."""
        network = NETWORK.get()
        with self._lock:
            if self._visitors[visitor] >= self._per_visitor:
                raise Busy("The server is busy with your earlier requests. Give it a moment.")
            if (
                self._networks.total() >= self._total
                or self._networks[network] >= self._total * _NETWORK_SHARE
            ):
                raise Busy("The server is busy with other visitors. Give it a moment.")
            self._visitors[visitor] += 1
            self._networks[network] += 1

        def release() -> None:
            with self._lock:
                self._visitors -= Counter([visitor])
                self._networks -= Counter([network])

        return release

    @contextmanager
    def held(self, visitor: str) -> Iterator[None]:
        release = self.acquire(visitor)
        try:
            yield
        finally:
            release()


class _Usage(Protocol):
    size: int
    network: str
    visitor: str


_Item = TypeVar("_Item", bound=_Usage)


def choose_evictions(newest_first: Sequence[_Item], budget: int) -> list[_Item]:
    """Return what must go for the rest to fit: the oldest files of whoever holds the most bytes.

    So nobody who holds less than an equal share loses any.
    """
    excess = sum(file.size for file in newest_first) - budget
    if excess <= 0:
        return []
    ranked = _by_running_total(newest_first, lambda file: (file.network, file.visitor))
    ranked = _by_running_total(ranked, lambda file: file.network)
    evicted = []
    while excess > 0:
        evicted.append(ranked.pop())
        excess -= evicted[-1].size
    return evicted


def _by_running_total(files: Sequence[_Item], holder: Callable[[_Item], Hashable]) -> list[_Item]:
    """Sort the files by how many bytes their holder has up to and including each."""
    held: Counter[Hashable] = Counter()
    totals = {}
    for file in files:
        held[holder(file)] += file.size
        totals[file] = held[holder(file)]
    return sorted(files, key=totals.__getitem__)
