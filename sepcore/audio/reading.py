"""Reading an audio file, into a temporary file or into memory."""

import hashlib
import tempfile
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, groupby
from numbers import Integral
from typing import IO

import numpy as np
import soxr

from sepcore.audio.container import AudioFile, open_file
from sepcore.audio.decoding import Block, decode
from sepcore.audio.details import Details, Track
from sepcore.audio.limits import LOCAL_LIMITS, Limits
from sepcore.audio.metadata import read_cover, read_tags, read_tracks
from sepcore.audio.names import StrPath, check_path, quoted
from sepcore.audio.parts import Part, find_parts, part_at
from sepcore.audio.speakers import default_layout, mixing_matrix
from sepcore.audio.timeline import AudioFormat
from sepcore.errors import SepcoreError, check_type
from sepcore.lazy import cached_property

_SPOOL_BYTES = 1 << 24  # shorter recordings never touch the disk
_READ_SAMPLES = 1 << 16
_GLITCH_SECONDS = 0.2  # a format that lasts no longer is a stray frame, and does not decide the whole
_SILENT_PEAK = 1e-4  # a muted input's dither
_MAX_TRIED_TRACKS = 8


class Recording:
    """Decoded audio in a temporary file. `recording[:, start:stop]` reads float32 (channels, samples).

    The file is read and not memory-mapped, because mapped pages would count as memory in use.

    Attributes:
        rate: The sample rate in Hz.
        shape: (channels, samples).
        details: Its channel layout, tags, cover and tracks, and the notes from reading it.
    """

    ndim = 2

    def __init__(
        self, file: IO[bytes], rate: int, shape: tuple[int, int], details: Details | None = None
    ) -> None:
        self._file = file
        self._lock = threading.Lock()
        self.rate = rate
        self.shape = shape
        self.details = details or Details()

    @property
    def seconds(self) -> float:
        return self.shape[1] / self.rate

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the samples and the rate. The file's name and tags do not change it."""
        digest = hashlib.sha256(repr((self.rate, self.shape)).encode())
        for start in range(0, self.shape[1], _READ_SAMPLES):
            digest.update(self[:, start : start + _READ_SAMPLES].data)
        return digest.hexdigest()[:24]

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        channels, samples = self.shape
        start, stop, step = index[1].indices(samples)
        if step != 1:
            raise IndexError("A recording is read in consecutive samples.")
        audio = np.empty((len(range(channels)[index[0]]), max(0, stop - start)), np.float32)
        with self._lock:
            self._file.seek(start * channels * audio.itemsize)
            for first in range(0, stop - start, _READ_SAMPLES):
                part = audio[:, first : first + _READ_SAMPLES]
                stored = self._file.read(part.shape[1] * channels * audio.itemsize)
                part[:] = np.frombuffer(stored, np.float32).reshape(-1, channels).T[index[0]]
        return audio


@contextmanager
def open_recording(
    path: StrPath, *, track: int | None = None, limits: Limits = LOCAL_LIMITS
) -> Iterator[Recording]:
    """Decode a whole file in constant memory, into a temporary file that lasts as long as the context.

    Args:
        track: The number of a sound track, from 1. The default is the file's own, or the next if that is
            silent.
        limits: The most that the file may hold.
    """
    check_path(path)
    check_type("track", track, Integral | None, "a whole number")
    check_type("limits", limits, Limits)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        with open_file(path) as file:
            limits.check(file.label, size=file.size)
            recording = _read(file, track, limits, spool)
        yield recording


