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

# Whether each network keeps the most memory that it has ever used. A server has one pool for all instead.
keeps_memory = True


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
    options.enable_cpu_mem_arena = keeps_memory
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    about = session.get_modelmeta()
    if about.version != FORMAT_VERSION or about.custom_metadata_map.get("roles") != " ".join(ROLES):
        raise SepcoreError(f"The network's file {path.name!r} was made for another version of sepcore.")
    return session


def network_for(roles: Sequence[str]) -> str:
    if all(role in VOICES for role in roles):
        return "voices"
    return "background" if len(roles) == 2 and "background" in roles else "strangers"


def predict_masks(power: np.ndarray, roles: Sequence[str], hints: np.ndarray | None = None) -> np.ndarray:
    """Each role's share of each bin, (roles, frames, bins), for a mixture's power (frames, bins ≤ BINS).

    For two strangers, `hints` (frames, 2) may mark where each speaks alone, which sets their order.
    """
    return _run(power, roles, hints)[0]


def predict_overlap(power: np.ndarray) -> np.ndarray:
    """The chance that two people speak at once in each frame."""
    return _run(power, ("speech", "speech"), None)[1][0, : len(power)]


def predict_voiceprints(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every second frame, a vector whose direction says whose voice it is, and the chance of speech."""
    prints, speech = load(FOLDER / "voiceprints.onnx").run(None, {"power": _padded(power, BINS)[:, ::2]})
    return prints[0], speech[0]


def _run(power: np.ndarray, roles: Sequence[str], hints: np.ndarray | None) -> list[np.ndarray]:
    # The network learnt its voices in the order of ROLES, with any background in the last slot.
    order = np.argsort([ROLES.index(role) for role in roles], kind="stable")
    slots = np.where(np.array(roles) == "background", SLOTS - 1, np.argsort(order))
    inputs = {"power": _padded(power, BINS), "roles": np.zeros((1, SLOTS), np.int64)}
    inputs["roles"][0, slots] = [ROLES.index(role) for role in roles]
    frames, bins = power.shape
    if (name := network_for(roles)) == "strangers":
        inputs["hints"] = _padded(np.zeros((frames, 2)) if hints is None else hints, 2)
    masks, *rest = load(FOLDER / f"{name}.onnx").run(None, inputs)
    return [masks[0, slots, :frames, :bins], *rest]


def _padded(values: np.ndarray, width: int) -> np.ndarray:
    """(1, an even number of frames, width), scaled to at most 1."""
    frames, given = values.shape
    padded = np.zeros((1, frames + frames % 2, width), np.float32)
    padded[0, :frames, :given] = values / (values.max() or 1)
    return padded
