"""Plug-ins in a study: each is scored on the study's test mixtures, beside the method that it would replace.

They run in this process and are never resumed from a checkpoint, because their code changes between runs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import numpy as np

from sepcore.filters import FILTERS
from sepcore.metrics import evaluate
from sepcore.metrics.matching import match_stems
from sepcore.models import MODELS
from sepcore.pipeline import separate
from sepcore.settings import Settings
from sepcore.sources.source import Source
from sepcore.studies.common import Row, select, write_lines

_COLUMNS = ("sdr", "sir", "sar", "sdr_over_baseline")


@dataclass(frozen=True, eq=False)
class Case:
    """A case is a test mixture's references (sources, channels, samples), with names and trained sources."""

    name: str
    references: np.ndarray
    rate: int
    stems: Sequence[str]
    sources: Sequence[Source] = ()


def score_plugins(cases: Iterable[Case], baseline: Settings) -> list[Row]:
    """Return a row for each stem, of the baseline and then of each plug-in; none without plug-ins."""
    models = [model for model in MODELS.values() if model.plugin]
    filters = [replace(baseline, filter=name) for name, each in FILTERS.items() if each.plugin]
    rows: list[Row] = []
    for case in cases if models or filters else ():
        fitting = [model.name for model in models if len(model.stem_names) == len(case.stems)]
        own = _score(case, baseline)
        for settings in (*filters, *(Settings(model=name, filter=baseline.filter) for name in fitting)):
            own += _score(case, settings)
        # Stem by stem, because a model may fit only some of the mixtures.
        for row, base in zip(own, cycle(own[: len(case.stems)])):
            row["sdr_over_baseline"] = None if None in (row["sdr"], base["sdr"]) else row["sdr"] - base["sdr"]
        rows += own
    return rows


def _score(case: Case, settings: Settings) -> list[Row]:
    model = MODELS[str(settings.model)]
    sources = case.sources if model.needs == "sources" else ()
    result = separate(
        case.references.sum(axis=0), case.rate, sources, references=case.references, **vars(settings)
    )
    places = list(range(len(case.stems)))
    if model.plugin:
        match = match_stems(
            case.references, result.stems, reference_names=case.stems, stem_names=result.names, align=False
        )
        places = [group[0] for group in match.groups]
    scores = evaluate(case.references[places], result.stems, align=False)
    label = " (reads the true sources)" if model.needs == "references" else ""
    shared = {
        "experiment": "plug-ins",
        "mixture": case.name,
        "method": f"{model.name}{label}, {settings.filter}",
    }
    return [
        shared | {"stem": case.stems[place], "sdr": each.sdr, "sir": each.sir, "sar": each.sar}
        for place, each in sorted(zip(places, scores, strict=True))
    ]


def add_to_summary(path: Path, rows: Sequence[Row]) -> None:
    """Append a table of `score_plugins`' rows to a study's summary."""
    if not rows:
        return
    header = "| Plug-ins, after their baseline: mean dB | SDR | SIR | SAR | SDR over the baseline | Stems |"
    lines = ["", header, "|---" * 6 + "|"]
    for method in dict.fromkeys(row["method"] for row in rows):
        own = select(rows, method=method)
        scores = ([row[name] for row in own if row[name] is not None] for name in _COLUMNS)
        means = " | ".join(f"{np.mean(each):z.2f}" if each else "undefined" for each in scores)
        lines.append(f"| {method} | {means} | {len(own)} |")
    lines += ["", "A plug-in model is scored only where it has as many stems as the mixture."]
    write_lines(path, [*path.read_text("utf-8").splitlines(), *lines])
