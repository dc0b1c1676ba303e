"""What is in effect: the nearest request to a set-up that can run on its mixture, and why it differs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.filters import filter_for
from sepcore.filters.base import Filter
from sepcore.models import MODELS, best_model, stand_ins
from sepcore.models.base import Model
from sepcore.models.neural import NEURAL
from sepcore.options import Option
from sepcore.pipeline import Plan, plan, settings_for
from sepcore.settings import Settings
from sepcore.sources.examples import LISTENING_DB
from sepcore.sources.source import Source
from sepcore.ui.lab import mixtures
from sepcore.ui.state import options
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.state import Setup

_OPENING_MODEL = "linear-vq"


@dataclass(frozen=True)
class Effect:
    """`options` are those that act, by key. `differences` says, in sentences, what is not as asked."""

    model: Model
    filter: Filter
    settings: Settings
    options: dict[str, Option]
    differences: list[str]


def still_needed(setup: Setup) -> str | None:
    """What the visitor has to supply before there is a mixture, or before it can be separated."""
    if setup.own_audio and setup.file is None:
        return "Choose a file to separate." if setup.origin == "upload" else "Press Record, then Stop."
    if setup.own_audio and setup.kind is None:
        return "Now say what is in it, and the lab will pick a model that fits."
    if setup.kind == "stems" and len(setup.estimates) < 2:
        return "Add the other tool's stems: at least two."
    if setup.origin == "mix" or setup.kind == "known":
        if not set(setup.chosen) <= set(mixtures.nameable(setup)):
            return "A voice that you chose has been deleted. Choose another in its place."
        if setup.origin == "mix" and not set(setup.chosen) <= set(mixtures.mixable(setup)):
            return "A source that you chose has no audio to mix. Choose another in its place."
        if len(setup.chosen) < 2:
            return "Choose at least two sources."
    return None


def splits_songs(model: Model) -> bool:
    """Whether it makes sense for songs only. A plug-in that needs nothing is offered for any mixture."""
    return model.for_songs or (model.needs == "nothing" and not model.plugin)


def usable_models(setup: Setup, sources: Sequence[Source]) -> list[Model]:
    def fits(model: Model) -> bool:
        if setup.cast and model is NEURAL:
            return True
        if splits_songs(model):
            return setup.is_song
        given = {
            "sources": sources,
            "references": mixtures.reference_names(setup),
            "estimates": mixtures.given_estimates(setup),
        }
        return model.needs == "nothing" or len(given[model.needs]) >= 2

    def refuses(model: Model) -> bool:
        # In a conversation, the network takes any number of people, two at a time.
        return bool(model.lacking() or (model.refusal(sources) and not (setup.cast and model is NEURAL)))

    return [model for model in MODELS.values() if fits(model) and not refuses(model)]


def default_model(setup: Setup, sources: Sequence[Source]) -> Model:
    if setup.cast:
        return NEURAL
    if setup.kind and (name := KINDS[setup.kind].model):
        return MODELS[name]
    return MODELS[_OPENING_MODEL] if _opens_on_the_paper(setup) else best_model(sources)


def _opens_on_the_paper(setup: Setup) -> bool:
    """The lab opens on the paper's method. Audio that nobody trained on needs the best there is."""
    return not (setup.own_audio or setup.is_song) and "speech" not in mixtures.source_names(setup)


def shared_sizes(sources: Sequence[Source]) -> list[int]:
    return sorted(set.intersection(*(set(source.sizes) for source in sources))) if sources else []


def in_effect(setup: Setup, sources: Sequence[Source]) -> Effect:
    model, differences = _model(setup, sources)
    if setup.cast and 0 < (count := setup.cast[0]) < (
        marked := sum(not each.is_background for each in sources)
    ):
        differences.append(f"Your marks name {marked} people, so there are {marked}, not {count}.")
    chosen = filter_for(model, Settings(filter=setup.filter))
    acting = options.acting(model, chosen, filter_named=setup.filter is not None)
    values: dict[str, Any] = {}
    for key in acting.keys() & setup.options.keys():
        with suppress(SepcoreError):  # it was asked of another plug-in, whose parameter has this name
            values[key] = options.nearest(acting[key], setup.options[key])
    if (size := values.get("size")) and size not in shared_sizes(sources):
        differences.append(f"Not every source has a codebook of {size}, so each uses its largest.")
        del values["size"]
    elif size and not setup.cast and all(source.sizes[-1] == size for source in sources):
        del values["size"]
    if values.get("published") and not setup.own_audio:
        values["input_gain_db"] = -LISTENING_DB
    return Effect(model, chosen, settings_for(model, chosen, values), acting, differences)


def _model(setup: Setup, sources: Sequence[Source]) -> tuple[Model, list[str]]:
    asked = MODELS[setup.model] if setup.model else None
    if asked and asked in usable_models(setup, sources):
        # It may have been chosen for an example, and would do far worse on strangers without a word.
        better = None if _opens_on_the_paper(setup) else stand_ins.better_than(asked, sources)
        return asked, [
            f"You chose {asked.title}; {better.title} usually does better on such audio."
        ] if better else []
    model = default_model(setup, sources)
    if setup.cast and len(sources) < 2 and asked:
        return model, [
            f"{model.title} stands in for {asked.title}, as one person is all there is to separate."
        ]
    notes = [
        asked and stand_ins.instead_of_asked(model, asked, sources),
        not (_opens_on_the_paper(setup) or setup.cast or asked) and stand_ins.instead_of_best(model, sources),
    ]
    return model, [note for note in notes if note]


def make_plan(setup: Setup, sources: Sequence[Source], effect: Effect) -> Plan:
    needs = effect.model.needs
    if setup.cast and needs == "sources":
        backgrounds = [source for source in sources if source.is_background]
        return plan(effect.settings, backgrounds, people=len(sources) - len(backgrounds))
    return plan(
        effect.settings,
        sources if needs == "sources" else (),
        references=mixtures.reference_names(setup) if needs == "references" else (),
        estimates=mixtures.stem_names(mixtures.given_estimates(setup)) if needs == "estimates" else (),
    )
