"""The registry of filters, in the order that the page and the command line list them."""

from sepcore.errors import SepcoreError
from sepcore.filters import complex_nmf, masks
from sepcore.filters.anisotropic import filters as anisotropic
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.consistent import filter as consistent
from sepcore.settings import Settings

FILTERS: dict[str, Filter] = {
    entry.name: entry
    for entry in (
        masks.CONTINUOUS,
        masks.BINARY,
        anisotropic.ANISOTROPIC,
        anisotropic.ANISOTROPIC_WIENER,
        consistent.CONSISTENT,
        complex_nmf.COMPLEX_NMF,
    )
}


def get_filter(name: str | None) -> Filter:
    if name is None or name not in FILTERS:
        raise SepcoreError(f"Unknown filter {name!r}: choose from {', '.join(FILTERS)}.")
    return FILTERS[name]


def apply_filter(channel: FilterInput, settings: Settings) -> Filtered:
    """Run the filter that the settings name and then, if asked, the consistent one."""
    chosen = get_filter(settings.filter)
    filtered = chosen.apply(channel, settings)
    if settings.consistent and chosen is not consistent.CONSISTENT:
        return consistent.make_consistent(channel, filtered, settings)
    return filtered
