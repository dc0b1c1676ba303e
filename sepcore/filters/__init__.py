"""The registry of filters, in the order that the page and the command line list them."""

from sepcore.errors import SepcoreError
from sepcore.filters import masks
from sepcore.filters.base import Channel, Filter, Filtered
from sepcore.settings import Settings

FILTERS: dict[str, Filter] = {entry.name: entry for entry in (masks.CONTINUOUS, masks.BINARY)}


def get_filter(name: str) -> Filter:
    if name not in FILTERS:
        raise SepcoreError(f"Unknown filter {name!r}: choose from {', '.join(FILTERS)}.")
    return FILTERS[name]


def apply_filter(channel: Channel, settings: Settings) -> Filtered:
    """Run the chosen filter."""
    return get_filter(settings.filter).apply(channel, settings)
