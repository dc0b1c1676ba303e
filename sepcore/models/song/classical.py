"""Two song models that need no training: harmonic-percussive separation (HPSS) and REPET-SIM.

Both read the band up to 8 kHz in 64 ms frames, 16 ms apart, so their sizes mean the same at every rate.
"""

import numpy as np

import sepcore._numerics.compiled  # noqa: F401  (finds numba a cache folder before librosa needs one)
from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.settings import Settings
from sepcore.stft import MODEL_FFT, MODEL_RATE, Transform, model_transform

_HARMONIC_FRAMES = 45  # the length of the median filter along time
_PERCUSSIVE_BINS = 31  # and along frequency
_PERCUSSIVE_WEIGHT = 0.6
_BASS_BAND = 10  # bins, up to 150 Hz
_KICK_BINS = 5  # a kick drum is so narrow that the wider median would take it for a note

_REPEATS = 25  # similar frames whose median is the backing
_MIN_DISTANCE = 30  # frames to the nearest repeat: nearer ones would hold the same sung note
_REPEAT_SPACING = 12  # frames between repeats, which would otherwise all come from one moment
_BACKING_WEIGHT = 2.0
_VOICE_CUTOFF_HZ = 150


def percussive_mask(magnitude: np.ndarray) -> np.ndarray:
    """Compute the percussive mask of magnitudes (frames, bins), by median filtering (FitzGerald 2010).

    Held notes survive a median along time, and hits survive one along frequency.
    """
    mask = _hpss_mask(magnitude, _PERCUSSIVE_BINS)
    mask[:, :_BASS_BAND] = _hpss_mask(magnitude[:, : 2 * _BASS_BAND], _KICK_BINS)[:, :_BASS_BAND]
    return mask


def _hpss_mask(magnitude: np.ndarray, bins: int) -> np.ndarray:
    import librosa

    # The median filter's own mirroring goes wrong where a signal is much shorter than the filter.
    margin = max(0, _HARMONIC_FRAMES - len(magnitude))
    padded = np.pad(magnitude, ((0, margin), (0, 0)), mode="symmetric")
    masks = librosa.decompose.hpss(padded.T, kernel_size=(_HARMONIC_FRAMES, bins), mask=True)
    harmonic, percussive = (mask.T[: len(magnitude)] for mask in masks)
    percussive = percussive * np.float32(_PERCUSSIVE_WEIGHT**2)
    return percussive / (harmonic + percussive)


def voice_mask(magnitude: np.ndarray) -> np.ndarray:
    """Compute the mask of what does not repeat in magnitudes (frames, bins) (Rafii & Pardo 2012).

    The backing in a frame is the median of the frames most like it.
    """
    import librosa

    repeating = librosa.decompose.nn_filter(
        magnitude, rec=_recurrence_matrix(magnitude), aggregate=_median, axis=0
    )
    hertz = np.arange(magnitude.shape[1], dtype=np.float32) * (MODEL_RATE / MODEL_FFT)
    high_pass = hertz**4 / np.hypot(hertz**4, np.float32(_VOICE_CUTOFF_HZ**4))  # fourth-order Butterworth
    voice = np.maximum(magnitude - repeating, 0) * high_pass
    return librosa.util.softmask(voice, _BACKING_WEIGHT * (magnitude - voice), power=2)


def _recurrence_matrix(magnitude: np.ndarray) -> np.ndarray:
    """Compute the recurrence matrix, (frames, frames), in which each column marks its frame's repeats."""
    features = np.sqrt(magnitude)  # so that the loudest partials do not decide alone
    features /= np.linalg.norm(features, axis=1, keepdims=True) + np.float32(1e-30)
    similarity = features @ features.T
    frames = np.arange(len(magnitude))

    def exclude(centres: np.ndarray, radius: int) -> None:
        near = (centres[:, None] + np.arange(1 - radius, radius)).clip(0, len(frames) - 1)
        np.put_along_axis(similarity, near, 0, axis=1)

    exclude(frames, _MIN_DISTANCE)
    chosen = np.zeros(similarity.shape, bool)
    for _ in range(_REPEATS):
        best = similarity.argmax(axis=1)
        chosen[best, frames] |= similarity[frames, best] > 0
        exclude(best, _REPEAT_SPACING)
    return chosen


def _median(frames: np.ndarray, axis: int) -> np.ndarray:
    """Take the upper median. On so few values, NumPy's sort is several times quicker than its `median`."""
    return np.sort(frames, axis).take(frames.shape[axis] // 2, axis)


def _estimate_from_mask(block: ModelInput, mask: np.ndarray) -> Estimate:
    """Make the powers of two sources, such that the first one's continuous mask is `mask`."""
    return Estimate(block.widen(np.stack([mask, 1 - mask]) * block.band**2))


def _transform(rate: int, _: Settings) -> Transform:
    return model_transform(rate, window="hann")


HPSS = Model(
    name="hpss",
    title="Harmonic and percussive",
    summary="Splits any song into held notes and hits, with no training.",
    needs="nothing",
    stem_names=("harmonic", "percussive"),
    estimate=lambda block: _estimate_from_mask(block, 1 - percussive_mask(block.band)),
    transform=_transform,
)

REPET = Model(
    name="repet",
    title="Voice and backing",
    summary="Takes what repeats in a song as the backing and the rest as the voice, with no training.",
    needs="nothing",
    stem_names=("voice", "backing"),
    estimate=lambda block: _estimate_from_mask(block, voice_mask(block.band)),
    transform=_transform,
)
