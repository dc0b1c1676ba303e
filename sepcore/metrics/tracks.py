"""Lazy views of arrays and recordings, so that shifting, resampling and adding them takes no memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sepcore.audio.arrays import MAX_CHANNELS, check_rate_and_channels
from sepcore.audio.reading import Recording
from sepcore.audio.signals import AlignedSignal
from sepcore.errors import SepcoreError, each_of

_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Track:
    """A track is a signal that reads as zero before its start and past its end.

    Attributes:
        label: What an error message calls it.
        shape: (channels, samples).
        rate: In Hz; None for an array.
        read_inside: Reads float (channels, stop − start), for 0 ≤ start < stop ≤ samples.
    """

    label: str
    shape: tuple[int, int]
    rate: int | None
    read_inside: Callable[[int, int], np.ndarray]

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return float64 (channels, stop − start), for any span."""
        audio = np.zeros((self.shape[0], stop - start))
        first, last = max(start, 0), min(stop, self.shape[1])
        if first < last:
            audio[:, first - start : last - start] = self.read_inside(first, last)
        return audio

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        start, stop, _ = index[1].indices(self.shape[1])
        return self.read(start, max(start, stop))[index[0]]

    def part(self, first: int, last: int | None = None) -> "Track":
        """Return the track from sample `first`, which may be negative, to `last` or the end."""
        shape = (self.shape[0], (self.shape[1] if last is None else last) - first)
        if first == 0 and shape == self.shape:
            return self
        return replace(
            self, shape=shape, read_inside=lambda start, stop: self.read(first + start, first + stop)
        )

    def at_rate(self, rate: int | None) -> "Track":
        if rate is None or self.rate is None or rate == self.rate:
            return self
        shape = (self.shape[0], round(self.shape[1] * rate / self.rate))
        resampled = AlignedSignal(self, self.rate, rate, shape)
        return Track(self.label, shape, rate, lambda start, stop: resampled[:, start:stop])

    def centred(self) -> "Track":
        """Return the track without each channel's mean."""
        sums = sum(self.read(*span).sum(axis=1, keepdims=True) for span in spans(0, self.shape[1]))
        mean = sums / max(1, self.shape[1])
        return replace(self, read_inside=lambda start, stop: self.read_inside(start, stop) - mean)

    def channel(self, number: int) -> "Track":
        """Return one channel. A mono track stands for every channel."""
        if self.shape[0] == 1:
            return self
        rows = slice(number, number + 1)
        return replace(
            self,
            shape=(1, self.shape[1]),
            read_inside=lambda start, stop: self.read_inside(start, stop)[rows],
        )


def spans(start: int, stop: int, length: int = _BLOCK) -> Iterator[tuple[int, int]]:
    return ((first, min(first + length, stop)) for first in range(start, stop, length))


def as_track(signal: Any, label: str) -> Track:
    """Wrap an array or a recording. Integer PCM is scaled to ±1, so that it adds up with floats."""
    if isinstance(signal, Recording | AlignedSignal):
        return Track(label, signal.shape, signal.rate, lambda start, stop: signal[:, start:stop])
    expected = f"{label} must be real (samples,) or (channels, samples)"
    try:
        array = np.asarray(signal)
    except ValueError as error:
        raise SepcoreError(f"{expected}, but its rows differ in length.") from error
    audio = array[None] if array.ndim == 1 else array
    if audio.ndim != 2 or audio.size == 0 or len(audio) > MAX_CHANNELS or audio.dtype.kind not in "fiu":
        found = f"{array.dtype} {array.shape}" if array.ndim else type(signal).__name__
        raise SepcoreError(f"{expected}, not {found}.")
    shape = (len(audio), audio.shape[1])
    if audio.dtype.kind == "f" or audio.itemsize > 4:
        return Track(label, shape, None, lambda start, stop: audio[:, start:stop])
    full_scale, offset = 2.0 ** (8 * audio.itemsize - 1), audio.dtype.kind == "u"
    return Track(label, shape, None, lambda start, stop: audio[:, start:stop] / full_scale - offset)


def as_tracks(signals: Any, argument: str) -> list[Track]:
    """Wrap the signals of an argument such as "references", and label them "Reference 1" and so on."""
    each_of(f"`{argument}`", signals)
    noun = argument.removesuffix("s").title()
    return [as_track(signal, f"{noun} {number}") for number, signal in enumerate(signals, 1)]


def common_rate(tracks: Sequence[Track], rate: int | None) -> int | None:
    """Return the rate that was given, or else the first recording's."""
    if rate is None:
        return next((track.rate for track in tracks if track.rate), None)
    check_rate_and_channels(rate, 1, "The audio")
    return rate


def common_shape(tracks: Sequence[Track]) -> tuple[int, int]:
    channels, samples = map(max, zip(*(track.shape for track in tracks), strict=True))
    for track in tracks:
        if track.shape[0] not in (1, channels):
            raise SepcoreError(
                f"{track.label} has {track.shape[0]} channels, but another signal has {channels}."
            )
    return channels, samples


def total(tracks: Sequence[Track]) -> Track:
    """Return the sum of tracks of one rate."""
    if len(tracks) == 1:
        return tracks[0]

    def added(start: int, stop: int) -> np.ndarray:
        return sum((track.read(start, stop) for track in tracks), np.zeros((1, 1)))

    return Track(" or ".join(track.label for track in tracks), common_shape(tracks), tracks[0].rate, added)
