"""Scoring files, a mixture at a time, and summing up a data set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from sepcore.audio import Recording, open_recording
from sepcore.errors import SepcoreError
from sepcore.metrics.folders import MixtureFiles
from sepcore.metrics.matching import Match, Order, match_stems, plain_name
from sepcore.metrics.scores import MEASURES, Scores, evaluate
from sepcore.metrics.tables import bootstrap

_MAX_SOURCES = 8  # with more names than this, they are people's or files', not kinds of source


@dataclass(frozen=True)
class Scored:
    """This holds one mixture's files, how they were paired, and each estimate's scores."""

    files: MixtureFiles
    match: Match
    scores: list[Scores]
    notes: tuple[str, ...] = ()  # from reading the files

    @property
    def sources(self) -> list[str]:
        """This is the plain name of each estimate's true source."""
        return self.match.titles([plain_name(file.stem) for file in self.files.references])


class Summary(NamedTuple):
    """A summary is of one measure. The mean's 95 % interval resamples mixtures, so it needs two or more."""

    stems: int
    mean: float
    median: float
    interval: tuple[float, float] | None


def score_files(files: MixtureFiles, *, order: Order | None = None, stoi: bool, peass: bool) -> Scored:
    notes: list[str] = []
    with ExitStack() as stack:

        def opened(path: Path) -> Recording:
            recording = stack.enter_context(open_recording(path))
            notes.extend(recording.details.notes)
            return recording

        references, estimates = list(map(opened, files.references)), list(map(opened, files.estimates))
        mixture, noise = (opened(path) if path else None for path in (files.mixture, files.noise))
        match = match_stems(
            references,
            estimates,
            reference_names=[file.stem for file in files.references],
            stem_names=[file.stem for file in files.estimates],
            order=order,
            mixture=mixture,
            noise=noise,
        )
        scores = evaluate(
            references, estimates, match=match, mixture=mixture, noise=noise, stoi=stoi, peass=peass
        )
    return Scored(files, match, scores, tuple(notes))


def score_mixtures(mixtures: Sequence[MixtureFiles], *, jobs: int, **options: Any) -> Iterator[Scored | str]:
    """Yield the result of `score_files` for each mixture in order, or why it was refused."""
    workers = min(joblib.effective_n_jobs(jobs), max(1, len(mixtures)))
    tasks = (joblib.delayed(_scored_or_refused)(files, options) for files in mixtures)
    return joblib.Parallel(workers, return_as="generator")(tasks)


def _scored_or_refused(files: MixtureFiles, options: dict[str, Any]) -> Scored | str:
    if not files.estimates:
        return "It has no estimates."
    try:
        return score_files(files, **options)
    except SepcoreError as error:
        return str(error)


def summarise(results: Sequence[Scored]) -> dict[str | None, dict[str, Summary]]:
    """Summarise each measure over all stems, under the key None, and for each source that recurs."""
    stems = [
        (number, source, scores)
        for number, each in enumerate(results)
        for source, scores in zip(each.sources, each.scores, strict=True)
    ]
    counts = Counter(source for _, source, _ in stems)
    recurring = (
        [name for name, count in counts.items() if count > 1] if 1 < len(counts) <= _MAX_SOURCES else []
    )

    def summary(wanted: str | None, measure: str) -> Summary | None:
        chosen = [
            (number, getattr(each, measure)) for number, source, each in stems if wanted in (None, source)
        ]
        defined = [pair for pair in chosen if pair[1] is not None]
        if not defined:
            return None
        mixtures, values = zip(*defined, strict=True)
        mean, low, high = bootstrap(values, np.mean, groups=mixtures)
        return Summary(
            len(values), mean, float(np.median(values)), (low, high) if len(set(mixtures)) > 1 else None
        )

    return {
        source: {measure: found for measure in MEASURES if (found := summary(source, measure))}
        for source in (None, *recurring)
    }
