"""Running a set-up stage by stage, so that a change repeats only the stages after it."""

from pathlib import Path

from sepcore.ui.runtime.cache import Cache
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.store import Store


class Lab:
    """All that a server holds. It keeps no sessions: each request brings the visitor's whole state."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        self.quotas = quotas
        self.store = Store(folder, quotas)
        self.cache = Cache(quotas.memory // 2, quotas.lifetime)
        # What filters work on, and what they return. Each is bulkier and quicker to make than the one above,
        # and would push that out: a dragged slider makes a rendering a step.
        self.bench = Cache(quotas.memory // 3, quotas.lifetime)
        self.renderings = Cache(quotas.memory // 6, quotas.lifetime)

    def delete_files(self, visitor: str, file_ids: list[str]) -> None:
        self.store.delete(visitor, file_ids)
        for cache in (self.cache, self.bench, self.renderings):
            cache.forget(visitor)

    def expire(self, now: float | None = None) -> None:
        """Delete what has outlived its time by `now`, a time on the monotonic clock."""
        self.store.expire(now)
        for cache in (self.cache, self.bench, self.renderings):
            cache.expire(now)
