"""Compiling kernels with numba."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numba

# Reordering and fused multiply-adds let loops vectorise; infinities must keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_njit = partial(numba.njit, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a kernel, which compiles at first use, releases the GIL and is cached on disk."""
    return _njit(nogil=True, cache=True)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a helper that only kernels can call.

    A cached kernel is recompiled only when its own file changes, and not when a helper's does.
    """
    return _njit(forceinline=True, no_cpython_wrapper=True)(function)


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
