"""Bringing references and other tools' stems to a mixture's rate, channels and length."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

import numpy as np

from sepcore.audio import Recording, resample
from sepcore.errors import SepcoreError

Signal = np.ndarray | Recording

_SLACK_SECONDS = 0.5  # codecs and separators pad by less than this
_RESAMPLER_REACH_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class Aligned:
    """A stem that slices like the mixture, `stem[:, start:stop]`, and is zero past its own end."""

    signal: Signal
    own_rate: int
    rate: int
    shape: tuple[int, int]
    ndim = 2

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        start, stop, _ = index[1].indices(self.shape[1])
        audio = self._read(start, stop)
        if self.shape[0] == 1:
            audio = audio.mean(axis=0, keepdims=True)
        result = np.zeros((self.shape[0], stop - start), np.float32)
        result[:, : audio.shape[1]] = audio
        return result[index[0]]

    def _read(self, start: int, stop: int) -> np.ndarray:
        if self.own_rate == self.rate:
            return self.signal[:, start:stop]
        # Read from an earlier instant that is a whole sample at both rates.
        period = self.rate // gcd(self.rate, self.own_rate)
        reach = round(_RESAMPLER_REACH_SECONDS * self.rate)
        first = max(0, start - reach) // period * period
        own = self.signal[:, first * self.own_rate // self.rate : (stop + reach) * self.own_rate // self.rate]
        return resample(own, self.own_rate, self.rate)[:, start - first : stop - first] if own.size else own


def align_stems(
    stems: Sequence[Signal], labels: Sequence[str], mixture: Signal, rate: int, *, kind: str
) -> list[Aligned]:
    """Refuse stems that cannot belong to this mixture. `kind` is "references" or "estimates".

    A true source may end early, as when utterances of unequal length are mixed; an estimate may not.
    """
    channels, samples = mixture.shape
    aligned = []
    for stem, label in zip(stems, labels, strict=True):
        own_rate = stem.rate if isinstance(stem, Recording) else rate
        seconds, expected = stem.shape[1] / own_rate, samples / rate
        if seconds > expected + _SLACK_SECONDS or (
            kind == "estimates" and seconds < expected - _SLACK_SECONDS
        ):
            raise SepcoreError(f"The mixture lasts {expected:.1f} s, but {label} lasts {seconds:.1f} s.")
        if channels != 1 and stem.shape[0] not in (1, channels):
            raise SepcoreError(f"The mixture has {channels} channels, but {label} has {stem.shape[0]}.")
        aligned.append(Aligned(stem, own_rate, rate, (channels, samples)))
    return aligned
