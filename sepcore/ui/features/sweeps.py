"""Experiments on the current mixture: one score for each of a grid of settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.models import MODELS
from sepcore.ui.lab import mixtures, scoring
from sepcore.ui.lab.lab import Run
from sepcore.ui.server.queues import Report
from sepcore.ui.state import planning
from sepcore.ui.state.setups import NOISE_LEVELS

Changes = dict[str, Any]

_VQ_MODELS = ("linear-vq", "max-vq")
_KAPPAS = (0, 1, 2, 5, 10, 20)
_TAUS = (0, 0.1, 0.5, 1, 5)


@dataclass(frozen=True)
class Sweep:
    """Each point makes one column's changes and one series's. With `map`, the series are a second axis."""

    axis: str
    columns: dict[str, Changes]
    series: dict[str, Changes]
    note: str = ""
    map: str | None = None


def _mask_of(run: Run) -> Changes:
    return {"filter": "binary" if run.setup.filter == "binary" else "continuous", "consistent": False}


def _sizes(run: Run) -> Sweep:
    sizes = planning.shared_sizes(run.sources)
    if len(sizes) < 2:
        raise SepcoreError("This needs sources with several codebook sizes, such as the bundled voices.")
    series = {MODELS[name].title: {"model": name} | _mask_of(run) for name in _VQ_MODELS}
    return Sweep("Codebook size", {str(size): {"size": size} for size in sizes}, series)


def _noise(run: Run) -> Sweep:
    model = run.plan.model
    series: dict[str, Changes] = {model.title + (" (a ceiling)" if model.needs == "references" else ""): {}}
    if model.name in _VQ_MODELS or (model.needs == "references" and run.sources):
        series = {
            MODELS[name].title + (", as published" if published else ""): {
                "model": name,
                "published": published,
            }
            | _mask_of(run)
            for published in (False, True)
            for name in _VQ_MODELS
        }
    columns = {f"{snr} dB" if snr else "none": {"snr_db": snr} for snr in NOISE_LEVELS}
    return Sweep("Added noise (SNR)", columns, series)


def _phase(run: Run) -> Sweep:
    # As on the Separate tab, the anisotropic model starts on the true powers.
    model = (
        run.plan.model
        if "kappa" in planning.options_of(run.plan.model, run.setup.filter)
        else MODELS["oracle"]
    )
    common = {"filter": "anisotropic", "model": model.name}
    note = f"Powers from: {model.title}" + (" (a ceiling)." if model.needs == "references" else ".")
    columns = {f"{kappa:g}": common | {"kappa": kappa} for kappa in _KAPPAS}
    return Sweep("κ", columns, {f"τ {tau:g}": {"tau": tau} for tau in _TAUS}, note, map="τ")


SWEEPS: dict[str, Callable[[Run], Sweep]] = {"size": _sizes, "noise": _noise, "phase": _phase}


def sweep(kind: str, run: Run, report: Report) -> dict[str, Any]:
    """Report the plan, then each point's mean SDR in the plan's order."""
    if reason := scoring.why_no_scores(run):
        raise SepcoreError(reason)
    chosen = SWEEPS[kind](run)
    points: list[dict[str, Any]] = [
        {"series": row, "column": column, "changes": of_series | of_column}
        for row, of_series in enumerate(chosen.series.values())
        for column, of_column in enumerate(chosen.columns.values())
    ]
    plan = {
        "subject": f"{mixtures.subject(run.setup)}. {chosen.note}".strip(),
        "axis": chosen.axis,
        "map": chosen.map,
        "columns": list(chosen.columns),
        "series": list(chosen.series),
        "points": points,
    }
    report(plan=plan, setup=run.setup.model_dump(mode="json", exclude={"voices"}))
    for done, point in enumerate(points, 1):
        report(sdr=scoring.mean_sdr(run.but(**point["changes"])), progress=done / len(points))
    return {"points": len(points)}
