"""pyannote's segmentation network (Plaquet & Bredin 2023), which finds speech and overlaps in real talk.

It is not bundled. It is downloaded once from Hugging Face, or read from a folder that the user names.
"""

import hashlib
import os
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.networks.sessions import load

FOLDER_VARIABLE = "SEPCORE_SEGMENTATION_WEIGHTS"
REPOSITORY, FILE = "onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx"

_REVISION = "733a93b6473d019a773298e08cefa686894b1854"
_SHA256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"
_HOP, _RECEPTIVE_FIELD, _RATE = 270, 991, 16_000  # the first two in samples
# The network's seven classes, as who speaks in each: nobody, one of three, or two of them.
_CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_FETCHING = threading.Lock()


def weights() -> Path | None:
    """Return the network's file, or None if it cannot be had. A process tries to download it only once."""
    with _FETCHING:
        return _checked_weights(os.environ.get(FOLDER_VARIABLE))


@cache
def _checked_weights(folder: str | None) -> Path | None:
    if folder:
        path = Path(folder).expanduser() / Path(FILE).name
        if not path.is_file():
            raise SepcoreError(f"{FOLDER_VARIABLE} must name a folder that holds {path.name}.")
    elif found := _from_the_hub():
        path = Path(found)
    else:
        return None
    if hashlib.sha256(path.read_bytes()).hexdigest() != _SHA256:
        place = f"the folder that {FOLDER_VARIABLE} names" if folder else "Hugging Face's cache"
        raise SepcoreError(
            f"The copy of {REPOSITORY} in {place} is damaged, or is another version. Delete it, and "
            "download it again."
        )
    return path


def _from_the_hub() -> str | None:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, FILE, revision=_REVISION), str):
        return cached
    try:
        # Without a connection this fails at once, where a download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILE, revision=_REVISION), token=False, timeout=5)
        return hub.hf_hub_download(REPOSITORY, FILE, revision=_REVISION, token=False)
    except Exception:  # the errors are those of its HTTP library, which differs between versions
        return None


def predict_activity(path: Path, clips: Sequence[np.ndarray], times: np.ndarray) -> np.ndarray:
    """Return the probabilities of speech, of an overlap, and of each local speaker: (clips, times, 5).

    A clip is about 10 s of one channel at 16 kHz, and `times` are in seconds from its start. A *local*
    speaker is one of up to three people in a clip, in no fixed order. Four clips at once take half the time.
    """
    samples = np.zeros((len(clips), 1, max(4 * _RECEPTIVE_FIELD, *map(len, clips))), np.float32)
    for row, clip in zip(samples, clips, strict=True):
        if clip.size and (level := clip.std()) > 0:
            row[0, : len(clip)] = (clip - clip.mean()) / level
    (log_probabilities,) = load(path, bundled=False).run(None, {"input_values": samples})
    counts = _CLASSES.sum(axis=1, keepdims=True)
    by_frame = np.exp(log_probabilities) @ np.hstack([counts > 0, counts > 1, _CLASSES])
    by_frame *= samples.any(axis=2, keepdims=True)
    frame_times = (np.arange(by_frame.shape[1]) * _HOP + _RECEPTIVE_FIELD / 2) / _RATE
    return np.apply_along_axis(lambda each: np.interp(times, frame_times, each), 1, by_frame).astype(
        np.float32
    )
