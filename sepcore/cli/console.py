"""Setting the process up as a command: its signals, text, threads and garbage collector."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# SIGHUP is a terminal that closes, and SIGBREAK the same, or Ctrl+Break, on Windows.
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def prepare_process() -> None:
    atexit.register(gc.freeze)  # a last search for garbage would take a tenth of a short run
    for stop in _STOP_SIGNALS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows is given a code page that has no κ, and few of the world's names.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def limit_threads() -> None:
    """Limit BLAS and OpenMP to a container's share of the cores, since they see all of the machine's."""
    import joblib

    if (cores := joblib.cpu_count()) < (os.cpu_count() or 1):
        from threadpoolctl import ThreadpoolController

        os.environ.setdefault("OMP_NUM_THREADS", str(cores))  # for those that load later
        for library in ThreadpoolController().lib_controllers:
            library.set_num_threads(min(cores, library.num_threads))


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector during imports, which make many objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Stop as Ctrl+C does, which removes half-written files."""
    # A closing terminal and its shell each send one, and the second must not cut the cleaning short.
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
