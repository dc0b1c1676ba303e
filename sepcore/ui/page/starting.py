"""These steps set the server's process up to start and to answer quickly."""

import ctypes
import platform
import time

from threadpoolctl import threadpool_limits

import sepcore
from sepcore.errors import SepcoreError
from sepcore.networks import segmentation, sessions
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.lab.answers import answer
from sepcore.ui.lab.lab import Lab
from sepcore.ui.runtime.folders import server_folder
from sepcore.ui.runtime.quotas import HOSTED

_FIRST_VISITOR_SECONDS = 2
# The keys are M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX in glibc's malloc.h.
_MALLOC_SETTINGS = {-1: 128 << 20, -3: 32 << 20, -8: 1}


def pool_memory() -> None:
    """Keep freed memory in one pool. That saves up to 45 % of a gesture's time, and a quarter of the peak."""
    if platform.libc_ver()[0] == "glibc":
        for setting in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(*setting)
        sessions.keeps_memory = False


def warm_up(lab: Lab, *, examples: bool, owns_process: bool) -> None:
    """Cache the opening result and load every kernel, so that no gesture has to wait for them."""
    answer(lab, "", {})
    if owns_process:
        # BLAS's threads spin after each product, and take a core from the kernels. By now SciPy's is loaded.
        threadpool_limits(1, "blas")
    # Loading kernels holds the interpreter, which would slow the first visitor's page.
    time.sleep(_FIRST_VISITOR_SECONDS)
    sepcore.warm_up()
    for example in EXAMPLES if examples else ():  # this saves each one's first visitor up to 3 s
        answer(lab, "", {}, [("example", example)])


def prepare_installation() -> None:
    """Compile every kernel and download what is not bundled, as an image's build should."""
    if not segmentation.weights():
        raise SepcoreError(f"{segmentation.REPOSITORY} could not be downloaded.")
    with server_folder() as folder:
        warm_up(Lab(folder, HOSTED), examples=True, owns_process=False)
