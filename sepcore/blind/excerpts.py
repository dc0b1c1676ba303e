"""What an estimate is made from: at most 24 s, in mono at 16 kHz, and the steps of a whole conversation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.audio import resample
from sepcore.blind.kinds import Subject
from sepcore.blind.steps import StepListener, Steps
from sepcore.errors import SepcoreError
from sepcore.metrics.tracks import Track, spans
from sepcore.stft import MODEL_RATE

_EXCERPTS = 8
_EXCERPT_SECONDS = 3


@dataclass(frozen=True, eq=False)
class Excerpts:
    """Spans of samples at `rate`, and the weights that mix the channels down."""

    spans: list[tuple[int, int]]
    weights: np.ndarray
    rate: int

    def of(self, track: Track) -> np.ndarray:
        """float32 (samples,), the spans one after another."""
        parts = [(self.weights[:, None] * _read(track, span)).sum(axis=0) for span in self.spans]
        return _joined(parts, self.rate)

    def steps_of(self, stems: Sequence[Track], people: Sequence[bool]) -> Steps:
        """Of the whole recording: one wrong turn outside the spans could outweigh all the errors in them."""
        listener = StepListener(people, self.rate)
        for span in spans(0, max(stem.shape[1] for stem in stems), _EXCERPT_SECONDS * self.rate):
            listener.add(
                np.stack([(self.weights[:, None] * _read(stem, span)).sum(axis=0) for stem in stems])
            )
        return listener.steps()


class Listener:
    """Keeps what is needed of stems as they are made, so that their files need not be read again."""

    def __init__(self, excerpts: Excerpts, stems: int, subject: Subject | None = None) -> None:
        self._excerpts, self._done = excerpts, 0
        self._parts = [np.zeros((stems, stop - start), np.float32) for start, stop in excerpts.spans]
        self._steps = (
            StepListener(subject.people, excerpts.rate) if subject and subject.may_take_turns else None
        )

    def add(self, block: np.ndarray) -> None:
        """The next piece of the stems, (stems, channels, samples)."""
        for part, (start, stop) in zip(self._parts, self._excerpts.spans, strict=True):
            first, last = max(start, self._done), min(stop, self._done + block.shape[-1])
            if first < last:
                piece = block[..., first - self._done : last - self._done]
                part[:, first - start : last - start] = self._excerpts.weights @ piece
        self._done += block.shape[-1]
        if self._steps:
            self._steps.add(self._excerpts.weights @ block)

    def heard(self) -> np.ndarray:
        """(stems, samples), each as `Excerpts.of` gives it."""
        return _joined(self._parts, self._excerpts.rate)

    def steps(self) -> Steps:
        """As `Excerpts.steps_of` gives them, if the subject may take turns."""
        assert self._steps
        return self._steps.steps()


def choose_excerpts(mixture: Track, rate: int) -> Excerpts:
    """All of a short mixture. Of a long one, spans spread evenly over its sound, which skips its silences."""
    every = list(spans(0, mixture.shape[1], _EXCERPT_SECONDS * rate))
    covariances = np.array([_covariance(_read(mixture, span)) for span in every])
    # The strongest direction, since a plain mean would cancel channels of opposite polarity.
    weights = np.linalg.eigh(covariances.sum(axis=0))[1][:, -1]
    if len(every) <= _EXCERPTS:
        return Excerpts([(0, mixture.shape[1])], weights, rate)
    sound = np.sqrt(covariances.trace(axis1=1, axis2=2)).cumsum()
    places = np.searchsorted(sound, (np.arange(_EXCERPTS) + 0.5) / _EXCERPTS * sound[-1])
    return Excerpts([every[place] for place in np.unique(places)], weights, rate)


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
