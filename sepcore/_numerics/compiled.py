"""Compiling kernels and spreading them over the cores."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")

# Reordering and fused multiply-adds let loops vectorise; infinities must keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

WORKERS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

# numba's own parallel layer is not safe under concurrent callers; a thread pool is.
_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="sepcore-kernel")


def _ensure_a_cache_folder() -> None:
    """numba refuses our kernels, and librosa's, if it can write neither beside them nor at home."""
    try:
        for function in (_ensure_a_cache_folder, numba.njit):  # one of ours, and one of a library
            numba.njit(cache=True)(function)
    except RuntimeError:
        os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="sepcore-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        numba.config.reload_config()


_ensure_a_cache_folder()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile at first use, release the GIL, and keep the machine code between runs."""
    return numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", cache=True)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper for kernels. Callers are recompiled only when their own file changes."""
    return numba.njit(fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(function)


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
