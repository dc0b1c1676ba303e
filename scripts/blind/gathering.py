"""Running trials, which give each stem's true SDR beside its features or its estimate."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

import sepcore
from scripts.blind.trials import DEFAULT, Result, Trial
from sepcore.audio import atomic_write
from sepcore.blind.calibration import Calibration
from sepcore.blind.conditions import IN_TURNS, check_stems
from sepcore.blind.estimator import SdrEstimator
from sepcore.blind.excerpts import choose_excerpts
from sepcore.blind.extractor import FeatureExtractor
from sepcore.blind.kinds import content_of
from sepcore.metrics.tracks import as_track, as_tracks


@dataclass(frozen=True, eq=False)
class Stem:
    """A training stem has `features`. A test stem has an `estimate`, unless the estimator gave none."""

    trial: str
    origin: str
    method: str
    sdr: float
    features: dict[str, float] = field(default_factory=dict)
    estimate: float | None = None


def training_stems(name: str, trial: Trial, results: Iterable[Result]) -> Iterator[Stem]:
    content, mixture = content_of(trial.sources), as_track(trial.mixture, "The mixture")
    assert content
    excerpts = choose_excerpts(mixture, trial.rate)
    extractor = FeatureExtractor(excerpts.read(mixture), content)
    for result in results:
        named = content_of(result.sources)
        assert named
        stems = np.stack([excerpts.read(track) for track in as_tracks(result.stems, "stems")])
        if check_stems(stems, named) != IN_TURNS:
            extracted = extractor.extract(stems, named.names, agreement=True)
            for features, sdr in zip(extracted, _true_sdrs(trial, result), strict=True):
                if sdr is not None:
                    yield Stem(name, trial.origin, result.method, sdr, features)


def estimated_stems(
    name: str, trial: Trial, results: Iterable[Result], calibration: Calibration
) -> Iterator[Stem]:
    """Estimate as a user does, so that the figures hold for the numbers that are shown."""
    estimator = cache(lambda names: SdrEstimator(trial.mixture, trial.rate, names, calibration=calibration))
    for result in results:
        estimates = estimator(result.sources).estimate(result.stems, default=result.method == DEFAULT)
        for estimate, sdr in zip(estimates, _true_sdrs(trial, result), strict=True):
            if sdr is not None:
                yield Stem(name, trial.origin, result.method, sdr, estimate=estimate.sdr)


def _true_sdrs(trial: Trial, result: Result) -> list[float | None]:
    true, named = content_of(trial.sources), content_of(result.sources)
    assert true and named
    known = (true.names, named.names) if named.kind == "song" else ((), ())
    match = sepcore.match_stems(
        trial.references, result.stems, reference_names=known[0], stem_names=known[1], align=False
    )
    return [each.sdr for each in sepcore.evaluate(trial.references, result.stems, match=match, align=False)]


def stored(path: Path | None, make: Callable[[], Iterable[Stem]]) -> list[Stem]:
    """Run a trial, unless this script has already written its file."""
    if path is None:
        return list(make())
    if not path.exists():
        data = pickle.dumps(list(make()))
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
    return pickle.loads(path.read_bytes())
