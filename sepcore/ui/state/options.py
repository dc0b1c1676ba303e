"""These functions fit the options that models and filters declare to the page's controls."""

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
    """Return every option's key. They are not cached, since plug-ins add to them."""
    every = dict.fromkeys([*OPTIONS, *(key for method in _methods() for key in method.options)])
    return [key for key in every if key != _SET_BY_THE_LAB]


def effective(model: Model, chosen: Filter, *, filter_named: bool) -> dict[str, Option]:
    """Return the options with an effect. `published` needs a paper's model, or its filter by name."""
    methods = (model, chosen) if filter_named else (model,)
    has_paper = any(method.presets and method.presets.published for method in methods)
    unused = {_SET_BY_THE_LAB, *(() if has_paper else ("published",))}
    return {key: option for key, option in options_of(model, chosen).items() if key not in unused}


def clamp(option: Option, value: Any) -> Value:
    """Parse a value, and bring a number within its slider's range."""
    if not option.slider:
        return option.parse(value)
    low, high, _ = option.slider
    try:
        number = min(max(float(value), low), high)
        return option.parse(round(number) if option.kind is int else number)
    except (TypeError, ValueError, OverflowError) as error:
        raise SepcoreError(f"{option.name} is not a number.") from error


def parse(key: str, value: Any) -> Value:
    """Validate a value. Two plug-ins may declare the same name, so it need suit only one of them."""
    if key not in keys():
        raise SepcoreError(f"There is no setting called “{key[:40]}”.")
    declared = [OPTIONS[key]] if key in OPTIONS else [m.options[key] for m in _methods() if key in m.options]
    for read in (_parse_in_range, clamp):
        for option in declared:
            with suppress(SepcoreError):
                return read(option, value)
    option = declared[0]
    takes = f"one of {', '.join(option.choices)}" if option.choices else "on or off"
    raise SepcoreError(
        f"“{option.label}” takes {'a number' if option.slider else takes}, not “{str(value)[:40]}”."
    )


def _parse_in_range(option: Option, value: Any) -> Value:
    if (near := clamp(option, value)) != option.parse(value):
        raise SepcoreError("It is beyond the slider's ends.")
    return near
