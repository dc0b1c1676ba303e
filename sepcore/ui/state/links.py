"""A link is a set-up as a query string. It holds nothing of the visitor's own."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

from sepcore.errors import SepcoreError
from sepcore.ui.state import options
from sepcore.ui.state.holdings import SLOTS
from sepcore.ui.state.state import Holdings, Setup

VERSION = 2

_DEFAULTS = Holdings()
_MIXTURE = {
    "example": ("example", "stems", "snr_db", "level_db", "hide_truth"),
    "mix": (*SLOTS, "take", "ratio_db", "snr_db", "level_db", "hide_truth"),
}
_CONVERSATION = ("people", "start")
_METHOD = ("model", "filter", "show")
_SONGS_OF_VERSION_1 = ("guitar", "four-stems")  # they opened on the true powers
_MAX_VALUES = 100
_SENTENCE_ENDS = ".,;:!?)]>\"'”’»"  # what a link picks up from the text around it


def is_public(setup: Setup) -> bool:
    """Return whether a link can carry the mixture."""
    return setup.origin == "example" or (setup.origin == "mix" and not any(map(setup.voice, setup.chosen)))


def method_values(setup: Setup) -> dict[str, Any]:
    values = {"model": setup.model, "filter": setup.filter} | setup.options
    return {name: value for name, value in values.items() if value is not None}


def write(setup: Setup) -> str:
    """Return the query string of the values that differ from the defaults."""
    values = method_values(setup) | ({} if setup.show == "estimate" else {"show": setup.show})
    if is_public(setup):
        given, default = dict(setup), dict(getattr(_DEFAULTS, setup.origin))
        names = _MIXTURE[setup.origin] + (_CONVERSATION if setup.counts_people else ())
        mixture = {name: given[name] for name in names if given[name] != default[name]}
        values = ({"origin": "mix"} if setup.origin == "mix" else {}) | mixture | values
    text = {name: value if isinstance(value, str) else _number(value) for name, value in values.items()}
    return urlencode({"v": VERSION, **text}) if text else ""


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def read(query: Any) -> dict[str, Any]:
    """Return a link's values, which are not yet validated."""
    if not isinstance(query, str):
        raise SepcoreError("That is not a link.")
    values = dict(parse_qsl(query.rstrip(_SENTENCE_ENDS), keep_blank_values=True)[:_MAX_VALUES])
    version = values.get("v", str(VERSION))
    if version not in ("1", str(VERSION)):
        raise SepcoreError("This link was made by a newer sepcore, so it could not be opened.")
    if version == "1":
        values.setdefault("filter", "continuous")
        if values.get("example") in _SONGS_OF_VERSION_1:
            values.setdefault("model", "oracle")
        if values.get("size") == "0":  # stood for the largest
            del values["size"]
    # Sites add parameters of their own to a link that is shared.
    known = {"origin", *_MIXTURE["example"], *_MIXTURE["mix"], *_CONVERSATION, *_METHOD, *options.keys()}
    return {name: value for name, value in values.items() if name in known}


def in_order(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return values as gestures. `auto_phase` resets κ, so it goes before `kappa`."""
    order = {"model": 0, "filter": 0, "auto_phase": 1}
    return sorted(values.items(), key=lambda pair: order.get(pair[0], 2))
