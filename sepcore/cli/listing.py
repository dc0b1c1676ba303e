"""`sepcore list`."""

from typing import Any

from sepcore.cli.flags import PluginOption
from sepcore.cli.output import JsonOption, print_json, print_table
from sepcore.options import Option


def list_all(as_json: JsonOption = False, plugins: PluginOption = None) -> None:
    """List the bundled sources, models, filters and examples."""
    from sepcore.filters import FILTERS
    from sepcore.models import MODELS
    from sepcore.plugins import load_plugins
    from sepcore.sources.bundled import SOURCES
    from sepcore.sources.examples import EXAMPLES

    load_plugins(*plugins or ())
    registries: dict[str, dict[str, Any]] = {
        "sources": SOURCES,
        "models": MODELS,
        "filters": FILTERS,
        "examples": EXAMPLES,
    }
    summaries = {
        kind: {name: _summary(entry) for name, entry in each.items()} for kind, each in registries.items()
    }
    if as_json:
        print_json(summaries)
        return
    for kind, entries in summaries.items():
        print(kind.title())
        print_table(list(entries.items()))


def _summary(entry: Any) -> str:
    """Return an entry's summary, with a plug-in's parameters, which `--help` does not list."""
    if not (plugin := getattr(entry, "plugin", None)):
        return entry.summary
    return " ".join([entry.summary, *map(_usage, plugin.options.values())])


def _usage(option: Option) -> str:
    span = option.range
    valid = f"{span.low:g} to {span.high:g}" if span else ", ".join(option.choices) or "true or false"
    return f"[{option.flag}={option.default}: {valid}{option.help and '. ' + option.help}]"
