"""`sepcore list`."""

from typing import Any

from sepcore.cli.output import JsonOption, print_json, print_table


def list_all(as_json: JsonOption = False) -> None:
    """List the bundled sources, models, filters and examples."""
    from sepcore.filters import FILTERS
    from sepcore.models import MODELS
    from sepcore.sources.bundled import SOURCES
    from sepcore.sources.examples import EXAMPLES

    registries: dict[str, dict[str, Any]] = {
        "sources": SOURCES,
        "models": MODELS,
        "filters": FILTERS,
        "examples": EXAMPLES,
    }
    summaries = {
        kind: {name: entry.summary for name, entry in each.items()} for kind, each in registries.items()
    }
    if as_json:
        print_json(summaries)
        return
    for kind, entries in summaries.items():
        print(kind.title())
        print_table(list(entries.items()))
