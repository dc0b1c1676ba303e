"""A run is scored between a floor, the untouched mixture, and a ceiling, the mask of the true powers."""

from dataclasses import replace
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np

from sepcore.metrics import Scores, evaluate
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.pipeline import stages
from sepcore.ui.lab.run import Run
from sepcore.ui.state import inputs
from sepcore.ui.state.asked import MASKS
from sepcore.ui.state.effect import splits_songs

_TRIVIAL_DB = 40  # a ceiling above this means that the source overlaps no other
_NOTHING_OVERLAPS = "No sources overlap in this excerpt, so there is nothing to separate."

Values = dict[str, float | str]
"""Each measure has a value, or the reason why it has none."""


def why_no_scores(run: Run) -> str | None:
    references, stems = run.mixture.references, len(run.job.names)
    if references is None:
        how = "If you have them, add them" if run.setup.own_audio else "They are hidden: show them again"
        return f"A measured score needs the true sources. {how} under More."
    parts = inputs.reference_names(run.setup)
    if not run.setup.own_audio and splits_songs(run.job.model) and set(parts) != set(FOUR_STEMS):
        return (
            f"There are no measured scores, because this song's true sources are {' and '.join(parts)}, "
            "which are not this model's stems. True powers reads those two, and is scored on them."
        )
    if len(references) < stems:
        return f"There are no measured scores: there are {stems} stems but {len(references)} true sources."
    return None


def truths(run: Run) -> np.ndarray:
    """Return the sum of each stem's true sources, (stems, channels, samples)."""
    assert run.mixture.references is not None
    found, references = run.match, run.mixture.references
    in_order = found.groups == tuple((index,) for index in range(len(references)))
    return references if in_order else found.truths(references)


def truth_names(run: Run) -> list[str]:
    return run.match.titles(inputs.reference_names(run.setup))


def _measure(run: Run, stems: np.ndarray) -> list[Values]:
    mixture, align = run.mixture, run.setup.own_audio
    return as_values(
        evaluate(
            truths(run), stems, mixture=mixture.audio, noise=mixture.noise, rate=mixture.rate, align=align
        )
    )


def as_values(scores: list[Scores]) -> list[Values]:
    return [
        {name: each.undefined[name] if value is None else value for name, value in each.as_dict().items()}
        for each in scores
    ]


def stem_scores(run: Run) -> list[Values]:
    return run.cached(("scores", run.key), lambda: _measure(run, run.rendering.stems))


def _ceiling_scores(run: Run) -> list[Values]:
    return run.cached(("ceiling", run.mixture_key, run.match.groups), lambda: _measure(run, _ceiling(run)))


def _is_contested(run: Run) -> list[bool]:
    """Return whether each stem's source sounds together with another. If not, its score has no bound."""
    return [not isinstance(sdr := row["sdr"], str) and sdr < _TRIVIAL_DB for row in _ceiling_scores(run)]


def mean(run: Run, rows: list[Values]) -> Values:
    """Return the mean of each measure, over the stems in which there is something to separate."""
    counted = list(compress(rows, _is_contested(run)))
    return mean_of(counted) if counted else dict.fromkeys(rows[0], _NOTHING_OVERLAPS)


def mean_of(rows: list[Values]) -> Values:
    def of(name: str) -> float | str:
        reasons = [row[name] for row in rows if isinstance(row[name], str)]
        return reasons[0] if reasons else fmean(float(row[name]) for row in rows)

    return {name: of(name) for name in rows[0]}


def mean_sdr(run: Run) -> float | None:
    sdr = mean(run, stem_scores(run))["sdr"]
    return None if isinstance(sdr, str) else sdr


def _masked(run: Run) -> np.ndarray:
    """Apply the continuous mask to these very powers. A new run could use another STFT."""
    return stages.render(run.analysis, replace(run.job.settings, filter="continuous", consistent=False)).stems


def _ceiling(run: Run) -> np.ndarray:
    oracle = run.replace(model="oracle", filter="continuous", options={}, painting=())
    return run.match.truths(oracle.rendering.stems)


def score_table(run: Run, names: list[str]) -> dict[str, Any]:
    mixture, rows, groups = run.mixture, stem_scores(run), run.match.groups
    summary = [("mean", "Mean", rows)]

    def add(kind: str, name: str, key: object, stems: Any) -> None:
        summary.append((kind, name, run.cached((kind, key, groups), lambda: _measure(run, stems()))))

    if run.effect.filter.name not in MASKS or run.job.settings.consistent:
        powers = run.analysis_key, repr(run.regions)
        add("baseline", "The same powers with the continuous mask", powers, lambda: _masked(run))
    if run.job.model.needs == "estimates":
        add("given", "The other tool's stems, as given", run.mixture_key, lambda: mixture.estimates)
    shape = len(names), *mixture.audio.shape
    add(
        "floor",
        "Floor: the mixture, untouched",
        run.mixture_key,
        lambda: np.broadcast_to(mixture.audio, shape),
    )
    summary.append(("ceiling", "Ceiling for masks: true powers, continuous mask", _ceiling_scores(run)))
    # Which file went with which stem is shown only where the lab had to match them.
    matched = run.job.model.needs != "references" and (
        run.setup.own_audio or run.job.model.needs == "nothing"
    )
    against = truth_names(run) if matched else [None] * len(names)
    return {
        "columns": ["sdr", "sir", "sar", *(["snr"] if mixture.noise is not None else []), "si_sdr", "gain"],
        "rows": [
            {"name": name, "against": truth, "values": values, "inMean": counted}
            for name, truth, values, counted in zip(names, against, rows, _is_contested(run), strict=True)
        ],
        "summary": [{"kind": kind, "name": name, "values": mean(run, each)} for kind, name, each in summary],
    }
