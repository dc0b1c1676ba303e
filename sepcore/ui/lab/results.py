"""A result is a run as the player shows it: tracks, pictures, scores and a caption."""

from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from sepcore.models.vq import VqFit
from sepcore.options import Option
from sepcore.stft import model_transform
from sepcore.ui.lab import captions, pictures, scoring, speakers
from sepcore.ui.lab.display import Display
from sepcore.ui.lab.run import Run
from sepcore.ui.state import inputs, links
from sepcore.ui.state.holdings import SLOTS
from sepcore.ui.state.scenes import SCENES

VIEWS = {"estimate": "Stem", "mask": "Share", "truth": "True source", "error": "Error"}
LIVE_SCORED_SECONDS = 4

_LIVE_SHOWN_SECONDS = 8


@dataclass
class Shown:
    """This holds the browser's `result`, the `files` that it names, and the values that the filter `used`."""

    result: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    used: dict[str, Any] = field(default_factory=dict)


def can_sweep(option: Option) -> bool:
    return option.slider is not None and option.key != "size"  # which has a sweep of its own


def _with_setup(run: Run, shown: Shown) -> Shown:
    """Add what goes by the set-up alone, and so is not cached with the sounds and pictures."""
    setup = run.setup
    about = {
        "recording": setup.recording,
        "canvas": setup.canvas,
        "subject": inputs.subject(setup),
        "basis": inputs.basis_key(setup),
        "link": links.write(setup),
        "linkHasMixture": links.is_public(setup),
    }
    return replace(shown, result=shown.result | about)


def show_mixture(run: Run) -> Shown:
    display = Display(run, model_transform(run.mixture.rate))
    return _with_setup(run, Shown(display.mixture_alone(), display.files))


def show(run: Run) -> Shown:
    key = "shown", run.key, run.whole_key, run.setup.show, *captions.stem_titles(run), *run.stem_ids
    return _with_setup(run, _live(run) if run.setup.is_live else run.cached(key, lambda: _finished(run)))


def why_no_live_scores(run: Run) -> str | None:
    if SCENES[run.setup.scene].parts == 1:
        return "A score needs the true sources. To get one, talk over a sound that the lab plays."
    if run.job.model.needs != "sources":
        return "This model does not say which stem is which, so it is not scored live."
    return None


def _live(run: Run) -> Shown:
    """Say what a short trial shows of the method. Sounds, pictures and scores come from features/live.py."""
    trial = _method(run, Display.of_result(run))
    setup, scene, names = run.setup, SCENES[run.setup.scene], inputs.source_names(run.setup)
    trained = any(map(setup.voice, names))
    live = {
        "scene": setup.scene,
        "microphone": scene.microphone,
        "played": scene.played,
        "take": {"kind": "known" if trained else scene.kind} | dict(zip_longest(SLOTS, names, fillvalue="")),
        "refusal": inputs.NEEDS_A_RECORDING,
    }
    scored = f"Once it runs, the scores of the last {LIVE_SCORED_SECONDS} seconds show here."
    changes = {
        "live": live,
        "title": trial.result["wholeTitle"],
        "start": -_LIVE_SHOWN_SECONDS,
        "seconds": _LIVE_SHOWN_SECONDS,
        "total": 0,
        "span": [0, 1],
        "tracks": [],
        "scores": None,
        "noScores": why_no_live_scores(run) or scored,
        "objective": None,
        "codebooks": False,
    }
    return Shown(trial.result | changes, used=trial.used)


def _finished(run: Run) -> Shown:
    shown = _method(run, display := Display.of_result(run))
    result, names = shown.result, shown.result["names"]
    result["tracks"] += [display.track(result["view"], source) for source in range(len(names))]
    result["scores"] = None if result["noScores"] else scoring.score_table(run, names)
    return shown


def _method(run: Run, display: Display) -> Shown:
    """Return the result, but for its stems' tracks and scores."""
    result = display.mixture_alone()
    names, no_scores = captions.stem_titles(run), scoring.why_no_scores(run)
    views = list(VIEWS)[:2] if no_scores else list(VIEWS)
    view = run.setup.show if run.setup.show in views else "estimate"
    fit = run.rendering.filtered[0].details
    objective = getattr(fit, "objective", None)
    bins = run.analysis.spectrum[0].size
    result |= {
        "key": run.key,
        "title": captions.method_title(run),
        "ceiling": run.analysis.true_powers,
        "names": names,
        "ids": run.stem_ids,
        "wholeTitle": captions.method_title(run, whole=True),
        "wholeKey": run.whole_key,
        "painted": bool(run.regions),
        "isSong": run.setup.is_song,
        "sliders": [(option.label, key) for key, option in run.effect.options.items() if can_sweep(option)],
        "view": view,
        "views": [(VIEWS[name], name) for name in views],
        "legends": [pictures.LEVEL_LEGEND, *([pictures.SHARE_LEGEND] if view == "mask" else [])],
        "noScores": no_scores,
        "objective": None if objective is None else ((objective - objective[0]) / bins).tolist(),
        "codebooks": isinstance(run.unpainted.estimate.details, VqFit),
        "diarisation": speakers.describe(run) if run.request.speakers else None,
        "notes": captions.notes(run),
    }
    if fit is None:
        return Shown(result, display.files)
    # With a model's own phases there is no automatic κ to switch.
    prior = {"follows_prior": True, "auto_phase": None} if getattr(fit.recipe, "follows_prior", False) else {}
    return Shown(result, display.files, {"kappa": float(fit.kappa)} | prior)
