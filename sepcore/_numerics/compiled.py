"""Compiling kernels with numba, and running them on several cores."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import joblib
import numba

Result = TypeVar("Result")

WORKERS = min(8, joblib.cpu_count())  # joblib heeds a container's quota

# Reordering and fused multiply-adds let loops vectorise; infinities must keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_njit = partial(numba.njit, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)

# numba's own parallel layer is not safe under concurrent callers; a thread pool is.
_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="sepcore-kernel")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a kernel, which compiles at first use, releases the GIL and is cached on disk."""
    return _njit(nogil=True, cache=True)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a helper that only kernels can call.

    A cached kernel is recompiled only when its own file changes, and not when a helper's does.
    """
    return _njit(forceinline=True, no_cpython_wrapper=True)(function)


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


def _ensure_cache_folder() -> None:
    """Give numba a temporary cache if it can write nowhere else, or it refuses our kernels and librosa's."""
    try:
        for function in (kernel, numba.njit):  # one of ours, and one of an installed library
            numba.njit(cache=True)(function)
    except RuntimeError:
        os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="sepcore-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        numba.config.reload_config()


_ensure_cache_folder()
