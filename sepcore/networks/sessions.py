"""Opening a network's ONNX file."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sepcore._numerics.parallel import WORKERS
from sepcore.errors import SepcoreError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT_VERSION = 2

# Whether each network keeps the most memory that it has ever used. A server has one pool for all instead.
keeps_memory = True


@cache
def load(path: Path, *, bundled: bool = True) -> "InferenceSession":
    """Return the file's one session, which any number of threads may run at once."""
    # Official builds report to their maker unless this is set before they start.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if not path.is_file():
        raise SepcoreError(f"The network's file {path.name!r} is missing; install sepcore again.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = WORKERS
    # Threads that spin while they wait take the cores from the filters and from other visitors.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A memory plan is kept for every length of input, so a server's plans would pile up.
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = keeps_memory
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    if bundled and session.get_modelmeta().version != FORMAT_VERSION:
        raise SepcoreError(f"The network's file {path.name!r} was made for another version of sepcore.")
    return session
