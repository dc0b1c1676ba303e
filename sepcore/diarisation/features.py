"""Feature extraction: one pass over a whole recording, which keeps a few numbers for every step of 64 ms."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.fft

from sepcore.audio.signals import Signal
from sepcore.diarisation import tuning
from sepcore.networks.speech import BINS, denoise, predict_embeddings, predict_overlap
from sepcore.stft import MODEL_FFT, model_transform, power

FRAMES_A_STEP = 4
CEPSTRA = 19

_WINDOW, _MARGIN = 448, 32  # frames that are kept, and that are read on each side of them
_BANDS = 36


@dataclass(frozen=True, eq=False)
class Features:
    """What diarisation knows of each step of a recording.

    Attributes:
        seconds: The length of the recording.
        step_seconds: The length of a step.
        times: The middle of each step, in seconds.
        embeddings: (steps, 96), speaker embeddings. The direction of their sum over a span identifies a
            voice.
        cepstra: (steps, CEPSTRA), the spectral envelope, which also reflects a speaker's seat and microphone.
        speech: The probability that anyone speaks.
        raw_overlap: The network's probability that two speak.
        overlap: That probability for people who mostly take turns, without what a room's echoes add.
    """

    seconds: float
    step_seconds: float
    times: np.ndarray
    embeddings: np.ndarray
    cepstra: np.ndarray
    speech: np.ndarray
    raw_overlap: np.ndarray
    overlap: np.ndarray

    @property
    def is_speech(self) -> np.ndarray:
        return self.speech > 0.5


def extract_features(
    recording: Signal, rate: int, *, denoised: bool, progress: Callable[[float], None] | None = None
) -> Features:
    """Run the networks along a recording (channels, samples). If `denoised`, they hear only its speech."""
    transform = model_transform(rate, window="hann")
    frames = transform.frames(recording.shape[1])
    windows = []
    for first in range(0, frames, _WINDOW):
        # The last window reaches further back, so that it has as much context as the others.
        start = max(0, min(first, frames - _WINDOW) - _MARGIN) // FRAMES_A_STEP * FRAMES_A_STEP
        window = read_power(recording, rate, start, first + _WINDOW + _MARGIN, denoised=denoised)
        kept = slice((first - start) // FRAMES_A_STEP, (first - start + _WINDOW) // FRAMES_A_STEP)
        windows.append([each[kept] for each in _by_step(window)])
        if progress:
            progress(min(1, (first + _WINDOW) / frames))
    embeddings, speech, overlap, bands = map(np.concatenate, zip(*windows, strict=True))

    # The networks normalise each window's level, so a long silence could pass for a whisper.
    level = bands.sum(axis=1)
    loud = np.quantile(level[speech > 0.5], 0.9) if (speech > 0.5).any() else 0
    speech *= level > tuning.FAINTEST_SPEECH * loud
    # A melody can pass for speech now and then, but never surely.
    speech *= (speech > tuning.SURE_SPEECH).sum() >= tuning.SURE_SPEECH_SHARE * (speech > 0.5).sum()
    log_bands = np.log(bands + np.float32(1e-6 * loud + 1e-30))
    return Features(
        seconds=recording.shape[1] / rate,
        step_seconds=FRAMES_A_STEP * transform.hop / rate,
        times=transform.frame_times(len(level) * FRAMES_A_STEP, rate).reshape(-1, FRAMES_A_STEP).mean(axis=1),
        embeddings=embeddings,
        cepstra=scipy.fft.dct(log_bands, norm="ortho")[:, 1 : CEPSTRA + 1],
        speech=speech,
        raw_overlap=overlap,
        overlap=_calibrated(overlap, speech > 0.5),
    )


def read_power(recording: Signal, rate: int, start: int, stop: int, *, denoised: bool = False) -> np.ndarray:
    """Return the networks' input for about these frames: (frames, bins ≤ BINS), scaled as at 16 kHz."""
    transform = model_transform(rate, window="hann")
    audio = recording[:, start * transform.hop : stop * transform.hop]
    spectrum = transform.forward(audio - audio.mean(axis=1, keepdims=True))[:, : stop - start, :BINS]
    mixture = power(spectrum).mean(axis=0) * np.float32((MODEL_FFT / transform.n_fft) ** 2)
    return denoise(mixture) if denoised else mixture


def _by_step(window: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each step's embedding, probabilities of speech and of overlap, and power in mel bands."""
    window = np.pad(window, ((0, -len(window) % FRAMES_A_STEP), (0, BINS - window.shape[1])))
    edges = (45 * (np.geomspace(1.1, 1 + BINS / 45, _BANDS + 1) - 1)).astype(int)  # evenly spaced in mels
    outputs = (
        *predict_embeddings(window),
        predict_overlap(window),
        np.add.reduceat(window, edges[:-1], axis=1),
    )
    return tuple(
        each.reshape(len(window) // FRAMES_A_STEP, -1, *each.shape[1:]).mean(axis=1) for each in outputs
    )


def _calibrated(overlap: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
    """Scale the odds of overlap so that their median during speech is at most that of a dry room."""
    if not is_speech.any():
        return overlap
    dry = tuning.DRY_ROOM_OVERLAP
    median = max(dry, float(np.quantile(overlap[is_speech], 0.5)))
    scaled = overlap * (1 - median) / median * dry / (1 - dry) / tuning.OVERLAP_BIAS
    return scaled / (scaled + 1 - overlap + np.float32(1e-9))
