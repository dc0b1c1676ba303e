"""Feature extraction: one pass over a whole recording, which keeps a few numbers for every step of 64 ms."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.fft

from sepcore.audio import resample
from sepcore.audio.signals import Signal
from sepcore.diarisation.channels import mono, spatial_cues
from sepcore.diarisation.segmentation import Segmentation, confirmed, corrected
from sepcore.networks.segmentation import predict_activity, weights
from sepcore.networks.speech import BINS, FRAMES_A_STEP, denoise, predict_embeddings, predict_two_strangers
from sepcore.stft import MODEL_FFT, MODEL_RATE, Transform, model_transform, power

CEPSTRA = 19

_WINDOW, _HOP = 156, 112  # steps; the segmentation network was trained on 10 s
_BATCH = 4  # windows
_BANDS = 36


@dataclass(frozen=True, eq=False)
class Features:
    """What diarisation knows of each step of a recording.

    Attributes:
        seconds: The length of the recording.
        step_seconds: The length of a step.
        times: The middle of each step, in seconds.
        embeddings: (steps, 128), speaker embeddings. The direction of their sum over a span identifies a
            voice.
        cepstra: (steps, CEPSTRA), the spectral envelope, which also reflects a speaker's seat and microphone.
        levels: (steps, channels), the power in each channel.
        directions: (steps, values), where the sound comes from. Mono has no values.
    """

    seconds: float
    step_seconds: float
    times: np.ndarray
    embeddings: np.ndarray
    cepstra: np.ndarray
    levels: np.ndarray
    directions: np.ndarray
    segmentation: Segmentation

    @property
    def is_speech(self) -> np.ndarray:
        return self.segmentation.speech > 0.5


def extract_features(
    recording: Signal, rate: int, *, denoised: bool, progress: Callable[[float], None] | None = None
) -> Features:
    """Run the networks along a recording (channels, samples). If `denoised`, ours hear only its speech."""
    transform, segmenter = model_transform(rate, window="hann"), weights()
    steps = -(-transform.frames(recording.shape[1]) // FRAMES_A_STEP)
    times = transform.frame_times(steps * FRAMES_A_STEP, rate).reshape(steps, -1).mean(axis=1)
    length, step_samples = min(_WINDOW, steps), FRAMES_A_STEP * transform.hop
    starts = np.unique(np.linspace(0, steps - length, -(-steps // _HOP)).round().astype(int))
    edges = [0, *(starts[:-1] + starts[1:] + length) // 2, steps]  # each window gives the steps in its middle
    kept, bundled, clips = [], [], []
    activities: list[np.ndarray] = []
    for start, (first, stop) in zip(starts, pairwise(edges), strict=True):
        audio = recording[:, start * step_samples : (start + length) * step_samples]
        spectrum = _spectrum(audio, transform, length * FRAMES_A_STEP)
        window = network_input(spectrum, rate, denoised)
        embeddings, speech = predict_embeddings(window)
        _, overlap = predict_two_strangers(window)
        bundled.append(np.stack([speech, _by_step(overlap, length)], axis=1))
        if segmenter:
            clips.append(resample(mono(audio)[None], rate, MODEL_RATE)[0] if audio.size else audio[0])
            if len(clips) == _BATCH or stop == steps:
                activities += list(predict_activity(segmenter, clips, times[:length]))
                clips = []
        cues = spatial_cues(spectrum.reshape(len(spectrum), length, FRAMES_A_STEP, -1))
        own = slice(first - start, stop - start)
        kept.append([each[own] for each in (embeddings, _mel_bands(_by_step(window, length)), *cues)])
        if progress:
            progress(float(stop / steps))
    embeddings, bands, levels, directions = map(np.concatenate, zip(*kept, strict=True))
    level, window_steps = bands.sum(axis=1), np.add.outer(starts, np.arange(length))
    if segmenter:
        segmentation = Segmentation.join(window_steps, confirmed(np.stack(activities), np.stack(bundled)))
    else:
        segmentation = corrected(Segmentation.join(window_steps, np.stack(bundled)), level)
    log_bands = np.log(bands + np.float32(1e-6 * np.quantile(level, 0.95) + 1e-30))
    return Features(
        seconds=recording.shape[1] / rate,
        step_seconds=step_samples / rate,
        times=times,
        embeddings=embeddings,
        cepstra=scipy.fft.dct(log_bands, norm="ortho")[:, 1 : CEPSTRA + 1],
        levels=levels,
        directions=directions,
        segmentation=segmentation,
    )


def read_spectrum(recording: Signal, rate: int, start: int, stop: int) -> np.ndarray:
    """Return the STFT of about these frames, (channels, frames, bins), as far as the recording goes."""
    transform = model_transform(rate, window="hann")
    audio = recording[:, start * transform.hop : stop * transform.hop]
    return _spectrum(audio, transform, min(stop - start, transform.frames(audio.shape[1])))


def read_power(recording: Signal, rate: int, start: int, stop: int, *, denoised: bool = False) -> np.ndarray:
    """Return the `network_input` for about these frames."""
    return network_input(read_spectrum(recording, rate, start, stop), rate, denoised)


def network_input(spectrum: np.ndarray, rate: int, denoised: bool) -> np.ndarray:
    """Return the mean power of the channels, (frames, bins ≤ BINS), scaled as at 16 kHz."""
    scale = np.float32((MODEL_FFT / model_transform(rate).n_fft) ** 2)
    mixture = power(spectrum[..., :BINS]).mean(axis=0) * scale
    return denoise(mixture) if denoised else mixture


def _spectrum(audio: np.ndarray, transform: Transform, frames: int) -> np.ndarray:
    padded = np.zeros((len(audio), frames * transform.hop), np.float32)
    if audio.size:
        padded[:, : audio.shape[1]] = audio - audio.mean(axis=1, keepdims=True)
    return transform.forward(padded)[:, :frames]


def _by_step(values: np.ndarray, steps: int) -> np.ndarray:
    return values.reshape(steps, -1, *values.shape[1:]).mean(axis=1)


def _mel_bands(powers: np.ndarray) -> np.ndarray:
    edges = (45 * (np.geomspace(1.1, 1 + BINS / 45, _BANDS + 1) - 1)).astype(int)
    return np.add.reduceat(np.pad(powers, ((0, 0), (0, BINS - powers.shape[1]))), edges[:-1], axis=1)
