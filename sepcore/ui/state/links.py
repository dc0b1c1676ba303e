"""A link is a set-up as a query string. It holds nothing of the visitor's own."""

from collections.abc import Mapping
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl, urlencode

from sepcore.errors import SepcoreError
from sepcore.ui.state import options
from sepcore.ui.state.holdings import SLOTS, Fader
from sepcore.ui.state.state import FIRST_EXAMPLE, Setup, fresh_holding

VERSION = 2

MIXTURES = {
    "example": ("example", "stems", "snr_db", "level_db", "hide_truth"),
    "mix": (*SLOTS, "take", "ratio_db", "snr_db", "level_db", "hide_truth"),
    "live": ("scene", *SLOTS, "ratio_db"),
}
_CONVERSATION = ("people", "start")
_METHOD = ("model", "filter", "show")
_SONGS_OF_VERSION_1 = ("guitar", "four-stems")  # they opened on the true powers
_MAX_VALUES = 100
_SENTENCE_ENDS = ".,;:!?)]>\"'”’»"  # what a link picks up from the text around it


def is_public(setup: Setup) -> bool:
    """Return whether a link can carry the mixture."""
    return setup.origin in MIXTURES and not any(map(setup.voice, (*setup.chosen, setup.you)))


def method_values(setup: Setup) -> dict[str, Any]:
    values = {"model": setup.model, "filter": setup.filter} | setup.options
    return {name: value for name, value in values.items() if value is not None}


def write(setup: Setup) -> str:
    """Return the query string of the values that differ from the defaults."""
    values = method_values(setup) | ({} if setup.show == "estimate" else {"show": setup.show})
    if is_public(setup):
        given, default = dict(setup), dict(fresh_holding(setup.recording), example=FIRST_EXAMPLE)
        names = MIXTURES[setup.origin] + (_CONVERSATION if setup.counts_people else ())
        mixture = {name: given[name] for name in names if given[name] != default[name]}
        values = ({} if setup.origin == "example" else {"origin": setup.origin}) | mixture | values
        values |= {
            f"{setting}.{stem}": value
            for stem, fader in setup.remix.items()
            for setting, value in fader.model_dump(exclude_defaults=True).items()
        }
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
    known = {"origin", *chain(*MIXTURES.values()), *_CONVERSATION, *_METHOD, *options.keys()}
    remix: dict[str, dict[str, str]] = {}
    for name, value in values.items():
        setting, _, stem = name.partition(".")
        if setting in Fader.model_fields and stem:
            remix.setdefault(stem, {})[setting] = value
    return {name: value for name, value in values.items() if name in known} | (
        {"remix": remix} if remix else {}
    )


def in_order(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return values as gestures. `auto_phase` resets κ, so it goes before `kappa`."""
    return sorted(values.items(), key=lambda pair: pair[0] != "auto_phase")
