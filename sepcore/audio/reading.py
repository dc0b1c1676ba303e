"""Reading an audio file, into a temporary file or into memory."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import IO

import numpy as np

from sepcore.audio.container import AudioFile, open_file
from sepcore.audio.decoding import decode
from sepcore.audio.details import Details
from sepcore.audio.limits import LOCAL_LIMITS, Limits
from sepcore.audio.metadata import read_cover, read_tags, read_tracks
from sepcore.audio.names import StrPath, check_path, quoted
from sepcore.audio.parts import find_parts
from sepcore.audio.recording import Recording, store
from sepcore.errors import SepcoreError, check_type

_SPOOL_BYTES = 1 << 24  # shorter recordings never touch the disk
_SILENT_PEAK = 1e-4  # a muted input's dither
_MAX_TRIED_TRACKS = 8


@contextmanager
def open_recording(
    path: StrPath, *, track: int | None = None, limits: Limits = LOCAL_LIMITS
) -> Iterator[Recording]:
    """Decode a whole file in constant memory, into a temporary file that lasts as long as the context.

    `track` and `limits` are as for `read_audio`.
    """
    check_path(path)
    check_type("track", track, Integral | None, "a whole number")
    check_type("limits", limits, Limits)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        with open_file(path) as file:
            limits.check(file.label, size=file.stop)
            recording = _read(file, track, limits, spool)
        yield recording


def _read(file: AudioFile, asked: int | None, limits: Limits, spool: IO[bytes]) -> Recording:
    def has_sound(track: int) -> bool:
        frames = decode(find_parts(file, track, limits, []), track, limits, [])
        return any(np.abs(samples).max(initial=0) > _SILENT_PEAK for samples, _ in frames)

    with file.open() as container:
        found = read_tracks(container, file.label)
        numbers, tracks = [each.number for each in found], tuple(sorted(found, key=lambda each: each.number))
        listed = ", ".join(map(str, tracks[:_MAX_TRIED_TRACKS])) + ", …" * (len(tracks) > _MAX_TRIED_TRACKS)
        if asked is not None and asked not in numbers:
            raise SepcoreError(f"{file.label} has no sound track {asked}; it has {listed}.")
        track, notes = int(asked or numbers[0]), []
        if asked is None and len(tracks) > 1:
            track = next(filter(has_sound, numbers[:_MAX_TRIED_TRACKS]), track)
            why = "" if track == numbers[0] else f", as track {numbers[0]} is silent"
            notes.append(f"{file.label} has sound tracks {listed}. Track {track} was read{why}.")
        tags, cover = read_tags(container, track), read_cover(container)
    parts = find_parts(file, track, limits, notes)
    format, samples = store(lambda: decode(parts, track, limits, notes), spool, limits, file.label)
    details = Details(format.layout, tags, tracks, track, tuple(dict.fromkeys(notes)), cover)
    return Recording(spool, format.rate, (len(format.channels), samples), details)


def read_audio(
    path: StrPath, *, track: int | None = None, limits: Limits = LOCAL_LIMITS
) -> tuple[np.ndarray, int]:
    """Return a file's sound as float32 (channels, samples), and its sample rate in Hz.

    Anything that is missing from the file, such as a gap that became silence, is reported as a warning.

    Args:
        track: The number of a sound track, from 1. By default the file's own, or the next if that is silent.
        limits: The most that the file may hold.

    Example:
        >>> sepcore.write_audio("mixture.flac", mixed.mixture, rate)
        >>> audio, rate = sepcore.read_audio("mixture.flac")
        >>> len(audio), rate
        (1, 16000)
    """
    with open_recording(path, track=track, limits=limits) as recording:
        for note in recording.details.notes:
            warnings.warn(note, stacklevel=2)
        try:
            return recording[:, :], recording.rate
        except MemoryError as error:
            raise SepcoreError(f"{quoted(path)} is too long to fit in the free memory.") from error
