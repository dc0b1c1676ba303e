"""SDR is estimated where there are no true sources. The page asks for it after it has the sound."""

from dataclasses import asdict
from typing import Any

from sepcore.blind.estimator import EstimatedSdr, SdrEstimator, can_tell_apart, is_default
from sepcore.ui.lab.run import Run


def estimate_stems(run: Run) -> list[EstimatedSdr]:
    mixture = run.mixture
    key = "estimator", run.analysis_key  # what it learns of the mixture serves every filter

    def estimate() -> list[EstimatedSdr]:
        estimator = run.cached(key, lambda: SdrEstimator.of_job(mixture.audio, run.job))
        found = estimator.estimate(run.rendering.stems, default=is_default(run.job) and not run.strokes)
        run.update_size(key)
        return found

    return run.cached(("estimated", run.key), estimate)


def report(run: Run, pinned: Run | None) -> dict[str, Any]:
    """Return each stem's estimate, with that of a pinned result and which is clearly better, if either."""
    rows: list[dict[str, Any]] = [asdict(each) for each in estimate_stems(run)]
    if pinned and (permutation := pinned.permutation_to(run)):
        for row, now, stem in zip(rows, estimate_stems(run), permutation, strict=True):
            before = estimate_stems(pinned)[stem]
            row |= {"pinned": asdict(before), "better": _better(before, now)}
    return {"stems": rows}


def _better(pinned: EstimatedSdr, current: EstimatedSdr) -> str | None:
    if pinned.sdr is None or current.sdr is None or not can_tell_apart(pinned, current):
        return None
    return "current" if current.sdr > pinned.sdr else "pinned"
