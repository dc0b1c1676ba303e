"""Which models can work on a mixture, and the request that a set-up stands for."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.models import MODELS, best_model
from sepcore.models.base import Model
from sepcore.pipeline import Plan, plan
from sepcore.settings import Settings
from sepcore.sources.examples import EXAMPLES, LISTENING_DB
from sepcore.sources.source import Source
from sepcore.ui.lab.mixtures import given_estimates, reference_names, source_names, stem_names
from sepcore.ui.state.contents import CONTENTS
from sepcore.ui.state.setups import Setup

_OPENING_MODEL = "linear-vq"


def still_needed(setup: Setup) -> str | None:
    """What the visitor has to supply before anything can be separated."""
    if not setup.own_audio:
        return None
    if setup.file is None:
        return "Choose a file to separate." if setup.origin == "upload" else "Press Record, then Stop."
    if setup.content is None:
        return "Now say what is in it, and the lab will pick a model that fits."
    if setup.content == "stems" and len(setup.estimates) < 2:
        return "Add the other tool's stems: at least two."
    return None


def usable_models(setup: Setup, sources: Sequence[Source]) -> list[Model]:
    musical = setup.own_audio or (setup.origin == "example" and not EXAMPLES[setup.example].balanced)
    given = {
        "sources": len(sources) >= 2,
        "references": len(reference_names(setup)) >= 2,
        "estimates": len(given_estimates(setup)) >= 2,
        "nothing": musical,
    }
    return [model for model in MODELS.values() if given[model.needs] and not model.objection(sources)]


def choose_model(setup: Setup, sources: Sequence[Source]) -> Model:
    if setup.model and MODELS[setup.model] in usable_models(setup, sources):
        return MODELS[setup.model]
    if setup.own_audio and setup.content and (name := CONTENTS[setup.content].model):
        return MODELS[name]
    if not sources:
        return MODELS["oracle"]
    # The lab opens on the paper's method. Audio that nobody trained on needs the best there is.
    strangers = setup.own_audio or "speech" in source_names(setup)
    return best_model(sources) if strangers else MODELS[_OPENING_MODEL]


def shared_sizes(sources: Sequence[Source]) -> list[int]:
    return sorted(set.intersection(*(set(source.sizes) for source in sources))) if sources else []


def options_of(model: Model, filter_name: str) -> set[str]:
    """The fields of `Settings` that have an effect."""
    options = {*model.options, *FILTERS[filter_name].options, "filter", "power_error_db"}
    if options & {"size", "kappa"}:
        options.add("published")
    if filter_name != "consistent":
        options.add("consistent")
    return options


def make_plan(setup: Setup, sources: Sequence[Source]) -> Plan:
    """Settings with no effect are left at their defaults, so that equal requests share one result."""
    if needed := still_needed(setup):
        raise SepcoreError(needed)
    model = choose_model(setup, sources)
    wanted: dict[str, Any] = dict(setup) | {
        "size": setup.size if setup.size in shared_sizes(sources) else None,
        "decoding": None if setup.published else setup.decoding,
        "auto_phase": setup.auto_phase and setup.published and setup.kappa is None,
        "input_gain_db": -LISTENING_DB if setup.published and not setup.own_audio else 0.0,
    }
    if all(source.sizes[-1] == wanted["size"] for source in sources):
        wanted["size"] = None
    options = options_of(model, setup.filter)
    values = {
        field.name: wanted[field.name] for field in fields(Settings) if field.name in options & {*wanted}
    }
    settings = Settings(model=model.name, **values)
    return plan(
        settings,
        sources if model.needs == "sources" else (),
        references=reference_names(setup) if model.needs == "references" else (),
        estimates=stem_names(given_estimates(setup)) if model.needs == "estimates" else (),
    )
