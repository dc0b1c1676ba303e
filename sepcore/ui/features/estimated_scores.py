"""SDR is estimated where there are no true sources. The page asks for it after it has the sound."""

from dataclasses import asdict
from typing import Any

from sepcore.blind.estimator import EstimatedSdr, SdrEstimator, can_tell_apart, is_default
from sepcore.ui.lab.run import Run


def estimate_stems(run: Run) -> list[EstimatedSdr]:
    mixture = run.mixture
    # What it learns of the mixture, such as a second opinion, serves every model and filter.
    key = "estimator", run.mixture_key, run.sources_key, run.job.names, run.job.model.external

    def estimate() -> list[EstimatedSdr]:
        estimator, stems = (
            run.cached(key, lambda: SdrEstimator.of_job(mixture.audio, run.job)),
            run.rendering.stems,
        )
        with run.growing(key):
            return estimator.estimate(stems, default=is_default(run.job) and not run.regions)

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
