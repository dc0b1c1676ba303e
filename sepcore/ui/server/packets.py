"""One answer with its sounds and pictures, so that a gesture costs a single round trip."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import soundfile

from sepcore.audio import resample

_PLAYBACK_RATE = 48_000


def pack(message: dict[str, Any], files: Mapping[str, bytes]) -> bytes:
    """The JSON's length in four bytes, the JSON with the files' sizes, then the files."""
    text = json.dumps(message | {"sizes": {key: len(file) for key, file in files.items()}}).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *files.values()])


def unpack(packet: bytes) -> tuple[dict[str, Any], dict[str, bytes]]:
    stream = io.BytesIO(packet)
    message = json.loads(stream.read(int.from_bytes(stream.read(4), "little")))
    return message, {key: stream.read(size) for key, size in message.pop("sizes").items()}


def playable(audio: np.ndarray, rate: int) -> tuple[bytes, float]:
    """(1 or 2, samples) as a 16-bit WAV at full scale, and the gain that gives its level back."""
    if rate > _PLAYBACK_RATE and audio.shape[1] > rate // 1000:
        audio, rate = resample(audio, rate, _PLAYBACK_RATE), _PLAYBACK_RATE
    peak = max(float(np.abs(audio).max()), 1e-20)
    file = io.BytesIO()
    soundfile.write(file, np.rint(audio.T * np.float32(32767 / peak)).astype(np.int16), rate, format="WAV")
    return file.getvalue(), peak
