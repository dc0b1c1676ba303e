"""The state of every control for a set-up: its value, its choices, and whether it has any effect."""

import math
from typing import Any

from sepcore.filters import FILTERS
from sepcore.filters.anisotropic.filters import EM_PRESETS
from sepcore.models import best_model
from sepcore.models.base import Model
from sepcore.models.vq.model import PRESETS
from sepcore.models.vq.options import DECODINGS
from sepcore.settings import Settings
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.lab.lab import Run
from sepcore.ui.lab.mixtures import Mixture, title_of
from sepcore.ui.state import planning
from sepcore.ui.state.changes import mixable, nameable
from sepcore.ui.state.contents import CONTENTS
from sepcore.ui.state.setups import Setup

Form = dict[str, dict[str, Any]]
"""Gradio's properties for each control."""

_PAPERS_MODELS = ("max-vq", "linear-vq")
_MASKS = ("binary", "continuous")
_SWITCHES = ("update_powers", "monotone", "consistent", "published")
_METHOD_CONTROLS = (
    "method",
    "powers",
    "mask",
    "size",
    "kappa",
    "tau",
    "model",
    "filter",
    "decoding",
    "iterations",
    "auto_phase",
)


def _control(value: Any, visible: object = True, **properties: Any) -> dict[str, Any]:
    return {"value": value, "visible": bool(visible), **properties}


def describe(run: Run, mixture: Mixture | None, used_kappa: float | None) -> Form:
    """`mixture` and `used_kappa` are None where the run did not get that far."""
    form = _mixture_controls(run.setup, mixture)
    if planning.still_needed(run.setup):
        return form | {name: {"visible": False} for name in (*_METHOD_CONTROLS, *_SWITCHES, "power_error_db")}
    model = planning.choose_model(run.setup, run.sources)
    return form | _model_controls(run, model) | _filter_controls(run.setup, model, used_kappa)


def _mixture_controls(setup: Setup, mixture: Mixture | None) -> Form:
    mixing = setup.origin == "mix"
    naming = mixing or (setup.own_audio and setup.content == "known")
    sources = [(title_of(setup, name), name) for name in (mixable(setup) if mixing else nameable(setup))]
    room = math.ceil(2 * (mixture.total - mixture.seconds)) / 2 if mixture else 0
    expect = CONTENTS[setup.content].expect if setup.content else "The answer decides which model is used."
    slots = {
        slot: _control(getattr(setup, slot), choices=[*extra, *sources]) if naming else {"visible": False}
        for slot, extra in (("first", []), ("second", []), ("third", [("None", "")]))
    }
    return slots | {
        "origin": _control(setup.origin),
        "example": _control(setup.example, setup.origin == "example", info=EXAMPLES[setup.example].summary),
        "take": _control(setup.take, mixing and not all(map(setup.voice, setup.chosen))),
        "ratio_db": _control(setup.ratio_db, mixing),
        "snr_db": _control(setup.snr_db, mixing or setup.snr_db),
        "level_db": _control(setup.level_db, not setup.own_audio),
        "upload": {"visible": setup.origin == "upload"},
        "recording": {"visible": setup.origin == "record"},
        "content": _control(setup.content, setup.file, info=expect),
        "start": _control(min(setup.start, room), room, maximum=room or 1),
        "references": {"visible": setup.file is not None},
        "estimates": {"visible": setup.file is not None and setup.content == "stems"},
    }


def _model_controls(run: Run, model: Model) -> Form:
    setup, sources = run.setup, run.sources
    usable = planning.usable_models(setup, sources)
    models = [(each.title, each.name) for each in usable]
    anisotropic = setup.filter == "anisotropic"
    methods = [(title, name) for title, name in models if name in _PAPERS_MODELS]
    methods.append((FILTERS["anisotropic"].title, "anisotropic"))
    if not sources or setup.own_audio:
        # The model that the lab picked stays within reach.
        picked = planning.choose_model(setup.but(model=None), sources)
        methods.append((picked.title, picked.name))
    if not anisotropic:
        methods.append((model.title, model.name))
    about = FILTERS["anisotropic"].summary if anisotropic else model.summary
    if (
        not anisotropic
        and model.name in _PAPERS_MODELS
        and (best := best_model(sources)).name not in _PAPERS_MODELS
    ):
        about += f" {best.title}, under More, usually scores higher."

    sizes: list[tuple[str, int]] = [(str(size), size) for size in planning.shared_sizes(sources)]
    if len({source.sizes[-1] for source in sources}) > 1:
        sizes.append(("Largest", 0))
    offered = [size for _, size in sizes] or [0]
    size = setup.size if setup.size in offered else offered[-1]
    decoding = PRESETS.pick(
        Settings(published=True) if setup.published else Settings(decoding=setup.decoding)
    ).decoding
    method = "anisotropic" if anisotropic else model.name
    return {
        "method": _control(method, choices=list(dict.fromkeys(methods)), info=about),
        "powers": _control(model.name, anisotropic, choices=models, info=model.summary),
        "model": _control(model.name, not anisotropic, choices=models),
        "size": _control(size, "size" in model.options and len(sizes) > 1, choices=sizes),
        "decoding": _control(
            decoding, "decoding" in model.options, info=DECODINGS[decoding], interactive=not setup.published
        ),
    }


def _filter_controls(setup: Setup, model: Model, used_kappa: float | None) -> Form:
    options = planning.options_of(model, setup.filter)
    asked = Settings(
        **{name: getattr(setup, name) for name in ("filter", "published", "kappa", "tau", "iterations")}
    )
    presets = FILTERS[setup.filter].presets if "kappa" in options else None
    recipe = (presets or EM_PRESETS).pick(asked, model.needs == "references")
    kappa, tau, iterations = recipe.kappa, recipe.tau, recipe.iterations
    automatic = setup.kappa is None and (setup.auto_phase or not setup.published)
    if automatic and used_kappa is not None:
        kappa = round(used_kappa, 2)
    is_mask = setup.filter in _MASKS
    return {
        "mask": _control(setup.filter if is_mask else None, is_mask),
        "filter": _control(setup.filter, info=FILTERS[setup.filter].summary),
        "kappa": _control(kappa, "kappa" in options),
        "tau": _control(tau, "tau" in options),
        "iterations": _control(iterations, "iterations" in options),
        "power_error_db": _control(setup.power_error_db),
        "auto_phase": _control(automatic, "auto_phase" in options),
    } | {name: _control(getattr(setup, name), name in options) for name in _SWITCHES}
