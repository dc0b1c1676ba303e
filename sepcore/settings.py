"""The choices that steer a separation: the options of every method, gathered in one value."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, get_origin

from sepcore.errors import SepcoreError, check_type
from sepcore.options import PLUGIN_PREFIX, Option, Range, Value, declare
from sepcore.options.phase import PhaseOptions
from sepcore.options.vq import VqOptions

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Parameters = TypeVar("Parameters", bound="DataclassInstance")


@dataclass(frozen=True, kw_only=True)
class TransformOptions:
    """These options choose the STFT, for models that are not tied to one."""

    window_ms: Annotated[
        float | None,
        Option(
            "Window (ms)",
            "STFT frame length, for models not tied to one. Longer resolves pitch; shorter, time.",
            Range(4, 512, 4),
            metavar="MS",
        ),
    ] = None
    overlap: Annotated[
        float | None,
        Option(
            "Overlap",
            "Share of an STFT frame that the next one covers; the nearest of 1/2, 2/3, 3/4 ... 9/10 is used.",
            Range(0.5, 0.9),
            useful=Range(0.5, 0.875, 0.125),
            metavar="SHARE",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class StageOptions:
    """These options apply whatever the model and the filter."""

    consistent: Annotated[
        bool, Option("Then make it consistent", "Apply consistent Wiener filtering after the filter.")
    ] = False
    published: Annotated[bool, Option("Exactly as published", "The method exactly as its paper has it.")] = (
        False
    )
    power_error_db: Annotated[
        float,
        Option(
            "Error on the powers (dB)",
            "Corrupt the powers with a seeded random error of this standard deviation, as an experiment.",
            Range(0, 40),
            useful=Range(0, 20, 0.5),
            metavar="DB",
        ),
    ] = 0.0


class _HashableValues(dict[str, Value]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True, kw_only=True)
class Settings(StageOptions, TransformOptions, PhaseOptions, VqOptions):
    """Settings name a model and a filter, and set their options. `None` asks for the best default.

    Attributes:
        model: Name of what estimates each source's power.
        filter: Name of what turns the powers into sources.
        options: Values of plug-ins' parameters, by name.

    Examples:
        >>> sepcore.Settings(filter="anisotropic", kappa=2).given()
        {'kappa': 2.0}
    """

    model: str | None = None
    filter: str | None = None
    options: Mapping[str, Value] = _HashableValues()

    def __post_init__(self) -> None:
        check_type("model", self.model, str | None, "a name")
        check_type("filter", self.filter, str | None, "a name")
        check_type("options", self.options, Mapping, "a dict")
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.check(getattr(self, name)))
        object.__setattr__(self, "options", _HashableValues(sorted(self.options.items())))
        if self.published and self.decoding not in (None, "best-pair"):
            raise SepcoreError(
                f"The published method takes the best pair, so it cannot decode by {self.decoding}."
            )

    @classmethod
    def from_keys(cls, values: Mapping[str, Any]) -> "Settings":
        """Make settings from "model", "filter" and options' keys. Any other name is a plug-in's."""
        ours = {each.name for each in fields(cls)}
        others = {key.removeprefix(PLUGIN_PREFIX): value for key, value in values.items() if key not in ours}
        known = {key: value for key, value in values.items() if key in ours}
        check_type("options", known.get("options", {}), Mapping, "a dict")
        known["options"] = {**known.get("options", {}), **others}
        return cls(**known)

    def given(self) -> dict[str, Value]:
        """Return the options that are not left at their defaults, by key."""
        values = {name: getattr(self, name) for name in OPTIONS}
        ours = {name: value for name, value in values.items() if value != OPTIONS[name].default}
        return ours | {PLUGIN_PREFIX + name: value for name, value in self.options.items()}

    def value_of(self, option: Option) -> Value:
        if option.of_plugin:
            return self.options.get(option.name, option.default)
        return getattr(self, option.name)

    def flags(self) -> list[str]:
        """Return the arguments that ask `sepcore separate` for these settings."""
        words = []
        for key, value in ({"model": self.model, "filter": self.filter} | self.given()).items():
            if key.startswith(PLUGIN_PREFIX):
                words += ["--option", f"{key.removeprefix(PLUGIN_PREFIX)}={value}"]
            elif value is not None:
                words += ["--" + key.replace("_", "-"), *([] if value is True else [str(value)])]
        return words


OPTIONS: dict[str, Option] = {
    each.name: declare(each.name, each.type, each.default)  # type: ignore[arg-type]
    for each in fields(Settings)
    if get_origin(each.type) is Annotated
}
"""Every option of the built-in methods, by name."""


def options_named(*names: str) -> dict[str, Option]:
    """Return these built-in options, for a model's or a filter's `options`."""
    return {name: OPTIONS[name] for name in names}


@dataclass(frozen=True, kw_only=True)
class Presets(Generic[Parameters]):
    """Presets are a method's sets of parameters, each an instance of one dataclass.

    Attributes:
        true_powers: In place of `default` when the powers come from the true sources.
        with_prior: In place of `default` if the model gives a phase and none of `without_prior` is given.
        published: The paper's values, if the method has a paper that `default` departs from.
        departures: How `published` differs, in a sentence for users.
    """

    default: Parameters
    true_powers: Parameters | None = None
    with_prior: Parameters | None = None
    without_prior: tuple[str, ...] = ()
    published: Parameters | None = None
    departures: str = ""

    def pick(self, settings: Settings, true_powers: bool = False, has_prior: bool = False) -> Parameters:
        """Return the preset that applies, with the options that the user gave put in."""
        given, changes = settings.given(), {}
        preset = (
            (settings.published and self.published)
            or (has_prior and given.keys().isdisjoint(self.without_prior) and self.with_prior)
            or (true_powers and self.true_powers)
            or self.default
        )
        for name in OPTIONS.keys() & {each.name for each in fields(preset)}:
            if OPTIONS[name].yields_to in given:
                changes[name] = False
            elif name in given:
                changes[name] = given[name]  # type: ignore[assignment]
        return replace(preset, **changes)
