"""The flags for `Settings`, made from the options' declarations."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from sepcore.options import Option
from sepcore.settings import OPTIONS, Settings


def _parameter(name: str, kind: Any, default: Any, flag: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
    )


def _flag_for(option: Option) -> inspect.Parameter:
    flag = typer.Option(option.flag, metavar="|".join(option.choices) or option.metavar, help=option.help)
    kind = option.kind | None if option.default is None else option.kind
    return _parameter(option.name, kind, option.default, flag)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each setting, in the place of its keyword-only parameter `settings`."""
    flags = [
        _parameter(
            name,
            str | None,
            None,
            typer.Option(metavar="NAME", help=f"See `sepcore list`. By default {best}."),
        )
        for name, best in (("model", "the best for these sources"), ("filter", "the best for the model"))
    ]
    flags += map(_flag_for, OPTIONS.values())

    @wraps(command)
    def run(**arguments: Any) -> None:
        settings = Settings(**{flag.name: arguments.pop(flag.name) for flag in flags})
        command(settings=settings, **arguments)

    parameters = [
        each
        for parameter in inspect.signature(command).parameters.values()
        for each in (flags if parameter.name == "settings" else [parameter])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
