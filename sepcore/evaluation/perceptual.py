"""Scores that model a listener, from other packages. Each is a number, or the reason why there is none."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from sepcore.audio import resample
from sepcore.audio.signals import Signal
from sepcore.errors import SepcoreError

PEASS_MEASURES = ("ops", "tps", "ips", "aps")

# Both packages hold the whole signal in memory many times over.
_STOI_MAX_SECONDS = 300
_PEASS_MAX_SECONDS = 30
_MIN_SECONDS = 0.5


def intelligibility(reference: Signal, estimate: Signal, rate: int) -> float | str:
    """STOI (Taal et al. 2011) of two signals of one shape, with channels weighted by their power."""
    from pystoi.stoi import DYN_RANGE, FS, N_FRAME, N, stoi
    from pystoi.utils import remove_silent_frames

    too_short = "STOI needs at least half a second of sound in the reference."
    channels, samples = reference.shape
    if samples > _STOI_MAX_SECONDS * rate:
        return f"STOI is computed for at most {_STOI_MAX_SECONDS // 60} minutes."
    if samples < _MIN_SECONDS * rate:
        return too_short
    values, weights = [], []
    for channel in range(channels):
        parts = (signal[channel : channel + 1, :][0] for signal in (reference, estimate))
        clean, heard = (resample(part - part.mean(), rate, FS).astype(np.float64) for part in parts)
        # With fewer than N frames of sound, pystoi would return a made-up score.
        sounding, _ = remove_silent_frames(clean, heard, DYN_RANGE, N_FRAME, N_FRAME // 2)
        if clean.any() and len(sounding) > (N + 1) * N_FRAME // 2:
            values.append(stoi(clean, heard, FS))
            weights.append(clean.var())
    return float(np.average(values, weights=weights)) if values else too_short


def require_peass() -> None:
    if find_spec("peass") is None:
        raise SepcoreError(
            "OPS, TPS, IPS and APS need an optional package under the GPL: pip install python-peass"
        )


def ratings(
    reference: Signal, others: Sequence[Signal], estimate: Signal, rate: int
) -> dict[str, float | str]:
    """The PEASS scores of an estimate, given its reference and the other true signals, all of one shape."""
    from peass import predict_perceptual_evaluation_scores

    if not _MIN_SECONDS <= reference.shape[1] / rate <= _PEASS_MAX_SECONDS:
        reason = f"PEASS is computed for {_MIN_SECONDS:g} to {_PEASS_MAX_SECONDS} s of sound."
        return dict.fromkeys(PEASS_MEASURES, reason)
    *sources, heard = (signal[:, :].T.astype(np.float64) for signal in (reference, *others, estimate))
    sources = [source for source in sources if source.any()]
    scores = predict_perceptual_evaluation_scores(sources, heard, sampling_frequency_hz=float(rate))
    values = (
        scores.overall_perceptual_score,
        scores.target_perceptual_score,
        scores.interference_perceptual_score,
        scores.artifact_perceptual_score,
    )
    return {
        name: float(value) if np.isfinite(value) else "PEASS gives no score for this signal."
        for name, value in zip(PEASS_MEASURES, values, strict=True)
    }
