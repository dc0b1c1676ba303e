"""Reading, checking, resampling and writing audio. In memory, audio is float32 (channels, samples)."""

from sepcore.audio.arrays import MAX_CHANNELS, MAX_RATE, MIN_RATE, check_audio, resample
from sepcore.audio.atomic import atomic_write
from sepcore.audio.channels import downmix
from sepcore.audio.details import Details, Track
from sepcore.audio.limits import HOSTED_LIMITS, LOCAL_LIMITS, Limits
from sepcore.audio.names import find_audio, safe_name
from sepcore.audio.reading import open_recording, read_audio
from sepcore.audio.recording import Recording
from sepcore.audio.writing import FORMATS, write_audio

__all__ = [
    "FORMATS",
    "HOSTED_LIMITS",
    "LOCAL_LIMITS",
    "MAX_CHANNELS",
    "MAX_RATE",
    "MIN_RATE",
    "Details",
    "Limits",
    "Recording",
    "Track",
    "atomic_write",
    "check_audio",
    "downmix",
    "find_audio",
    "open_recording",
    "read_audio",
    "resample",
    "safe_name",
    "write_audio",
]
