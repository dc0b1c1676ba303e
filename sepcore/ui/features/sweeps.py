"""A sweep scores the current mixture over a grid of settings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.ui.lab import captions, results, scoring
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.state import effect, inputs, links
from sepcore.ui.state.holdings import NOISE_LEVELS

Changes = dict[str, Any]

_KAPPAS = (0, 1, 2, 5, 10, 20)
_TAUS = (0, 0.1, 0.5, 1, 5)
_STOPS = 7


@dataclass(frozen=True)
class Sweep:
    """A sweep has a point for each column of each series. With `map`, the series are a second axis."""

    axis: str
    columns: dict[str, Changes]
    series: dict[str, Changes]
    note: str = ""
    map: str | None = None


def _mask_of(run: Run) -> Changes:
    return {"filter": "binary" if run.setup.filter == "binary" else "continuous", "consistent": False}


def _vq_series(run: Run, suffix: str = "", **changes: Any) -> dict[str, Changes]:
    models = filter(effect.is_vq, MODELS.values())
    return {model.title + suffix: {"model": model.name} | changes | _mask_of(run) for model in models}


def _mask_note(run: Run) -> str:
    return f"The VQ models use the {_mask_of(run)['filter']} mask."


def _method_name(run: Run) -> str:
    ceiling = " (a ceiling)" if run.job.model.needs == "references" else ""
    return f"{run.job.model.title}, {run.effect.filter.title}{ceiling}"


def _sizes(run: Run) -> Sweep:
    if effect.is_conversation(run.setup, run.sources):
        raise SepcoreError(
            "A conversation's codebooks are only as large as its turns allow. Choose another mixture."
        )
    sizes = effect.shared_sizes(run.sources)
    if len(sizes) < 2:
        raise SepcoreError("This needs sources with several codebook sizes, such as the bundled voices.")
    series = _vq_series(run)
    return Sweep("Codebook size", {str(size): {"size": size} for size in sizes}, series, _mask_note(run))


def _plugins(run: Run, drawn: dict[str, Changes]) -> dict[str, Changes]:
    """Return a series for each plug-in that can be scored in place of the method on screen."""
    models = [each for each in effect.usable_models(run.setup, run.sources) if each.plugin]
    changes = [{"model": each.name} for each in models]
    changes += [{"filter": name} for name, each in FILTERS.items() if each.plugin]
    runs = [(run.replace(**each), each) for each in changes]
    return {
        _method_name(other): each
        for other, each in runs
        if not scoring.why_no_scores(other) and _method_name(other) not in drawn
    }


def _noise(run: Run) -> Sweep:
    model, note = run.job.model, ""
    series: dict[str, Changes] = {_method_name(run): {}}
    if effect.is_vq(model) or (model.needs == "references" and run.sources):
        series = _vq_series(run, published=False) | _vq_series(run, ", as published", published=True)
        note = _mask_note(run)
    if run.job.diarisation:
        note = f"{note} {captions.TURNS_WITHOUT_NOISE}".strip()
    series |= _plugins(run, series)
    columns = {f"{snr} dB" if snr else "none": {"snr_db": snr} for snr in NOISE_LEVELS}
    return Sweep("Added noise (SNR)", columns, series, note)


def _phase(run: Run) -> Sweep:
    # Unless it is on already, the anisotropic filter gets the true powers, as in its paper.
    model = run.job.model if "kappa" in run.effect.options else MODELS["oracle"]
    common = {"filter": "anisotropic", "model": model.name}
    note = f"Powers from: {model.title}" + (" (a ceiling)." if model.needs == "references" else ".")
    columns = {f"{kappa:g}": common | {"kappa": kappa} for kappa in _KAPPAS}
    return Sweep("κ", columns, {f"τ {tau:g}": {"tau": tau} for tau in _TAUS}, note, map="τ")


def _one_slider(key: str, run: Run) -> Sweep:
    """Sweep any slider of the method on screen from end to end."""
    option = run.effect.options.get(key)
    if not (option and option.slider and results.can_sweep(option)):
        raise SepcoreError("The method on screen has no such slider.")
    low, high, step = option.slider
    # A range of several decades is walked by ratios.
    stops = (np.geomspace if low > 0 and high / low > 20 else np.linspace)(low, high, _STOPS)
    values = [
        round(float(value), 10) for value in (low + np.round((stops - low) / step) * step).clip(low, high)
    ]
    return Sweep(option.label, {f"{value:g}": {key: value} for value in values}, {_method_name(run): {}})


_FIXED: dict[str, Callable[[Run], Sweep]] = {"size": _sizes, "noise": _noise, "phase": _phase}
KINDS = (*_FIXED, "slider")


def _conditions(points: list[tuple[Run, Changes]]) -> list[str]:
    """List the settings that affect the points but are not swept."""
    setup, swept = points[0][0].setup, {name for _, changes in points for name in changes}
    found = {
        f"noise added at {setup.snr_db} dB": setup.snr_db and "snr_db" not in swept,
        f"input level {setup.level_db:g} dB": setup.level_db,
        "painted": setup.strokes,
    }
    for run, _ in points:
        effective = [key for key in run.effect.settings.given() if key in run.effect.options]
        found |= {captions.described(run, key): True for key in effective if key not in swept}
    return [text for text, applies in found.items() if applies]


def sweep(kind: str, run: Run, report: Report, *, slider: str = "") -> dict[str, Any]:
    """Report the plan, then each point's mean SDR in the plan's order."""
    if reason := scoring.why_no_scores(run):
        raise SepcoreError(f"{reason} Estimated scores are too rough to rank a sweep's points.")
    chosen = _FIXED.get(kind, partial(_one_slider, slider))(run)
    cells = [(row, column) for row in range(len(chosen.series)) for column in range(len(chosen.columns))]
    every = [
        of_series | of_column for of_series in chosen.series.values() for of_column in chosen.columns.values()
    ]
    points = [(run.replace(**changes), changes) for changes in every]
    report(
        plan={
            "subject": inputs.subject(run.setup),
            "note": chosen.note,
            "conditions": _conditions(points),
            "basis": inputs.basis_key(run.setup),
            "axis": chosen.axis,
            "map": chosen.map,
            "columns": list(chosen.columns),
            "series": list(chosen.series),
            "points": [
                {"series": row, "column": column, "settings": _settings_of(point)}
                for (row, column), (point, _) in zip(cells, points, strict=True)
            ],
        }
    )
    for done, changes in enumerate(every, 1):
        # A new run each time, so that no point's arrays outlive it.
        report(sdr=scoring.mean_sdr(run.replace(**changes)), progress=done / len(every))
    return {"points": len(points)}


def _settings_of(run: Run) -> Changes:
    """Return the settings that choosing a point loads. They name no audio, so the mixture stays."""
    measured_on = {"snr_db": run.setup.snr_db, f"{run.setup.recording}/start": run.setup.start}
    return links.method_values(run.setup) | {"model": run.effect.model.name} | measured_on
