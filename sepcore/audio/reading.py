"""A decoded file, on disk or in memory."""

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

from sepcore.audio.container import AudioFile, open_file, survey
from sepcore.audio.decoding import Block, Form, decode
from sepcore.audio.details import Details, Track
from sepcore.audio.limits import LOCAL_LIMITS, Limits
from sepcore.audio.names import StrPath, check_path, quoted
from sepcore.audio.speakers import routing, usual_speakers
from sepcore.errors import SepcoreError, check_type
from sepcore.lazy import cached_property

_SPOOL_BYTES = 1 << 24  # shorter recordings never touch the disk
_READ_SAMPLES = 1 << 16
_GLITCH_SECONDS = 0.2  # a format that lasts no longer is a stray frame, and does not decide the whole
_SILENT_PEAK = 1e-4  # a muted input's dither
_TRIED_TRACKS = 8


class Recording:
    """Decoded audio in a temporary file. `recording[:, start:stop]` reads float32 (channels, samples).

    It is read, not memory-mapped, because mapped pages would count as memory in use.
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
        """The same for the same sound, whatever the file's name, place or tags."""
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
    """Decode and check a whole file in constant memory. Its copy is deleted on leaving the context.

    Args:
        track: Which sound track, from 1. By default the file's own choice, or the next if that is silent.
    """
    check_path(path)
    check_type("track", track, Integral | None, "a whole number")
    check_type("limits", limits, Limits)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as file:
        with open_file(path, limits) as audio:
            recording = _read(audio, track, file)
        yield recording


def _read(audio: AudioFile, asked: int | None, file: IO[bytes]) -> Recording:
    with audio.open(audio.parts[0]) as opened:
        preferred = opened.tracks()
        tracks = tuple(sorted(preferred, key=lambda each: each.number))
        listed = ", ".join(map(str, tracks[:_TRIED_TRACKS])) + ", …" * (len(tracks) > _TRIED_TRACKS)
        if asked is not None and asked not in [each.number for each in tracks]:
            raise SepcoreError(f"{audio.label} has no sound track {asked}; it has {listed}.")
        track = int(asked or _first_with_sound(audio, preferred))
        tags = opened.tags(track)
    survey(audio, track)
    notes = []
    if asked is None and len(tracks) > 1:
        why = "" if track == preferred[0].number else f", as track {preferred[0].number} is silent"
        notes.append(f"{audio.label} has sound tracks {listed}. Track {track} was read{why}.")
    forms = _spool(decode(audio, track, notes), file, audio.limits, audio.label)
    if not forms:
        raise SepcoreError(f"{audio.label} is too short: it has no samples.")
    if len(forms) > 1:
        # Joined files and broadcasts change format on the way. The widest one loses nothing.
        lasting = [form for form, samples in forms.items() if samples > _GLITCH_SECONDS * form.rate] or [
            *forms
        ]
        widest = max(lasting, key=lambda form: form.channels)._replace(
            rate=max(form.rate for form in lasting)
        )
        forms = _spool(_conform(decode(audio, track, []), widest), file, audio.limits, audio.label)
    [(form, samples)] = forms.items()
    details = Details(form.speakers, tags, tracks, track, tuple(notes))
    return Recording(file, form.rate, (form.channels, samples), details)


def _first_with_sound(audio: AudioFile, tracks: list[Track]) -> int:
    for track in tracks[:_TRIED_TRACKS] if len(tracks) > 1 else ():
        with closing(decode(audio, track.number, [])) as blocks:
            if any(np.abs(block).max() > _SILENT_PEAK for block, _ in blocks):
                return track.number
    return tracks[0].number


def _spool(blocks: Iterator[Block], file: IO[bytes], limits: Limits, label: str) -> Counter[Form]:
    """Fill the file from its start, and count the samples of each form."""
    forms: Counter[Form] = Counter()
    file.seek(0)
    for block, form in blocks:
        limits.check(label, decoded_size=file.tell() + block.nbytes)
        try:
            file.write(block.T.tobytes())
            file.flush()
        except OSError as error:
            raise SepcoreError(
                f"Cannot decode {label} into the temporary folder: {error.strerror}."
            ) from error
        forms[form] += block.shape[1]
    return forms


def _conform(blocks: Iterator[Block], form: Form) -> Iterator[Block]:
    """Resample, and send each channel to its own speaker."""
    for own, run in groupby(blocks, lambda block: block[1]):
        gains = routing(*(each.speakers or usual_speakers(each.channels) for each in (own, form)))
        resampler = soxr.ResampleStream(own.rate, form.rate, own.channels)
        end = np.empty((own.channels, 0), np.float32)
        for block in chain((block for block, _ in run), [end]):
            yield gains @ resampler.resample_chunk(np.ascontiguousarray(block.T), last=block is end).T, form


def read_audio(
    path: StrPath, *, track: int | None = None, limits: Limits = LOCAL_LIMITS
) -> tuple[np.ndarray, int]:
    """A whole file as float32 (channels, samples), and its rate in Hz.

    The reader's notes, as of a gap that became silence, come as warnings.

    Args:
        track: Which sound track, from 1. By default the file's own choice, or the next if that is silent.
    """
    # By way of the disk, so that a file past the limit is refused before it fills the memory.
    with open_recording(path, track=track, limits=limits) as recording:
        for note in recording.details.notes:
            warnings.warn(note, stacklevel=2)
        try:
            return recording[:, :], recording.rate
        except MemoryError as error:
            raise SepcoreError(f"{quoted(path)} is too long to fit in the free memory.") from error
