"""STOI (Taal, Hendriks, Heusdens & Jensen 2011), a block at a time, so that any length fits in memory.

pystoi, which the tests compare it with, holds a whole signal in memory many times over. It cannot be given
pieces either, since it finds the pauses from the loudest frame of what it is given.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from sepcore.metrics.tracks import Track, common_shape, spans
from sepcore.stft import power

_RATE = 10_000
_FRAME, _HOP, _FFT = 256, 128, 512
_SEGMENT = 30  # frames, 384 ms
_DYNAMIC_RANGE = 10 ** (-40 / 10)  # a frame with less of the loudest one's energy is left out
_CLIP = 1 + 10 ** (15 / 20)  # no band of a frame counts as worse than −15 dB
_BLOCK_FRAMES = 256
_MIN_SECONDS = 0.5
_TINY = 1e-30

_WINDOW = np.hanning(_FRAME + 2)[1:-1]
# Fifteen third-octave bands, the first around 150 Hz.
_BAND_EDGES = np.round(150 * 2 ** ((np.arange(16) - 0.5) / 3) * _FFT / _RATE).astype(int)


def predict_stoi(reference: Track, estimate: Track, rate: int) -> float | str:
    """Return the STOI of two equally long tracks, or why there is none. Channels count by their power."""
    too_short = "STOI needs at least half a second of sound in the reference."
    channels, samples = common_shape([reference, estimate])
    if samples < _MIN_SECONDS * rate:
        return too_short
    both = [replace(each, rate=rate).centred() for each in (reference, estimate)]
    values, weights = [], []
    for channel in range(channels):
        clean, degraded = (track.channel(channel).at_rate(_RATE) for track in both)
        energies = np.concatenate([np.vecdot(frames, frames) for frames in _frames(clean)])
        sounding = energies > _DYNAMIC_RANGE * energies.max()
        if sounding.sum() > _SEGMENT:
            values.append(_mean_correlation(_envelopes(clean, degraded, sounding)))
            weights.append(energies.sum())
    return float(np.average(values, weights=weights)) if values else too_short


def _frames(track: Track) -> Iterator[np.ndarray]:
    """Yield blocks of windowed frames, (frames, _FRAME)."""
    count = len(range(0, track.shape[1] - _FRAME, _HOP))
    for first, last in spans(0, count, _BLOCK_FRAMES):
        audio = track.read(first * _HOP, (last - 1) * _HOP + _FRAME)[0]
        yield sliding_window_view(audio, _FRAME)[::_HOP] * _WINDOW


def _envelopes(clean: Track, degraded: Track, sounding: np.ndarray) -> Iterator[np.ndarray]:
    """Yield blocks of band magnitudes, (2, frames, bands), of both signals with the pauses cut out."""
    kept = np.zeros((2, 1, _FRAME))
    for number, pair in enumerate(zip(_frames(clean), _frames(degraded), strict=True)):
        chosen = sounding[number * _BLOCK_FRAMES : (number + 1) * _BLOCK_FRAMES]
        kept = np.concatenate([kept[:, -2:], np.stack(pair)[:, chosen]], axis=1)
        # Once the frames that are kept have been overlapped and added, each holds half of both neighbours.
        joined = kept[:, 1:-1] + np.concatenate([kept[:, :-2, _HOP:], kept[:, 2:, :_HOP]], axis=-1)
        powers = power(scipy.fft.rfft(joined * _WINDOW, _FFT))
        yield np.sqrt(np.add.reduceat(powers, _BAND_EDGES, axis=-1)[..., :-1])


def _mean_correlation(envelopes: Iterator[np.ndarray]) -> float:
    def norm(segments: np.ndarray) -> np.ndarray:
        return np.sqrt(np.vecdot(segments, segments))[..., None] + _TINY

    summed, count = 0.0, 0
    recent = np.zeros((2, 0, len(_BAND_EDGES) - 1))
    for block in envelopes:
        recent = np.concatenate([recent[:, 1 - _SEGMENT :], block], axis=1)
        if recent.shape[1] >= _SEGMENT:
            clean, degraded = sliding_window_view(recent, _SEGMENT, axis=1)
            degraded = np.minimum(degraded * (norm(clean) / norm(degraded)), clean * _CLIP)
            clean, degraded = (each - each.mean(axis=-1, keepdims=True) for each in (clean, degraded))
            correlations = np.vecdot(clean / norm(clean), degraded / norm(degraded))
            summed, count = summed + correlations.sum(), count + correlations.size
    return summed / count
