"""The excerpts from which an estimate is made: at most 24 s of a recording, in mono at 16 kHz."""

from dataclasses import dataclass

import numpy as np

from sepcore.audio import resample
from sepcore.errors import SepcoreError
from sepcore.metrics.tracks import Track, spans
from sepcore.sources.training import is_clipped
from sepcore.stft import MODEL_RATE

_EXCERPTS = 8
_EXCERPT_SECONDS = 3


@dataclass(frozen=True, eq=False)
class Excerpts:
    """Excerpts say which parts of a mixture, and of its stems, to read.

    Attributes:
        spans: In samples at `rate`.
        downmix: A weight for each channel.
        lost_share: The share of the mixture's energy that the downmix leaves out; 0 if it is mono.
        clipped: Whether the mixture is clipped in any span.
    """

    spans: list[tuple[int, int]]
    rate: int
    downmix: np.ndarray
    lost_share: float
    clipped: bool

    def read(self, track: Track) -> np.ndarray:
        """Return the spans one after another, as float32 (samples,)."""
        parts = [(self.downmix[:, None] * _read(track, span)).sum(axis=0) for span in self.spans]
        return _joined(parts, self.rate)


class ExcerptCollector:
    """A collector keeps the excerpts of stems as they are made, so that no file has to be read again."""

    def __init__(self, excerpts: Excerpts, stems: int) -> None:
        self._excerpts, self._done = excerpts, 0
        self._parts = [np.zeros((stems, stop - start), np.float32) for start, stop in excerpts.spans]

    def add(self, block: np.ndarray) -> None:
        """Take the next piece of the stems, (stems, channels, samples)."""
        for part, (start, stop) in zip(self._parts, self._excerpts.spans, strict=True):
            first, last = max(start, self._done), min(stop, self._done + block.shape[-1])
            if first < last:
                piece = block[..., first - self._done : last - self._done]
                part[:, first - start : last - start] = self._excerpts.downmix @ piece
        self._done += block.shape[-1]

    def stems(self) -> np.ndarray:
        """Return (stems, samples), each as `Excerpts.read` gives it."""
        return _joined(self._parts, self._excerpts.rate)


def choose_excerpts(mixture: Track, rate: int) -> Excerpts:
    """Choose all of a short mixture. In a long one, spread the spans evenly over its sound."""
    chosen = list(spans(0, mixture.shape[1], _EXCERPT_SECONDS * rate))
    covariances = np.array([_covariance(_read(mixture, span)) for span in chosen])
    if len(chosen) <= _EXCERPTS:
        chosen = [(0, mixture.shape[1])]
    else:
        sound = np.sqrt(covariances.trace(axis1=1, axis2=2)).cumsum()
        places = np.searchsorted(sound, (np.arange(_EXCERPTS) + 0.5) / _EXCERPTS * sound[-1])
        chosen = [chosen[place] for place in np.unique(places)]
    # The downmix is the first principal component, since a mean would cancel channels of opposite polarity.
    energies, components = np.linalg.eigh(covariances.sum(axis=0))
    lost_share = float(energies[:-1].sum() / (energies.sum() or 1))
    clipped = any(is_clipped(mixture.read(*span)) for span in chosen)
    return Excerpts(chosen, rate, components[:, -1], lost_share, clipped)


def _joined(parts: list[np.ndarray], rate: int) -> np.ndarray:
    centred = [part - part.mean(axis=-1, keepdims=True) for part in parts]
    return resample(np.concatenate(centred, axis=-1, dtype=np.float32), rate, MODEL_RATE)


def _read(track: Track, span: tuple[int, int]) -> np.ndarray:
    audio = track.read(*span)
    if not np.isfinite(audio).all():
        raise SepcoreError(f"{track.label} has a sample that is NaN or infinite.")
    return audio


def _covariance(audio: np.ndarray) -> np.ndarray:
    audio = audio - audio.mean(axis=1, keepdims=True)
    return audio @ audio.T
