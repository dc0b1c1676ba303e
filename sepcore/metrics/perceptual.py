"""The PEASS scores, from an optional package. Each is a number, or the reason why there is none."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.metrics.tracks import Track, common_shape

PEASS_MEASURES = ("ops", "tps", "ips", "aps")

# The package holds the whole signal in memory many times over.
_PEASS_MAX_SECONDS = 30
_MIN_SECONDS = 0.5


def require_peass() -> None:
    if find_spec("peass") is None:
        raise SepcoreError(
            "OPS, TPS, IPS and APS need an optional package under the GPL: pip install python-peass"
        )


def ratings(reference: Track, others: Sequence[Track], estimate: Track, rate: int) -> dict[str, float | str]:
    """Return an estimate's PEASS scores, given its reference and the other true signals, equally long."""
    from peass import predict_perceptual_evaluation_scores

    if not _MIN_SECONDS <= reference.shape[1] / rate <= _PEASS_MAX_SECONDS:
        reason = f"PEASS is computed for {_MIN_SECONDS:g} to {_PEASS_MAX_SECONDS} s of sound."
        return dict.fromkeys(PEASS_MEASURES, reason)
    tracks = (reference, *others, estimate)
    *sources, stem = (np.broadcast_to(track[:, :], common_shape(tracks)).T.copy() for track in tracks)
    sources = [source for source in sources if source.any()]
    scores = predict_perceptual_evaluation_scores(sources, stem, sampling_frequency_hz=float(rate))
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
