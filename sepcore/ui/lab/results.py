"""A result is a run as the player shows it: tracks, pictures, scores and a caption."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sepcore.metrics.matching import plain_name
from sepcore.models.vq import VqFit
from sepcore.options import Option
from sepcore.stft import model_transform
from sepcore.ui.lab import captions, pictures, scoring, speakers
from sepcore.ui.lab.display import Display
from sepcore.ui.lab.run import Run
from sepcore.ui.state.state import digest

VIEWS = {"estimate": "Estimate", "mask": "Mask", "truth": "True source", "error": "Error"}


@dataclass
class Shown:
    """This holds the browser's `result`, the `files` that it names, and the values that the filter `used`."""

    result: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    used: dict[str, Any] = field(default_factory=dict)


def _parts(run: Run, titles: list[str]) -> list[str]:
    """Return each stem's key in a remix, so that a level set on "vocals" also holds for "voice"."""
    if run.request.speakers:  # they may be renamed
        count = len(speakers.names(run))
        titles = [f"person {index}" for index in range(count)] + titles[count:]
    plain = list(map(plain_name, titles))
    return plain if len(set(plain)) == len(plain) else titles


def whole_key(run: Run) -> str:
    """Return a key that is equal for runs with the same whole-file stems, which get no paint or noise."""
    given = {"references": run.setup.references, "estimates": run.setup.estimates}.get(run.job.model.needs)
    return digest((run.recording_key, run.sources_key, given, run.job.settings))


def can_sweep(option: Option) -> bool:
    return option.slider is not None and option.key != "size"  # which has a sweep of its own


def show_mixture(run: Run) -> Shown:
    display = Display(run, model_transform(run.mixture.rate))
    return Shown(display.mixture_alone(), display.files)


def show(run: Run) -> Shown:
    key = (
        "shown",
        run.key,
        run.setup.show,
        run.job.names,
        repr(run.paint_permutations),
        len(run.setup.strokes),
    )
    return run.cached((*key, run.setup.names), lambda: _show(run))


def _show(run: Run) -> Shown:
    display = Display.of_result(run)
    result = display.mixture_alone()
    names, no_scores = captions.stem_titles(run), scoring.why_no_scores(run)
    views = list(VIEWS)[:2] if no_scores else list(VIEWS)
    view = run.setup.show if run.setup.show in views else "estimate"
    truths = None if no_scores else scoring.truths(run)
    for source, name in enumerate(names):
        track = display.track("estimate", source, name, (run.key, source), run.rendering.stems[source])
        track["picture"] = display.picture((run.key, view, source), partial(display.of_stem, view, source))
        result["tracks"].append(track)
        if truths is not None:
            key = run.mixture_key, scoring.match(run).groups[source]
            truth = display.track("truth", source, name, key, truths[source])
            result["tracks"].append(truth | {"picture": track["picture"]})

    fit = run.rendering.filtered[0].details
    objective = getattr(fit, "objective", None)
    bins = run.analysis.spectrum[0].size
    result |= {
        "key": run.key,
        "title": captions.method_title(run),
        "ceiling": run.analysis.true_powers,
        "names": names,
        "parts": _parts(run, names),
        "files": captions.download_names(run),
        "model": run.job.model.name,
        "methods": [
            run.job.model.name,
            run.job.filter.name,
            run.job.settings.consistent,
            run.job.settings.published,
        ],
        "wholeTitle": captions.method_title(run, whole=True),
        "wholeKey": whole_key(run),
        "paintPermutations": run.paint_permutations,
        "painted": bool(run.strokes),
        "noisy": run.mixture.noise is not None,
        "sliders": [(option.label, key) for key, option in run.effect.options.items() if can_sweep(option)],
        "view": view,
        "views": [(VIEWS[name], name) for name in views],
        "legends": [pictures.LEVEL_LEGEND, *([pictures.SHARE_LEGEND] if view == "mask" else [])],
        "hasTruth": not no_scores,
        "scores": None if no_scores else scoring.score_table(run, names),
        "noScores": no_scores,
        "objective": None if objective is None else ((objective - objective[0]) / bins).tolist(),
        "codebooks": isinstance(run.unpainted.estimate.details, VqFit),
        "diarisation": speakers.overview(run) if run.request.speakers else None,
        "notes": captions.notes(run),
    }
    if fit is None:
        return Shown(result, display.files)
    # With a model's own phases there is no automatic κ to switch.
    prior = {"follows_prior": True, "auto_phase": None} if getattr(fit.recipe, "follows_prior", False) else {}
    return Shown(result, display.files, {"kappa": float(fit.kappa)} | prior)
