"""What is in effect is the method closest to the one asked for that can run on the mixture."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sepcore.diarisation.request import SpeakerRequest
from sepcore.errors import SepcoreError
from sepcore.filters.base import Filter
from sepcore.models import MODELS, best_model
from sepcore.models.base import Model
from sepcore.options import Option
from sepcore.pipeline import Request, plan, stand_ins
from sepcore.pipeline.request import named_speakers, settings_for
from sepcore.pipeline.stages import filter_for
from sepcore.pipeline.stream import why_not_live
from sepcore.settings import Settings
from sepcore.sources.examples import LISTENING_DB
from sepcore.sources.source import Source
from sepcore.ui.state import inputs, options
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.marks import fixed_turns
from sepcore.ui.state.state import Setup

_OPENING_MODEL = "linear-vq"
_MISSING = {
    "sources": "needs a trained source for each stem",
    "references": "needs the true sources",
    "estimates": "needs another tool's stems",
}


@dataclass(frozen=True)
class Effect:
    """An effect holds the method that runs. `differences` says, in sentences, what is not as asked."""

    model: Model
    filter: Filter
    settings: Settings
    options: dict[str, Option]
    differences: list[str]


def missing_input(setup: Setup) -> str | None:
    """Say what the visitor must still supply before anything can be separated, or return None."""
    if setup.own_audio and setup.file is None:
        return "Choose a file to separate." if setup.origin == "upload" else "Press Record, then Stop."
    if setup.own_audio and setup.kind is None:
        return "Now say what is in it, and the lab will pick a model that fits."
    if setup.kind == "stems" and len(setup.estimates) < 2:
        return "Add the other tool's stems: at least two."
    if setup.names_sources or setup.is_live:
        if not set(names := inputs.source_names(setup)) <= set(inputs.nameable_sources(setup)):
            return "A voice that you chose has been deleted. Choose another in its place."
        if setup.origin == "mix" and not set(setup.chosen) <= set(inputs.mixable_sources(setup)):
            return "A source that you chose has no audio to mix. Choose another in its place."
        if len(names) < 2:
            return "Choose at least two sources."
        if setup.is_live and names.count("speech") > 1:
            return "Live, the lab cannot tell two strangers apart. Train them under Your voices."
    return None


def splits_songs(model: Model) -> bool:
    """Return whether a model suits only songs. A plug-in that needs nothing suits any mixture."""
    return model.for_songs or (model.needs == "nothing" and not model.plugin)


def is_vq(model: Model) -> bool:
    return "size" in model.options


def is_conversation(setup: Setup, sources: Sequence[Source]) -> bool:
    return setup.counts_people or named_speakers(sources) is not None


def usable_models(setup: Setup, sources: Sequence[Source]) -> list[Model]:
    conversation = is_conversation(setup, sources)

    def fits(model: Model) -> bool:
        if conversation and model.splits_any_conversation:
            return True
        if splits_songs(model):
            return setup.is_song
        given = {
            "sources": sources,
            "references": inputs.reference_names(setup),
            "estimates": inputs.given_estimates(setup),
        }
        return model.needs == "nothing" or len(given[model.needs]) >= 2

    return [
        model
        for model in MODELS.values()
        if fits(model)
        and not (model.missing_dependency() or model.refusal(sources, conversation=conversation))
        and not (setup.is_live and why_not_live(model, sources))
    ]


def default_model(setup: Setup, sources: Sequence[Source]) -> Model:
    if setup.kind and (name := KINDS[setup.kind].model):
        return MODELS[name]
    if _defaults_to_paper(setup):
        return MODELS[_OPENING_MODEL]
    best = best_model(sources, conversation=is_conversation(setup, sources))
    return MODELS[_OPENING_MODEL] if setup.is_live and why_not_live(best, sources) else best


def better_than(model: Model, setup: Setup, sources: Sequence[Source]) -> Model | None:
    return stand_ins.better_than(model, sources, conversation=is_conversation(setup, sources))


def _defaults_to_paper(setup: Setup) -> bool:
    """Return whether the paper's model is the default. Unknown voices get the best model instead."""
    bundled = setup.origin in ("example", "mix")
    return bundled and not (setup.is_song or setup.counts_people or "speech" in inputs.source_names(setup))


