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
        found = estimator.estimate(run.rendering.stems, default=is_default(run.job) and not run.regions)
        run.update_size(key)
        return found

    return run.cached(("estimated", run.key), estimate)


def report(run: Run, pinned: Run | None) -> dict[str, Any]:
    """Return each result's estimates by its key, and for each stem in both, which is clearly better."""
    found = {each.key: estimate_stems(each) for each in (run, pinned) if each}
    before = dict(zip(pinned.stem_ids, found[pinned.key], strict=True)) if pinned else {}
    better = {
        stem: "current" if (now.sdr or 0) > (before[stem].sdr or 0) else "pinned"
        for stem, now in zip(run.stem_ids, found[run.key], strict=True)
        if stem in before and can_tell_apart(before[stem], now)
    }
    return {"stems": {key: list(map(asdict, stems)) for key, stems in found.items()}, "better": better}
