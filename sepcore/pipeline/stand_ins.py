"""Saying when a model runs in place of a better one, or of the one that was asked for, and why."""

from collections.abc import Sequence

from sepcore.models import MODELS, best_model
from sepcore.models.base import Model
from sepcore.sources.source import Source

_MISSING = {
    "sources": "needs a trained source for each stem.",
    "references": "needs the true sources.",
    "estimates": "needs another tool's stems.",
    "nothing": "splits a kind of sound that this mixture is not.",
}


def instead_of_asked(used: Model, asked: Model, sources: Sequence[Source], *, conversation: bool) -> str:
    refusal = (
        asked.refusal(sources, conversation=conversation) if sources or asked.needs != "sources" else None
    )
    refusal = refusal or asked.missing_dependency()
    reason = (
        f". {_without_advice(refusal)}"
        if refusal
        else f", which {_MISSING['nothing' if asked.for_songs else asked.needs]}"
    )
    return f"{used.title} stands in for {asked.title}{reason}"


def instead_of_best(used: Model, sources: Sequence[Source], *, conversation: bool) -> str | None:
    """Explain a model that nobody named. Return None if the networks would do no better."""
    if used.needs != "sources" or used.for_songs or used is (network := MODELS["neural"]):
        return None
    if refusal := network.refusal(sources, conversation=conversation):
        return f"{used.title} stands in for {network.title}, the best model. {_without_advice(refusal)}"
    return f"{used.title} stands in for {network.title}, the best model, as a setting asks for the paper's."


def better_than(model: Model, sources: Sequence[Source], *, conversation: bool) -> Model | None:
    """Return the best model if it is a network, and so far ahead. Among the others, none always wins."""
    if model.needs != "sources" or model.for_songs:
        return None
    best = best_model(sources, conversation=conversation)
    return None if best in (model, MODELS["linear-vq"]) else best


def _without_advice(refusal: str) -> str:
    """A refusal ends by naming a model to choose, which has been done by now."""
    return refusal.partition(" Choose ")[0]
