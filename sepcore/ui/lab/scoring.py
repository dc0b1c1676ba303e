"""A run's scores, beside those of doing nothing and of knowing the true powers."""

from statistics import fmean
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from sepcore.filters import FILTERS
from sepcore.metrics import evaluate
from sepcore.ui.lab.lab import Run
from sepcore.ui.lab.mixtures import Mixture

Values = dict[str, float | str]
"""Each measure's value, or the reason why it has none."""


def why_no_scores(run: Run) -> str | None:
    references, stems = run.mixture.references, len(run.plan.names)
    if references is None:
        return (
            "There are no scores, because a score compares each stem with its true source. "
            "If you have the true sources, add them under More."
        )
    if run.plan.model.needs == "nothing" and not run.setup.own_audio:
        return (
            "There are no scores, because this model's stems are not the parts that this song was mixed from."
        )
    if len(references) != stems:
        return f"There are no scores, because there are {stems} stems but {len(references)} true sources."
    return None


def truth_order(run: Run) -> list[int]:
    """Which reference belongs to each stem. Where nothing says, each stem takes the one most like it."""
    references = run.mixture.references
    assert references is not None
    named_once = len(set(run.plan.names)) == len(references)
    if run.plan.model.needs == "references" or (named_once and not run.setup.own_audio):
        return list(range(len(references)))

    def match() -> list[int]:
        stems, truths = (each.reshape(len(each), -1) for each in (run.rendering.stems, references))
        likeness = np.abs(stems @ truths.T) / (np.linalg.norm(truths, axis=1) + 1e-30)
        return linear_sum_assignment(likeness, maximize=True)[1].tolist()

    return run.cached(("order", run.key), match)


def _measure(mixture: Mixture, stems: np.ndarray, order: list[int]) -> list[Values]:
    assert mixture.references is not None
    scores = evaluate(mixture.references[order], stems, mixture=mixture.audio, noise=mixture.noise)
    return [
        {name: each.undefined[name] if value is None else value for name, value in each.as_dict().items()}
        for each in scores
    ]


def stem_scores(run: Run) -> list[Values]:
    return run.cached(
        ("scores", run.key), lambda: _measure(run.mixture, run.rendering.stems, truth_order(run))
    )


def mean(rows: list[Values]) -> Values:
    def of(name: str) -> float | str:
        reasons = [row[name] for row in rows if isinstance(row[name], str)]
        return reasons[0] if reasons else fmean(float(row[name]) for row in rows)

    return {name: of(name) for name in rows[0]}


def mean_sdr(run: Run) -> float | None:
    sdr = mean(stem_scores(run))["sdr"]
    return None if isinstance(sdr, str) else sdr


def score_table(run: Run, names: list[str]) -> dict[str, Any]:
    mixture, rows = run.mixture, stem_scores(run)
    untouched = np.broadcast_to(mixture.audio, (len(names), *mixture.audio.shape))
    floor = run.cached(
        ("floor", run.mixture_key), lambda: _measure(mixture, untouched, list(range(len(names))))
    )
    plain = {"filter": "continuous", "consistent": False}
    ceiling = run.but(**plain, model="oracle", power_error_db=0, strokes=())
    summary = [("mean", "Mean", rows)]
    phase_aware = FILTERS[run.setup.filter].uses_phase or run.plan.settings.consistent
    if phase_aware and (wiener := run.but(**plain)).key != ceiling.key:
        summary.append(("baseline", "The same powers with the continuous mask", stem_scores(wiener)))
    summary.append(("floor", "Floor: the mixture, untouched", floor))
    summary.append(("ceiling", "Ceiling for masks: true powers, continuous mask", stem_scores(ceiling)))
    return {
        "columns": ["sdr", "sir", "sar", *(["snr"] if mixture.noise is not None else []), "si_sdr", "gain"],
        "rows": [{"name": name, "values": values} for name, values in zip(names, rows, strict=True)],
        "summary": [{"kind": kind, "name": name, "values": mean(each)} for kind, name, each in summary],
    }
