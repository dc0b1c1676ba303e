"""Finding and undoing the delay that a codec leaves in a stem."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from sepcore.metrics.ratios import gram_matrix, pseudo_inverse
from sepcore.metrics.tracks import Track, common_shape, spans

_MAX_LAG_SECONDS = 0.3  # MP3's longest usual delay, 2,257 samples, at 8 kHz
_MAX_LAG_SAMPLES = 8192  # where the rate is unknown
_MIN_SAMPLES = 256  # samples; in fewer, some shift fits by chance
_MAX_ARTEFACTS_LEFT = 0.8  # a shift must leave at most this share of the artefacts, which is 1 dB less
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class LinedUp:
    """A lined-up stem is in time with the references, and at their rate.

    Attributes:
        delay: By how many of its own samples it was late.
        start: The first sample that it holds, if it was early.
        stop: Where it ends, if it was late and then cut to the references' length.
    """

    track: Track
    delay: int = 0
    start: int = 0
    stop: int | None = None


def line_up(
    references: Sequence[Track], stems: Sequence[Track], rate: int | None, *, search: bool = True
) -> list[LinedUp]:
    """Move each stem to where the references, which are at `rate`, explain most of it.

    All references count together, so this needs no pairing, and cannot make a stem of the wrong source fit.
    """
    resampled = [stem.at_rate(rate) for stem in stems]
    samples = common_shape(references)[1]
    if not search or samples < _MIN_SAMPLES:
        return [LinedUp(track) for track in resampled]
    max_lag = min(round(_MAX_LAG_SECONDS * rate) if rate else _MAX_LAG_SAMPLES, samples // 4)
    lined_up = []
    for stem, lag in zip(stems, _best_lags(references, resampled, max_lag), strict=True):
        # A codec delays by whole samples at its own rate, which may be a fraction of one at ours.
        scale = stem.rate / rate if stem.rate and rate else 1
        delay = round(lag * scale)
        track, moved = stem.part(delay).at_rate(rate), round(delay / scale)
        lost = min(moved, samples - track.shape[1])
        lined_up.append(LinedUp(track, delay, max(0, -moved), samples - lost if lost > 0 else None))
    return lined_up


def _best_lags(references: Sequence[Track], stems: Sequence[Track], max_lag: int) -> list[float]:
    count = len(references)
    gram = gram_matrix([*references, *stems])
    inverse = pseudo_inverse(gram[:, :count, :count])
    explained = np.zeros((len(stems), 2 * max_lag + 1))
    centred = [track.centred() for track in (*references, *stems)]
    for channel, weights in enumerate(inverse):
        tracks = [track.channel(channel) for track in centred]
        overlaps = cross_correlations(tracks[:count], tracks[count:], max_lag)
        explained += (overlaps * (weights @ overlaps)).sum(axis=1)
    lags = []
    for energy, fit in zip(gram.diagonal(axis1=1, axis2=2).sum(axis=0)[count:], explained, strict=True):
        best = int(fit.argmax())
        before, after = energy - fit[max_lag], energy - fit[best]
        worthwhile = before > _ROUNDING * energy > 0 and after < _MAX_ARTEFACTS_LEFT * before
        lags.append(best - max_lag + _peak_offset(fit, best) if worthwhile else 0.0)
    return lags


def cross_correlations(references: Sequence[Track], stems: Sequence[Track], max_lag: int) -> np.ndarray:
    """Return Σ reference[n] · stem[n + lag] of mono tracks, as (stems, references, lags within ±max_lag)."""
    samples = common_shape(references)[1]
    size = scipy.fft.next_fast_len(min(samples, 8 * max_lag) + 2 * max_lag, real=True)
    spectra = np.zeros((len(stems), len(references), size // 2 + 1), complex)
    for start, stop in spans(0, samples, size - 2 * max_lag):
        known = scipy.fft.rfft(np.concatenate([track.read(start, stop) for track in references]), size).conj()
        for row, stem in zip(spectra, stems, strict=True):
            row += known * scipy.fft.rfft(stem.read(start - max_lag, stop + max_lag), size)
    return np.stack([scipy.fft.irfft(row, size)[:, : 2 * max_lag + 1] for row in spectra])


def _peak_offset(values: np.ndarray, peak: int) -> float:
    """Return the fractional offset of a peak, by parabolic interpolation."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    left, top, right = values[peak - 1 : peak + 2]
    return float((right - left) / (2 * (2 * top - left - right)))