def _read(file: AudioFile, asked: int | None, limits: Limits, spool: IO[bytes]) -> Recording:
    with file.open(part_at(file, 0).segments()) as container:
        preferred = read_tracks(container, file.label)
        tracks = tuple(sorted(preferred, key=lambda each: each.number))
        listed = ", ".join(map(str, tracks[:_MAX_TRIED_TRACKS])) + ", …" * (len(tracks) > _MAX_TRIED_TRACKS)
        if asked is not None and asked not in [each.number for each in tracks]:
            raise SepcoreError(f"{file.label} has no sound track {asked}; it has {listed}.")
        parts = find_parts(file, int(asked or preferred[0].number), limits)
        track = int(asked or _first_with_sound(file, parts, preferred, limits))
        tags, cover = read_tags(container, container.streams.audio[track - 1]), read_cover(container)
    notes = []
    if asked is None and len(tracks) > 1:
        why = "" if track == preferred[0].number else f", as track {preferred[0].number} is silent"
        notes.append(f"{file.label} has sound tracks {listed}. Track {track} was read{why}.")
    counts = _store(decode(file, parts, track, limits, notes), spool, limits, file.label)
    if not counts:
        raise SepcoreError(f"{file.label} is too short: it has no samples.")
    if len(counts) > 1:  # joined files and broadcasts change their format on the way
        blocks = _convert(decode(file, parts, track, limits, []), _widest(counts))
        counts = _store(blocks, spool, limits, file.label)
    [(format, samples)] = counts.items()
    details = Details(format.channel_layout, tags, tracks, track, tuple(notes), cover)
    return Recording(spool, format.rate, (format.channels, samples), details)


def _first_with_sound(file: AudioFile, parts: list[Part], tracks: list[Track], limits: Limits) -> int:
    for track in tracks[:_MAX_TRIED_TRACKS] if len(tracks) > 1 else ():
        with closing(decode(file, parts, track.number, limits, [])) as blocks:
            if any(np.abs(block).max() > _SILENT_PEAK for block, _ in blocks):
                return track.number
    return tracks[0].number


def _store(blocks: Iterator[Block], spool: IO[bytes], limits: Limits, label: str) -> Counter[AudioFormat]:
    """Fill the spool from its start, and count the samples in each format."""
    counts: Counter[AudioFormat] = Counter()
    spool.seek(0)
    for block, format in blocks:
        limits.check(label, decoded_size=spool.tell() + block.nbytes)
        try:
            spool.write(block.T.tobytes())
            spool.flush()
        except OSError as error:
            raise SepcoreError(
                f"Cannot decode {label} into the temporary folder: {error.strerror}."
            ) from error
        counts[format] += block.shape[1]
    return counts


def _widest(counts: Counter[AudioFormat]) -> AudioFormat:
    """Return the format that loses nothing: the one with the most channels, at the highest rate."""
    formats = [each for each, samples in counts.items() if samples > _GLITCH_SECONDS * each.rate] or [*counts]
    return max(formats, key=lambda each: each.channels)._replace(rate=max(each.rate for each in formats))


def _convert(blocks: Iterator[Block], target: AudioFormat) -> Iterator[Block]:
    """Resample each block to the target's rate, and send each channel to its own loudspeaker."""
    for own, run in groupby(blocks, lambda block: block[1]):
        gains = mixing_matrix(
            *(each.channel_layout or default_layout(each.channels) for each in (own, target))
        )
        resampler = soxr.ResampleStream(own.rate, target.rate, own.channels)
        end = np.empty((own.channels, 0), np.float32)
        for block in chain((block for block, _ in run), [end]):
            yield gains @ resampler.resample_chunk(np.ascontiguousarray(block.T), last=block is end).T, target


def read_audio(
    path: StrPath, *, track: int | None = None, limits: Limits = LOCAL_LIMITS
) -> tuple[np.ndarray, int]:
    """Return a file's sound as float32 (channels, samples), and its sample rate in Hz.

    Anything that is missing from the file, such as a gap that became silence, is reported as a warning.

    Args:
        track: The number of a sound track, from 1. The default is the file's own, or the next if that is
            silent.
        limits: The most that the file may hold.

    Example:
        >>> audio, rate = read_audio("interview.m4a")
    """
    # The sound goes by way of the disk, so that a file past the limit is refused before it fills the memory.
    with open_recording(path, track=track, limits=limits) as recording:
        for note in recording.details.notes:
            warnings.warn(note, stacklevel=2)
        try:
            return recording[:, :], recording.rate
        except MemoryError as error:
            raise SepcoreError(f"{quoted(path)} is too long to fit in the free memory.") from error
