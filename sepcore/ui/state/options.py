"""The options that the models and filters declare, as far as the page lets a visitor move them."""

from contextlib import suppress
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.filters.base import Filter
from sepcore.models import MODELS
from sepcore.models.base import Model
from sepcore.options import Option, Value
from sepcore.pipeline.request import options_of
from sepcore.settings import OPTIONS

_SET_BY_THE_LAB = "input_gain_db"


def _methods() -> list[Model | Filter]:
    return [*MODELS.values(), *FILTERS.values()]


def keys() -> list[str]:
    """Read anew each time, since plug-ins add to them."""
    every = dict.fromkeys([*OPTIONS, *(key for method in _methods() for key in method.options)])
    return [key for key in every if key != _SET_BY_THE_LAB]


def acting(model: Model, chosen: Filter, *, filter_named: bool) -> dict[str, Option]:
    """Those with an effect. Only a paper's model, or a paper's filter that was named, runs as published."""
    methods = (model, chosen) if filter_named else (model,)
    has_paper = any(method.presets and method.presets.published for method in methods)
    idle = {_SET_BY_THE_LAB, *(() if has_paper else ("published",))}
    return {key: option for key, option in options_of(model, chosen).items() if key not in idle}


def nearest(option: Option, value: Any) -> Value:
    """The value, or a number brought within the slider's range: its box lets any be typed."""
    if not option.slider:
        return option.parse(value)
    low, high, _ = option.slider
    try:
        number = min(max(float(value), low), high)
        return option.parse(round(number) if option.kind is int else number)
    except (TypeError, ValueError, OverflowError) as error:
        raise SepcoreError(f"{option.name} is not a number.") from error


def accept(key: str, value: Any) -> Value:
    """A checked value. Two plug-ins may declare one name differently, so it need only suit one of them."""
    if key not in keys():
        raise SepcoreError(f"There is no setting called “{key[:40]}”.")
    declared = [OPTIONS[key]] if key in OPTIONS else [m.options[key] for m in _methods() if key in m.options]
    for read in (_exactly, nearest):
        for option in declared:
            with suppress(SepcoreError):
                return read(option, value)
    option = declared[0]
    takes = f"one of {', '.join(option.choices)}" if option.choices else "on or off"
    raise SepcoreError(
        f"“{option.label}” takes {'a number' if option.slider else takes}, not “{str(value)[:40]}”."
    )


def _exactly(option: Option, value: Any) -> Value:
    if (near := nearest(option, value)) != option.parse(value):
        raise SepcoreError("It is beyond the slider's ends.")
    return near
