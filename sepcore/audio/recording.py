"""Decoded audio in a temporary file, in one sample rate and one channel layout."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, groupby, islice
from typing import IO, NamedTuple

import numpy as np
import soxr

from sepcore.audio.arrays import check_rate_and_channels, check_samples
from sepcore.audio.channels import default_layout, in_wav_order, mixing_matrix
from sepcore.audio.details import Details
from sepcore.audio.limits import Limits
from sepcore.errors import SepcoreError
from sepcore.lazy import cached_property

_READ_SAMPLES = 1 << 16
_FRAMES_PER_WRITE = 16
_GLITCH_SECONDS = 0.2  # a format that lasts no longer is a stray frame, and does not decide the whole


class AudioFormat(NamedTuple):
    """A sample rate in Hz, and FFmpeg's name for each channel's loudspeaker."""

    rate: int
    channels: tuple[str, ...]

    @property
    def layout(self) -> tuple[str, ...]:
        """The loudspeakers in WAV's order, or () if they are not all known."""
        return in_wav_order(self.channels)


Block = tuple[np.ndarray, AudioFormat]  # the samples are float32 (samples, channels)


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


def store(
    decode: Callable[[], Iterator[Block]], file: IO[bytes], limits: Limits, label: str
) -> tuple[AudioFormat, int]:
    """Fill a file with what `decode` yields, and return its format and its length in samples.

    Joined files and broadcasts can change their format on the way. They are decoded a second time, into the
    format that loses nothing: the one with the most channels, at the highest rate.
    """
    counts = _write(_gather(decode(), label), file, limits, label)
    if not counts:
        raise SepcoreError(f"{label} is too short or is damaged: it has no samples that can be decoded.")
    if len(counts) > 1:
        formats = [each for each in counts if counts[each] > _GLITCH_SECONDS * each.rate] or [*counts]
        channels = max((each.channels for each in formats), key=len)
        widest = AudioFormat(max(each.rate for each in formats), channels)
        counts = _write(_convert(_gather(decode(), label), widest), file, limits, label)
    return counts.popitem()


def _gather(frames: Iterator[Block], label: str) -> Iterator[Block]:
    """Join frames into larger blocks, and put their channels in WAV's order."""
    for (rate, names), run in groupby(frames, lambda frame: frame[1]):
        check_rate_and_channels(rate, len(names), label)
        layout = in_wav_order(names) or names
        order = slice(None) if layout == names else [names.index(name) for name in layout]
        while batch := [samples for samples, _ in islice(run, _FRAMES_PER_WRITE)]:
            if len(block := np.concatenate(batch)):
                yield block[:, order], AudioFormat(rate, layout)


def _write(blocks: Iterator[Block], file: IO[bytes], limits: Limits, label: str) -> Counter[AudioFormat]:
    """Fill the file from its start, and count the samples in each format."""
    counts: Counter[AudioFormat] = Counter()
    file.seek(0)
    for block, format in blocks:
        limits.check(label, decoded_size=file.tell() + block.nbytes)
        if len(block):
            check_samples(block.T, format.rate, label, start_seconds=counts.total() / format.rate)
        try:
            file.write(block.tobytes())
            file.flush()
        except OSError as error:
            raise SepcoreError(
                f"Cannot decode {label} into the temporary folder: {error.strerror}."
            ) from error
        counts[format] += len(block)
    return counts


def _convert(blocks: Iterator[Block], target: AudioFormat) -> Iterator[Block]:
    """Resample each block to the target's rate, and send each channel to its own loudspeaker."""
    for own, run in groupby(blocks, lambda block: block[1]):
        gains = mixing_matrix(*(each.layout or default_layout(len(each.channels)) for each in (own, target)))
        resampler = soxr.ResampleStream(own.rate, target.rate, len(own.channels))
        end = np.empty((0, len(own.channels)), np.float32)
        for block in chain((block for block, _ in run), [end]):
            yield resampler.resample_chunk(np.ascontiguousarray(block), last=block is end) @ gains.T, target
