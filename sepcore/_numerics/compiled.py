"""Compiling kernels and spreading them over the cores.

Importing numba takes longer than a short separation, so it waits until the first kernel is called. Until then
a kernel is a stand-in; from then on, each module holds numba's own objects.
"""

import atexit
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import pairwise
from types import ModuleType
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")

# Reordering and fused multiply-adds let loops vectorise; infinities must keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

WORKERS = min(8, joblib.cpu_count())  # which heeds a container's quota

# numba's own parallel layer is not safe under concurrent callers; a thread pool is.
_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="sepcore-kernel")

_modules: dict[str, dict[str, Any]] = {}  # the globals of those that hold stand-ins
_swapping = threading.Lock()


class StandIn:
    """Holds the place of what `make` gives, in a module whose globals are `names`."""

    def __init__(self, make: Callable[[], Any], names: dict[str, Any]) -> None:
        self._make = make
        _modules[names["__name__"]] = names

    @cached_property
    def real(self) -> Any:
        return self._make()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        # numba looks up what a kernel calls in its globals, so all are swapped before any compiles.
        with _swapping:
            for names in list(_modules.values()):
                names |= {name: each.real for name, each in list(names.items()) if type(each) is StandIn}
            real = self.real
        return real(*arguments, **named)


@cache
def load_numba() -> ModuleType:
    """numba refuses our kernels, and librosa's, if it can write neither beside them nor at home."""
    import numba

    try:
        for function in (kernel, numba.njit):  # one of ours, and one of a library
            numba.njit(cache=True)(function)
    except RuntimeError:
        os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="sepcore-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        numba.config.reload_config()
    return numba


def _compiled(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    return StandIn(
        lambda: load_numba().njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function),
        function.__globals__,
    )


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile at first use, release the GIL, and keep the machine code between runs."""
    return _compiled(function, nogil=True, cache=True, no_cfunc_wrapper=True)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that only kernels can call. They are recompiled only when their own file changes."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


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
