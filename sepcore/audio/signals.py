"""Signals that are read a slice at a time, and aligning them with a mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd
from typing import Protocol

import numpy as np

from sepcore.audio.arrays import resample
from sepcore.audio.reading import Recording
from sepcore.errors import SepcoreError

_MAX_PADDING_SECONDS = 0.5  # codecs and separators pad by less than this
_RESAMPLER_CONTEXT_SECONDS = 0.05


class Signal(Protocol):
    """Audio of shape (channels, samples) that is read as `signal[:, start:stop]`, and need not be in memory.

    An array, a `Recording` and an `AlignedSignal` are all signals.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: tuple[slice, slice], /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class AlignedSignal:
    """A signal at `own_rate` Hz, converted to another `rate` and `shape` as it is read.

    It is zero past its own end. Mono is copied to every channel, and several channels are averaged to mono.
    """

    signal: Signal
    own_rate: int
    rate: int
    shape: tuple[int, int]
    ndim = 2

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        start, stop, _ = index[1].indices(self.shape[1])
        start = min(start, stop)
        rows = len(range(self.shape[0])[index[0]])
        audio = self._read(index[0] if self.signal.shape[0] == self.shape[0] else slice(None), start, stop)
        if self.shape[0] == 1 < len(audio):
            audio = audio.mean(axis=0, keepdims=True)
        result = np.zeros((rows, stop - start), np.float32)
        result[:, : audio.shape[1]] = audio
        return result

    def _read(self, channels: slice, start: int, stop: int) -> np.ndarray:
        if self.own_rate == self.rate:
            return self.signal[channels, start:stop]
        # Read from an earlier instant that is a whole sample at both rates.
        period = self.rate // gcd(self.rate, self.own_rate)
        context = round(_RESAMPLER_CONTEXT_SECONDS * self.rate)
        first = max(0, start - context) // period * period
        span = slice(first * self.own_rate // self.rate, (stop + context) * self.own_rate // self.rate)
        own = self.signal[channels, span]
        return resample(own, self.own_rate, self.rate)[:, start - first : stop - first] if own.size else own


def align_stems(
    stems: Sequence[Signal], labels: Sequence[str], mixture: Signal, rate: int, *, kind: str
) -> list[AlignedSignal]:
    """Bring stems to a mixture's rate, channels and length, and refuse any that cannot belong to it.

    Args:
        labels: What a message calls each stem.
        rate: The mixture's sample rate in Hz, which is also that of any stem that is an array.
        kind: "references", which may end early, as utterances of unequal length do, or "estimates".
    """
    channels, samples = mixture.shape
    aligned = []
    for stem, label in zip(stems, labels, strict=True):
        own_rate = stem.rate if isinstance(stem, Recording) else rate
        seconds, expected = stem.shape[1] / own_rate, samples / rate
        if seconds > expected + _MAX_PADDING_SECONDS or (
            kind == "estimates" and seconds < expected - _MAX_PADDING_SECONDS
        ):
            raise SepcoreError(f"The mixture lasts {expected:.1f} s, but {label} lasts {seconds:.1f} s.")
        if channels != 1 and stem.shape[0] not in (1, channels):
            raise SepcoreError(f"The mixture has {channels} channels, but {label} has {stem.shape[0]}.")
        aligned.append(AlignedSignal(stem, own_rate, rate, (channels, samples)))
    return aligned
