"""pyannote's segmentation network (Plaquet & Bredin 2023), which finds speech and overlaps in real talk.

It is not bundled. It is downloaded once from Hugging Face, or read from a folder that the user names.
"""

import hashlib
import os
import threading
from functools import cache
from pathlib import Path

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.networks.sessions import load

FOLDER_VARIABLE = "SEPCORE_SEGMENTATION_WEIGHTS"
REPOSITORY, FILE = "onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx"
LOCAL_SPEAKERS = 3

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


def predict_activity(path: Path, audio: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the probabilities of speech, of an overlap, and of each local speaker: (times, 5).

    `audio` is about 10 s of one channel at 16 kHz, and `times` are in seconds from its start. A *local*
    speaker is one of up to three people in this audio, in no fixed order.
    """
    if not (level := audio.std()) > 0:
        return np.zeros((len(times), 2 + LOCAL_SPEAKERS), np.float32)
    samples = np.pad((audio - audio.mean()) / level, (0, max(0, 4 * _RECEPTIVE_FIELD - len(audio))))
    (log_probabilities,) = load(path, bundled=False).run(None, {"input_values": samples[None, None]})
    classes, counts = np.exp(log_probabilities[0]), _CLASSES.sum(axis=1, keepdims=True)
    by_frame = classes @ np.hstack([counts > 0, counts > 1, _CLASSES])
    frame_times = (np.arange(len(by_frame)) * _HOP + _RECEPTIVE_FIELD / 2) / _RATE
    return np.stack([np.interp(times, frame_times, each) for each in by_frame.T], axis=1, dtype=np.float32)
