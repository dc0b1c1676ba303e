"""Estimates of SDR where there are no true sources. The page asks for them after it has the sound."""

from dataclasses import asdict
from typing import Any

from sepcore.blind.estimator import EstimatedSdr, SdrEstimator, can_tell_apart, is_default
from sepcore.ui.lab.run import Run


def of_stems(run: Run) -> list[EstimatedSdr]:
    mixture = run.mixture
    key = "estimator", run.analysis_key  # its second opinion serves every filter

    def estimate() -> list[EstimatedSdr]:
        judge = run.cached(key, lambda: SdrEstimator.of_job(mixture.audio, run.job))
        found = judge.estimate(run.rendering.stems, default=is_default(run.job) and not run.strokes)
        run.reweigh(key)
        return found

    return run.cached(("estimated", run.key), estimate)


def report(run: Run, pinned: Run | None) -> dict[str, Any]:
    """Each stem's estimate. With a pin, also the same source's there, and the better one if that is clear."""
    rows: list[dict[str, Any]] = [asdict(each) for each in of_stems(run)]
    if pinned and (places := pinned.places_of(run)):
        for row, now, place in zip(rows, of_stems(run), places, strict=True):
            before = of_stems(pinned)[place]
            row |= {"pinned": asdict(before), "better": _better(before, now)}
    return {"stems": rows}


def _better(pinned: EstimatedSdr, current: EstimatedSdr) -> str | None:
    if pinned.sdr is None or current.sdr is None or not can_tell_apart(pinned, current):
        return None
    return "current" if current.sdr > pinned.sdr else "pinned"
