"""The role that each output of the network gets, given the sources that the user named."""

import itertools
from collections.abc import Sequence

from sepcore.networks.speech import SLOTS, VOICES
from sepcore.sources.source import Source

_STRANGERS = ("female", "male", "speech")


def roles_of(sources: Sequence[Source]) -> list[str]:
    """Return one role for each source. A role that tells nobody apart becomes "speech", the best known."""
    roles = [_role(source) for source in sources]
    roles = ["speech" if role in VOICES and roles.count(role) > 1 else role for role in roles]
    if len(set(roles) & set(_STRANGERS)) == 1:
        return ["speech" if role in _STRANGERS else role for role in roles]
    return roles


def allowed_orders(roles: Sequence[str]) -> list[list[int]]:
    """Return the orders in which the network's outputs may fit the stems, its own first."""

    def alike(first: str, second: str) -> bool:
        # Anyone could be a woman or a man, but beside a name "speech" is the other person.
        return first == second or {first, second} in ({"speech", "female"}, {"speech", "male"})

    return [
        list(order)
        for order in itertools.permutations(range(len(roles)))
        if all(alike(role, roles[output]) for role, output in zip(roles, order, strict=True))
    ]


def check_sources(sources: Sequence[Source]) -> str | None:
    if not all(source.bundled for source in sources):
        if len(sources) > 2:
            return "With trained sources, the neural model separates at most two. Choose linear-vq."
        return None
    if len(sources) > SLOTS:
        return f"The neural model separates at most {SLOTS} sources, not {len(sources)}. Choose linear-vq."
    if sum(_role(source) == "background" for source in sources) > 1:
        return (
            "The neural model separates speech from speech, or from one other sound, "
            "but at least two of these sources are not speech. Choose linear-vq."
        )
    return None


def _role(source: Source) -> str:
    return "background" if source.is_background else source.name