def shared_sizes(sources: Sequence[Source]) -> list[int]:
    return sorted(set.intersection(*(set(source.sizes) for source in sources))) if sources else []


def in_effect(setup: Setup, sources: Sequence[Source]) -> Effect:
    model, differences = _model(setup, sources)
    conversation = is_conversation(setup, sources)
    count = setup.people if setup.counts_people else inputs.source_names(setup).count("speech")
    if conversation and 0 < count < (marked := sum(not each.is_background for each in sources)):
        differences.append(f"Your marks name {marked} people, so there are {marked}, not {count}.")
    chosen = filter_for(model, Settings(filter=setup.filter))
    effective = options.effective(model, chosen, filter_named=setup.filter is not None)
    values: dict[str, Any] = {}
    for key in effective.keys() & setup.options.keys():
        with suppress(SepcoreError):  # it was asked of another plug-in, whose parameter has this name
            values[key] = options.clamp(effective[key], setup.options[key])
    if (size := values.get("size")) and size not in shared_sizes(sources):
        differences.append(f"Not every source has a codebook of {size}, so each uses its largest.")
        del values["size"]
    elif size and not conversation and all(source.sizes[-1] == size for source in sources):
        del values["size"]
    if values.get("published") and not setup.own_audio:
        values["input_gain_db"] = -LISTENING_DB
    return Effect(model, chosen, settings_for(model, chosen, values), effective, differences)


def _model(setup: Setup, sources: Sequence[Source]) -> tuple[Model, list[str]]:
    asked, conversation = MODELS[setup.model] if setup.model else None, is_conversation(setup, sources)
    if asked and asked in usable_models(setup, sources):
        # It may have been chosen for an example, and would do far worse on strangers without a word.
        better = None if _defaults_to_paper(setup) else better_than(asked, setup, sources)
        return asked, [
            f"You chose {asked.title}; {better.title} usually does better on such audio."
        ] if better else []
    model = default_model(setup, sources)
    if conversation and len(sources) < 2 and asked:
        return model, [
            f"{model.title} stands in for {asked.title}, as one person is all there is to separate."
        ]
    if asked:
        return model, [f"{model.title} stands in for {asked.title}{_why_not(asked, setup, sources)}"]
    note = not _defaults_to_paper(setup) and stand_ins.instead_of_best(
        model, sources, conversation=conversation
    )
    return model, [note] if note else []


def _why_not(model: Model, setup: Setup, sources: Sequence[Source]) -> str:
    """Return the end of a sentence that says why a model cannot run on this mixture."""
    if setup.is_live and (reason := why_not_live(model, sources)):
        return f". {reason}"
    if splits_songs(model):
        return ", which is not installed here." if setup.is_song else ", which is for songs."
    if setup.is_song and model.needs == "sources":
        return ", which is not for songs."
    conversation = is_conversation(setup, sources)
    if sources and (refusal := model.refusal(sources, conversation=conversation)):
        return f". {stand_ins.without_advice(refusal)}"
    return f", which {_MISSING.get(model.needs, 'cannot run here')}."


def make_request(setup: Setup, named: Sequence[Source], effect: Effect) -> Request:
    """Build the pipeline's request. `named` are the sources of `inputs.source_names`."""
    needs = effect.model.needs
    if needs == "sources":
        return conversation_request(setup, named, effect.settings) or plan(effect.settings, named)
    return plan(
        effect.settings,
        references=inputs.reference_names(setup) if needs == "references" else (),
        estimates=inputs.stem_names(inputs.given_estimates(setup)) if needs == "estimates" else (),
    )


def conversation_request(setup: Setup, named: Sequence[Source], settings: Settings) -> Request | None:
    """Return the request with the visitor's marks in it, or None if it is not a conversation.

    Marks that name more people than were asked for raise the number.
    """
    count: int | None = setup.people
    if not setup.counts_people:
        if not (named_speakers(named) and (speakers := plan(settings, named).speakers)):
            return None
        count = speakers.count
    marked = SpeakerRequest(None, fixed_turns(setup.marks))
    backgrounds = [source for source in named if source.is_background]
    return plan(
        settings, backgrounds, people=max(count, len(marked.names)) if count else "auto", turns=marked.turns
    )
