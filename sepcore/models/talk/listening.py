"""One pass over a whole recording, which keeps a few numbers for every 64 ms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft

from sepcore.audio.signals import Signal
from sepcore.models.neural.network import BINS, predict_masks, predict_overlap, predict_voiceprints
from sepcore.stft import MODEL_FFT, model_transform, power

FRAMES_A_STEP = 4
CEPSTRA = 19

_WINDOW, _MARGIN = 448, 32  # frames that count, and that are read on each side of them
_BANDS = 36
_USUAL_OVERLAP = 0.15  # the median chance in a dry room
_OVERLAP_CAUTION = 1.5  # on the odds; the network was trained on more overlap than is usual
_SURE, _SURE_SHARE = 0.95, 0.2
_FAINT = 1e-4  # of the power of loud speech


@dataclass(frozen=True, eq=False)
class Heard:
    """What each step of a recording sounds like.

    Attributes:
        step: The length of a step, in seconds.
        times: The middle of each step.
        prints: (steps, 96). The direction of their sum over a span says whose voice it is.
        cepstra: (steps, CEPSTRA), the spectrum's outline, which also holds a person's seat and microphone.
        speech, overlap: The chance that anyone speaks, and that two do.
    """

    step: float
    times: np.ndarray
    prints: np.ndarray
    cepstra: np.ndarray
    speech: np.ndarray
    overlap: np.ndarray

    @cached_property
    def unusual_overlap(self) -> np.ndarray:
        """`overlap` for people who mostly take turns, without what a room's echoes add throughout."""
        if not (self.speech > 0.5).any():
            return self.overlap
        usual = max(_USUAL_OVERLAP, float(np.quantile(self.overlap[self.speech > 0.5], 0.5)))
        odds = self.overlap * (1 - usual) / usual * _USUAL_OVERLAP / (1 - _USUAL_OVERLAP) / _OVERLAP_CAUTION
        return odds / (odds + 1 - self.overlap + np.float32(1e-9))


def listen(
    mixture: Signal, rate: int, *, background: bool, progress: Callable[[float], None] | None = None
) -> Heard:
    """With `background`, noise or music is taken out first."""
    transform = model_transform(rate, window="hann")
    frames = transform.frames(mixture.shape[1])
    pieces = []
    for first in range(0, frames, _WINDOW):
        # The last window reaches further back, so that it has as much context as the others.
        start = max(0, min(first, frames - _WINDOW) - _MARGIN) // FRAMES_A_STEP * FRAMES_A_STEP
        band = band_power(mixture, rate, start, first + _WINDOW + _MARGIN)
        if background:
            band *= predict_masks(band, ("speech", "background"))[0] ** 2
        counted = slice((first - start) // FRAMES_A_STEP, (first - start + _WINDOW) // FRAMES_A_STEP)
        pieces.append([each[counted] for each in _describe(band)])
        if progress:
            progress(min(1, (first + _WINDOW) / frames))
    prints, speech, overlap, bands = map(np.concatenate, zip(*pieces, strict=True))

    # Each window is heard at its own level, so a long silence could pass for a whisper.
    level = bands.sum(axis=1)
    loud = np.quantile(level[speech > 0.5], 0.9) if (speech > 0.5).any() else 0
    speech *= level > _FAINT * loud
    # A melody can pass for speech now and then, but never surely.
    speech *= (speech > _SURE).sum() >= _SURE_SHARE * (speech > 0.5).sum()
    outline = np.log(bands + np.float32(1e-6 * loud + 1e-30))
    times = transform.frame_times(len(level) * FRAMES_A_STEP, rate).reshape(-1, FRAMES_A_STEP).mean(axis=1)
    cepstra = scipy.fft.dct(outline, norm="ortho")[:, 1 : CEPSTRA + 1]
    return Heard(FRAMES_A_STEP * transform.hop / rate, times, prints, cepstra, speech, overlap)


def band_power(mixture: Signal, rate: int, start: int, stop: int) -> np.ndarray:
    """The networks' input for about these frames of a recording: (frames, bins ≤ BINS), as at 16 kHz."""
    transform = model_transform(rate, window="hann")
    audio = mixture[:, start * transform.hop : stop * transform.hop]
    spectrum = transform.forward(audio - audio.mean(axis=1, keepdims=True))[:, : stop - start, :BINS]
    return power(spectrum).mean(axis=0) * np.float32((MODEL_FFT / transform.n_fft) ** 2)


def _describe(band: np.ndarray) -> tuple[np.ndarray, ...]:
    band = np.pad(band, ((0, -len(band) % FRAMES_A_STEP), (0, BINS - band.shape[1])))
    steps = len(band) // FRAMES_A_STEP
    edges = (45 * (np.geomspace(1.1, 1 + BINS / 45, _BANDS + 1) - 1)).astype(int)  # evenly spaced in mels
    found = (*predict_voiceprints(band), predict_overlap(band), np.add.reduceat(band, edges[:-1], axis=1))
    return tuple(each.reshape(steps, -1, *each.shape[1:]).mean(axis=1) for each in found)
