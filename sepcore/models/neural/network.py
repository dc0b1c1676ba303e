"""Running the bundled networks with onnxruntime. pretrained/neural/README.md describes their inputs."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sepcore._numerics.compiled import WORKERS
from sepcore.errors import SepcoreError
from sepcore.paths import PRETRAINED

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FOLDER = PRETRAINED / "neural"
FORMAT_VERSION = 1

VOICES = ("allison", "june", "ivr", "carlo", "nsh")
ROLES = ("none", *VOICES, "female", "male", "speech", "background")
SLOTS = 3
BINS = 512


@cache
def load(path: Path) -> "InferenceSession":
    """One session a file, which any number of threads may run at once."""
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
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    about = session.get_modelmeta()
    if about.version != FORMAT_VERSION or about.custom_metadata_map.get("roles") != " ".join(ROLES):
        raise SepcoreError(f"The network's file {path.name!r} was made for another version of sepcore.")
    return session


def network_for(roles: Sequence[str]) -> str:
    if all(role in VOICES for role in roles):
        return "voices"
    return "background" if len(roles) == 2 and "background" in roles else "strangers"


def predict_masks(power: np.ndarray, roles: Sequence[str]) -> np.ndarray:
    """Each role's share of each bin, (roles, frames, bins), for a mixture's power (frames, bins ≤ BINS)."""
    # The network learnt its voices in the order of ROLES, with any background in the last slot.
    order = np.argsort([ROLES.index(role) for role in roles], kind="stable")
    slots = np.where(np.array(roles) == "background", SLOTS - 1, np.argsort(order))
    request = np.zeros((1, SLOTS), np.int64)
    request[0, slots] = [ROLES.index(role) for role in roles]

    frames, bins = power.shape
    padded = np.zeros((1, frames + frames % 2, BINS), np.float32)
    padded[0, :frames, :bins] = power / (power.max() or 1)
    (masks,) = load(FOLDER / f"{network_for(roles)}.onnx").run(None, {"power": padded, "roles": request})
    return masks[0, slots, :frames, :bins]
