"""Write docs/api.md from the docstrings and the options: python -m scripts.api_reference"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import sepcore
from sepcore.lazy import cached_property
from sepcore.options import Option
from sepcore.settings import OPTIONS
from sepcore.sources.source import Codebook
from sepcore.stft import Transform

DOCS = Path(__file__).parents[1] / "docs"

_INTRODUCTION = """\
# API reference

Look up arguments, shapes and units here; [Python](python.md) is the place to start. The examples assume:

```python
import numpy as np
import sepcore

mixed, rate = sepcore.load_example("woman-man")
```

This page is made from the docstrings, by `python -m scripts.api_reference`."""

# Not exported, but public results hold them.
_HELD = Transform, Codebook
_SECTION = re.compile(
    r"^(Args|Attributes|Returns|Raises|Examples?):\n((?:(?: {4}.*)?(?:\n|$))+)", re.MULTILINE
)


def public_objects() -> dict[str, dict[str, Any]]:
    """By section, and then by the name that a user writes."""

    def members(module: ModuleType) -> dict[str, Any]:
        found = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
        # Functions, then classes.
        return dict(sorted(found.items(), key=lambda item: (inspect.isclass(item[1]), item[0])))

    top = members(sepcore)
    own = {name: each for name, each in top.items() if not inspect.ismodule(each)}
    held = {f"{each.__module__}.{each.__name__}": each for each in _HELD}
    modules = {name: members(each) for name, each in top.items() if inspect.ismodule(each)}
    return {"sepcore": own | held, **modules}


def documented_members(kind: type) -> dict[str, Any]:
    """A class's methods and properties, as functions. One with no docstring is not public."""
    found = {}
    for name, member in vars(kind).items():
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(kind, name, None)
        if not name.startswith("_") and inspect.isroutine(function) and function.__doc__:
            found[name] = function
    return found


def reference_text() -> str:
    sections = public_objects()
    parts = [_INTRODUCTION]
    for title, objects in sections.items():
        parts.append(f"## {title}")
        if title != "sepcore":
            parts.append(_markdown(getattr(sepcore, title.split(".")[1])))
        headings = {name: _heading(name, each) for name, each in objects.items()}
        parts.append(" · ".join(f"[{name.split('.')[-1]}](#{anchor(headings[name])})" for name in objects))
        for name, each in objects.items():
            parts += _entry(name, each)
    return _link_papers("\n\n".join(parts)) + "\n"


def anchor(heading: str) -> str:
    """A heading's address on its page, as GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def papers() -> list[str]:
    """The bibliography's headings, which are the forms in which papers are cited."""
    return re.findall(r"^### (.*)", (DOCS / "bibliography.md").read_text("utf-8"), re.MULTILINE)


def _heading(name: str, each: Any) -> str:
    """Addresses ignore case, so `Mix` would otherwise share that of `mix`."""
    return f"class {name}" if inspect.isclass(each) else name


def _entry(name: str, each: Any) -> Iterator[str]:
    yield f"### {_heading(name, each)}"
    if not inspect.isclass(each):
        yield f"`{name.split('.')[-1]}{_signature(each)}`"
    yield _markdown(each)
    if each is sepcore.Settings:
        yield "\n".join(
            ["| Option | Values | Meaning |", "|---|---|---|", *map(_option_row, OPTIONS.values())]
        )
    for member, function in documented_members(each).items() if inspect.isclass(each) else ():
        is_property = isinstance(vars(each)[member], property | cached_property)
        yield f"**`.{member}{'' if is_property else _signature(function)}`** {_markdown(function)}"


def _signature(function: Any) -> str:
    """Without types, which the text gives as shapes."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def _option_row(option: Option) -> str:
    span = option.range
    values = f"{span.low:g} to {span.high:g}" if span else ", ".join(option.choices) or "True or False"
    return f"| `{option.name}` | {values} | {option.help} |"


def _markdown(each: Any) -> str:
    if not each.__doc__:
        raise SystemExit(f"{each.__name__} is public, so it needs a docstring.")

    def section(match: re.Match[str]) -> str:
        title, body = match[1], textwrap.dedent(match[2]).strip()
        if title.startswith("Example"):
            return f"```pycon\n{body}\n```\n\n"
        if title in ("Args", "Attributes"):
            return re.sub(r"^(\S[^:]*):", r"- `\1`:", re.sub(r"\n +", " ", body), flags=re.MULTILINE) + "\n\n"
        return f"{title}: {body[0].lower()}{body[1:]}\n\n"

    return _SECTION.sub(section, inspect.cleandoc(each.__doc__)).strip()


def _link_papers(text: str) -> str:
    for paper in papers():
        text = text.replace(paper, f"[{paper}](bibliography.md#{anchor(paper)})")
    return text


if __name__ == "__main__":
    (DOCS / "api.md").write_text(reference_text(), "utf-8")
