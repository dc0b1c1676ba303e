"""The flags for `Settings`, made from the options' declarations."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import sepcore
from sepcore.errors import SepcoreError
from sepcore.options import Option
from sepcore.settings import OPTIONS, Settings

PluginOption = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="Run this file, which registers models or filters."),
]
_ValuesOption = Annotated[
    list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="Set a parameter of a plug-in.")
]


def _plugin_values(texts: Sequence[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise SepcoreError(f"--option takes NAME=VALUE, such as exponent=2, not {text!r}.")
    pairs = (text.split("=", 1) for text in texts)
    return {name.strip().replace("-", "_"): value.strip() for name, value in pairs}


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

    of_plugins = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in (("plugins", PluginOption), ("plugin_values", _ValuesOption))
    ]

    @wraps(command)
    def run(*, plugins: list[Path] | None, plugin_values: list[str] | None, **arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name) for flag in flags}
        settings = Settings(**values, options=_plugin_values(plugin_values or []))
        if plugins:
            sepcore.load_plugins(*plugins)
        command(settings=settings, **arguments)

    parameters = [
        each
        for parameter in inspect.signature(command).parameters.values()
        for each in ([*flags, *of_plugins] if parameter.name == "settings" else [parameter])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
