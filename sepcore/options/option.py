"""Declaring an option, once: its checks, flag, control, link and export are all derived from that.

An option is an annotated field of `Settings`, or an annotated keyword parameter of a plug-in. Nothing here
imports NumPy, so that `sepcore --help` can list the options at once.
"""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from sepcore.errors import SepcoreError

Value = bool | int | float | str | None

PLUGIN_PREFIX = "option."

_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_SWITCH_WORDS |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Range:
    """A range holds every number from `low` to `high`, both included. `step` is only a slider's.

    Examples:
        >>> from typing import Annotated
        >>> Exponent = Annotated[float, sepcore.Range(0.1, 4)]
    """

    low: float
    high: float
    step: float | None = None

    def __post_init__(self) -> None:
        ends = self.low, self.high
        if not (all(_is_number(end) and math.isfinite(end) for end in ends) and self.low < self.high):
            raise SepcoreError(f"A Range needs two finite numbers, the lower first, not {ends!r}.")
        if self.step is not None and not (_is_number(self.step) and 0 < self.step <= self.high - self.low):
            raise SepcoreError(f"A Range's step must be above 0 and fit in it, not {self.step!r}.")


@dataclass(frozen=True, eq=False)
class Option:
    """An option is one choice that a user can make. `declare` fills in `name`, `kind` and `default`.

    Attributes:
        label: The text beside its control.
        help: One sentence, for the flag and the control.
        range: The numbers that are valid.
        useful: The part of `range` that a slider offers, if not all of it.
        choices: For text: what each valid value means.
        metavar: Stands for the value in `--help`.
        yields_to: For a switch: another option which, when given, turns it off.
        default: None leaves the value to the method's presets.
        of_plugin: Whether it is a plug-in's parameter, whose value lies in `Settings.options`.
    """

    label: str
    help: str = ""
    range: Range | None = None
    useful: Range | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    metavar: str | None = None
    yields_to: str | None = None
    name: str = ""
    kind: type = float
    default: Value = None
    of_plugin: bool = False

    @property
    def key(self) -> str:
        """The key names it in a link or a form, where a plug-in's `iterations` must differ from ours."""
        return PLUGIN_PREFIX + self.name if self.of_plugin else self.name

    @property
    def flag(self) -> str:
        return f"--option {self.name}" if self.of_plugin else "--" + self.name.replace("_", "-")

    @property
    def slider(self) -> tuple[float, float, float] | None:
        """A slider has a lowest value, a highest value and a step. Other controls give None."""
        if not (span := self.useful or self.range):
            return None
        round_step = 10.0 ** math.floor(math.log10((span.high - span.low) / 30))
        return span.low, span.high, span.step or (1 if self.kind is int else round_step)

    def check(self, value: object) -> Value:
        """Return the value as its plain Python type, or raise an error that says what is valid."""
        if value is None and self.default is None:
            return None
        if self.range:
            check_range(
                self.name, "None" if value is None else value, self.range.low, self.range.high,
                whole=self.kind is int,
            )  # fmt: skip
        elif self.choices:
            if not (isinstance(value, str) and value in self.choices):
                raise SepcoreError(f"Unknown {self.name} {value!r}: choose from {', '.join(self.choices)}.")
        elif not (getattr(value, "ndim", 0) == 0 and value in (True, False)):
            raise SepcoreError(f"{self.name} must be true or false, not {value!r}.")
        return self.kind(value)

    def parse(self, value: object) -> Value:
        """Check a value that may still be text, as in a link or after `--option`."""
        if isinstance(value, str) and self.kind is bool:
            value = _SWITCH_WORDS.get(value.lower(), value)
        elif isinstance(value, str) and self.range:
            try:
                value = float(value)
            except ValueError:
                return self.check(value)
        if self.kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)
        return self.check(value)


def declare(name: str, annotation: Any, default: Value) -> Option:
    """Make an option of `name: Annotated[kind, Option(...) or Range(...) or "help"] = default`."""
    kind, *metadata = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    if get_origin(kind) in (Union, UnionType):
        kinds = [each for each in get_args(kind) if each is not NoneType]
        kind = kinds[0] if len(kinds) == 1 else kind
    option = Option(name.replace("_", " ").capitalize())
    for item in metadata:
        if isinstance(item, Option):
            option = item
        elif isinstance(item, Range):
            option = replace(option, range=item)
        elif isinstance(item, str):
            option = replace(option, help=item)
    if get_origin(kind) is Literal and all(isinstance(each, str) for each in get_args(kind)):
        kind, option = str, replace(option, choices=dict.fromkeys(get_args(kind), ""))
    option = replace(option, name=name, kind=kind, default=default)
    needed = {float: option.range, int: option.range, str: option.choices, bool: not option.range}
    if not (isinstance(kind, type) and needed.get(kind)):
        raise SepcoreError(
            f"{name} must be annotated as Annotated[float, sepcore.Range(low, high)], "
            'the same with int, as bool, or as Literal["one", "other"].'
        )
    return replace(option, default=option.check(default))


def check_range(label: str, value: object, low: float, high: float, *, whole: bool = False) -> None:
    """Refuse a value that is neither None nor a number from `low` to `high`."""
    if value is None:
        return
    is_number = isinstance(value, numbers.Integral) if whole else _is_number(value)
    if not (is_number and low <= value <= high):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise SepcoreError(f"{label} must be {kind} from {low:g} to {high:g}, not {value!r}.")


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real)
