"""Sharing a server fairly, so that no visitor can shut out or evict the others.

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
"""Where the request in hand came from."""

_ONE_NETWORKS_PLACES = 3 / 4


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
