"""Reading a plug-in's function: its name, docstring and parameters become its help, flags and controls."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from sepcore.errors import SepcoreError
from sepcore.options import Option, Range, declare
from sepcore.settings import Settings

_NAME = re.compile(r"\w[\w-]{0,63}")


@dataclass(frozen=True, eq=False)
class Plugin:
    """A plug-in is a user's function that serves as a model or a filter.

    Attributes:
        options: Its parameters that have defaults, by key.
        wants_transform: Whether it has a parameter `transform`, for the STFT in use.
        code: Its source text as it was when registered; empty if Python does not have it.
        file: Where it was written, if that is a file.
    """

    function: Callable[..., Any]
    name: str
    options: dict[str, Option]
    wants_transform: bool
    code: str
    file: Path | None

    @property
    def title(self) -> str:
        words = re.sub("[-_]", " ", self.name).strip()
        return words[:1].upper() + words[1:]

    @property
    def summary(self) -> str:
        """The summary is the first paragraph of the function's docstring."""
        return " ".join((inspect.getdoc(self.function) or "A plug-in.").split("\n\n")[0].split())

    def call(self, *inputs: object, settings: Settings, transform: object) -> object:
        values: dict[str, object] = {each.name: settings.value_of(each) for each in self.options.values()}
        if self.wants_transform:
            values["transform"] = transform
        with running(self.name):
            return self.function(*inputs, **values)


@contextmanager
def running(name: str) -> Iterator[None]:
    """Let the exceptions of a user's code reach its author with their tracebacks."""
    try:
        yield
    except OSError as error:
        # Callers would take it for their own failure to read or write, and report that in one line.
        raise RuntimeError(f"The plug-in {name!r} failed: {error}") from error
    except Exception as error:
        error.add_note(f"Raised by the plug-in {name!r}.")
        raise


def read_plugin(function: Callable[..., Any], name: str | None, inputs: Sequence[str]) -> Plugin:
    """Describe a function as a plug-in. `inputs` are the arguments that it must take first."""
    if not callable(function):
        raise SepcoreError(f"A plug-in must be a function, not {function!r}.")
    name = getattr(function, "__name__", "") if name is None else name
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise SepcoreError(f"A plug-in cannot be called {name!r}: give name= of letters, digits, _ and -.")
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    first, rest = parameters[: len(inputs)], parameters[len(inputs) :]
    if sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in first) < len(inputs):
        raise SepcoreError(f"The plug-in {name!r} must take ({', '.join(inputs)}) first.")
    named = [each for each in rest if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    try:
        options = [_option(each) for each in named if each.name != "transform"]
    except SepcoreError as error:
        raise SepcoreError(f"In the plug-in {name!r}, {error}") from error
    code, file = "", None
    with suppress(OSError, TypeError):
        code = textwrap.dedent(inspect.getsource(function))
        file = Path(inspect.getfile(inspect.unwrap(function))).resolve(strict=True)
    return Plugin(function, name, {each.key: each for each in options}, len(options) < len(named), code, file)


def _option(parameter: inspect.Parameter) -> Option:
    default = parameter.default
    if default is parameter.empty:
        raise SepcoreError(f"{parameter.name} needs a default value.")
    annotation = type(default) if parameter.annotation is parameter.empty else parameter.annotation
    if annotation in (int, float) and isinstance(default, int | float):
        # A slider needs ends, and a visitor must not be able to ask for a billion iterations.
        limit = 10 * abs(default) or 10
        annotation = Annotated[annotation, Range(-limit if default < 0 else 0, limit)]
    return replace(declare(parameter.name, annotation, default), of_plugin=True)
