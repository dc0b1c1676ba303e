"""The lab holds a server's files and caches."""

from pathlib import Path

from sepcore.ui.runtime.cache import Cache
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.store import Store


class Lab:
    """A lab keeps no sessions, since each request brings the visitor's whole state."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        self.quotas = quotas
        self.store = Store(folder, quotas)
        self.cache = Cache(quotas.memory // 2, quotas.lifetime)
        # These entries are larger and cheaper to make again, so a dragged slider must not evict the others.
        self.analysis_cache = Cache(quotas.memory // 3, quotas.lifetime)
        self.rendering_cache = Cache(quotas.memory // 6, quotas.lifetime)

    def delete_files(self, visitor: str, file_ids: list[str]) -> None:
        self.store.delete(visitor, file_ids)
        for cache in (self.cache, self.analysis_cache, self.rendering_cache):
            cache.drop(visitor)

    def expire(self, now: float | None = None) -> None:
        """Delete what has outlived its time by `now`, a time on the monotonic clock."""
        self.store.expire(now)
        for cache in (self.cache, self.analysis_cache, self.rendering_cache):
            cache.expire(now)
