"""Opening the page before its kernels are ready, and setting the process up to answer quickly."""

import ctypes
import gc
import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

import sepcore

if TYPE_CHECKING:
    from sepcore.ui.page.page import Page

_FIRST_VISITOR_SECONDS = 5
_DRAWING_SECONDS = 0.3
_SWITCH_SECONDS = 2e-4
_GLANCE_SECONDS = 0.1
_IDLE_SHARE = 0.2  # of a core
# By their numbers in glibc's malloc.h: M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
_MALLOC_SETTINGS = {-1: 128 << 20, -3: 32 << 20, -8: 1}
_OPENING = "import gc, runpy; gc.disable(); runpy.run_module('sepcore.ui.lab.opening', run_name='__main__')"


@contextmanager
def second_process(folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """It works out the first result while this one loads Gradio.

    A thread would not do: loading kernels, or compiling them at the very first start, holds the interpreter.
    """
    # It must find this very package, which need not be installed.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _OPENING, folder],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # if it fails, the server does the work itself, and reports the fault
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def loading() -> Iterator[None]:
    """Around loading and opening the page."""
    gc.disable()  # what is loaded stays, so collecting would find nothing
    try:
        _pool_memory()
        yield
        gc.freeze()  # or each full collection would pause every visitor to walk Gradio's objects
    finally:
        gc.enable()
    # BLAS's threads spin after each product, and take a core from the kernels and the browser.
    threadpool_limits(1, "blas")
    # A gesture gives up the interpreter at each array operation, and would wait 5 ms to get it back.
    sys.setswitchinterval(_SWITCH_SECONDS)


def _pool_memory() -> None:
    """Keep what is freed, in one pool for all threads and networks. Fresh pages are slow to come by."""
    from sepcore.networks import sessions

    if platform.libc_ver()[0] == "glibc":
        for setting in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(*setting)
        sessions.keeps_memory = False


def get_ready(page: "Page", process: subprocess.Popen[bytes]) -> None:
    """In the background: take the opening result, let a visitor see it, then load every kernel."""
    from sepcore.sources.examples import EXAMPLES
    from sepcore.ui.lab import opening
    from sepcore.ui.lab.answers import answer

    def work() -> None:
        assert process.stdout
        opening.receive(process.stdout, page.lab)
        page.routes.has_answered.wait(_FIRST_VISITOR_SECONDS)
        time.sleep(_DRAWING_SECONDS)
        _ = opening.opening_run(page.lab).rendering  # what the first gesture needs
        threadpool_limits(1, "blas")  # numba has loaded SciPy's own
        sepcore.warm_up()
        process.communicate()
        if page.is_shared:  # someone will soon want each example; one user alone would only lose the memory
            for example in EXAMPLES:
                _wait_until_idle()
                answer(page.lab, "", {}, [("example", example)])

    threading.Thread(target=work, name="sepcore-warm-up", daemon=True).start()


def _wait_until_idle() -> None:
    while True:
        before = time.process_time()
        time.sleep(_GLANCE_SECONDS)
        if time.process_time() - before < _IDLE_SHARE * _GLANCE_SECONDS:
            return
