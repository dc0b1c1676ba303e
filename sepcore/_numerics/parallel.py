"""Running work that releases the GIL on several cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import joblib

Result = TypeVar("Result")

WORKERS = min(8, joblib.cpu_count())  # joblib heeds a container's quota

# numba's own parallel layer is not safe under concurrent callers; a thread pool is.
_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="sepcore-kernel")


def in_parallel(work: Callable[[int, int], Result], count: int, *, grain: int = 1) -> list[Result]:
    """Call `work(start, stop)` on a slice of range(count) for each core, cut at multiples of `grain`.

    The caller takes back any slice that no thread has started, so a short job never queues behind a long one.
    """
    grains = -(-count // grain)
    parts = max(1, min(WORKERS, grains))
    first, *others = pairwise(min(count, grains * part // parts * grain) for part in range(parts + 1))
    futures = [_pool.submit(work, *span) for span in others]
    results = [work(*first)]
    for span, future in zip(others, futures, strict=True):
        results.append(work(*span) if future.cancel() else future.result())
    return results
