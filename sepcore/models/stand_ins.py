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


def instead_of_asked(used: Model, asked: Model, sources: Sequence[Source]) -> str:
    objection = asked.refusal(sources) if sources or asked.needs != "sources" else None
    objection = objection or asked.lacking()
    reason = (
        f". {_without_advice(objection)}"
        if objection
        else f", which {_MISSING['nothing' if asked.for_songs else asked.needs]}"
    )
    return f"{used.title} stands in for {asked.title}{reason}"


def instead_of_best(used: Model, sources: Sequence[Source]) -> str | None:
    """For a model that nobody named. None if there is no better one for trained sources."""
    if used.needs != "sources":
        return None
    best, network = best_model(sources), MODELS["neural"]
    if used is not best:
        return f"{used.title} stands in for {best.title}, the best model, as a setting asks for the paper's."
    if used is MODELS["linear-vq"] and (objection := network.objection(sources)):
        return f"{used.title} stands in for {network.title}, the best model. {_without_advice(objection)}"
    return None


def better_than(model: Model, sources: Sequence[Source]) -> Model | None:
    """The best model, if it is a network and so far ahead of this one. Among the others none always wins."""
    if model.needs != "sources" or model.for_songs:
        return None
    best = best_model(sources)
    return None if best in (model, MODELS["linear-vq"]) else best


def _without_advice(objection: str) -> str:
    """A refusal ends by naming a model to choose, which has been done by now."""
    return objection.partition(" Choose ")[0]
