"""Saying when a model runs in place of a better one, or of the one that was asked for, and why."""

from collections.abc import Sequence

from sepcore.models import MODELS, best_model
from sepcore.models.base import Model
from sepcore.sources.source import Source


def instead_of_best(used: Model, sources: Sequence[Source], *, conversation: bool) -> str | None:
    """Explain a model that nobody named. Return None if the networks would do no better."""
    if used.needs != "sources" or used.for_songs or used is (network := MODELS["neural"]):
        return None
    if refusal := network.refusal(sources, conversation=conversation):
        return f"{used.title} stands in for {network.title}, the best model. {without_advice(refusal)}"
    return f"{used.title} stands in for {network.title}, the best model, as a setting asks for the paper's."


def better_than(model: Model, sources: Sequence[Source], *, conversation: bool) -> Model | None:
    """Return the best model if it is a network, and so far ahead. Among the others, none always wins."""
    if model.needs != "sources" or model.for_songs:
        return None
    best = best_model(sources, conversation=conversation)
    return None if best in (model, MODELS["linear-vq"]) else best


def without_advice(refusal: str) -> str:
    """A refusal ends by naming a model to choose, which has been done by now."""
    return refusal.partition(" Choose ")[0]
