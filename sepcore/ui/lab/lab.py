"""The lab holds a server's files and its cache."""

from pathlib import Path

from sepcore.ui.runtime.cache import Cache
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.runtime.store import Store


class Lab:
    """A lab keeps no sessions, since each request brings the visitor's whole state."""

    def __init__(self, folder: Path, quotas: Quotas) -> None:
        self.quotas = quotas
        self.store = Store(folder, quotas)
        self.cache = Cache(quotas.memory, quotas.lifetime)

    def delete_files(self, visitor: str, file_ids: list[str]) -> None:
        self.store.delete(visitor, file_ids)
        self.cache.drop(visitor)

    def expire(self, now: float | None = None) -> None:
        """Delete what has outlived its time by `now`, a time on the monotonic clock."""
        self.store.expire(now)
        self.cache.expire(now)
