"""One pass over all of a conversation's stems, which keeps a few numbers for every *step* of 64 ms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.audio import resample
from sepcore.networks.speech import BINS, predict_embeddings
from sepcore.stft import MODEL_RATE, model_transform, power

_TRANSFORM = model_transform(MODEL_RATE, window="hann")
_FRAMES_A_STEP = 4
_WINDOW_SECONDS = 8.192  # a whole number of steps
_FAINT = 1e-5  # of a window's energy; a stem below it has no voice there


@dataclass(frozen=True, eq=False)
class Steps:
    """Each array is (stems, steps), unless said otherwise.

    Attributes:
        mixture: (steps,), the energy of the stems' sum.
        energy: Of each stem.
        doubt: Each stem's error, if its share of a bin were the chance that the bin is its own.
        prints: (stems, steps, 96), each stem's voiceprints. A background's are zero.
    """

    mixture: np.ndarray
    energy: np.ndarray
    doubt: np.ndarray
    prints: np.ndarray


class StepListener:
    """Is given the stems piece by piece. `people` says which of them are voices."""

    def __init__(self, people: Sequence[bool], rate: int) -> None:
        self._people, self._rate = np.array(people), rate
        self._waiting = np.zeros((len(people), 0), np.float32)
        self._described: list[tuple[np.ndarray, ...]] = []

    def add(self, mono: np.ndarray) -> None:
        """The next piece, (stems, samples)."""
        window = round(_WINDOW_SECONDS * self._rate)
        self._waiting = np.concatenate([self._waiting, mono], axis=1, dtype=np.float32)
        # Half a window is held back, so that the last is never too short for the network.
        while self._waiting.shape[1] > 1.5 * window:
            first, self._waiting = np.split(self._waiting, [window], axis=1)
            self._described.append(self._describe(first))

    def steps(self) -> Steps:
        *values, prints = zip(*self._described, self._describe(self._waiting), strict=True)
        mixture, energy, doubt = (np.concatenate(each, axis=-1) for each in values)
        return Steps(mixture, energy, doubt, np.concatenate(prints, axis=1))

    def _describe(self, stems: np.ndarray) -> tuple[np.ndarray, ...]:
        spectra = _spectra(resample(stems - stems.mean(axis=1, keepdims=True), self._rate, MODEL_RATE))
        whole, own = spectra.sum(axis=0), power(spectra)
        mixture, magnitude = power(whole), np.sqrt(own)
        shares = magnitude / (magnitude.sum(axis=0) + np.float32(1e-30))
        doubt = np.vecdot(shares * (1 - shares), mixture)
        energy = _by_step(own.sum(axis=-1))
        prints = np.zeros((*energy.shape, 96), np.float16)
        for stem in np.flatnonzero(self._people & (energy.sum(axis=1) > _FAINT * energy.sum())):
            prints[stem] = predict_embeddings(own[stem])[0].reshape(energy.shape[1], -1, 96).mean(axis=1)
        return _by_step(mixture.sum(axis=-1)), energy, _by_step(doubt), prints


def _spectra(signals: np.ndarray) -> np.ndarray:
    """The frames of whole steps, the first of which is centred just after the start."""
    steps = round(signals.shape[-1] / (_FRAMES_A_STEP * _TRANSFORM.hop) - 0.25)
    return _TRANSFORM.forward(signals)[..., 2 : 2 + _FRAMES_A_STEP * steps, :BINS]


def _by_step(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(*frames.shape[:-1], -1, _FRAMES_A_STEP).mean(axis=-1)
