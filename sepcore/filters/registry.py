"""The registry of filters, in the order that the page and the command line list them."""

from typing import Protocol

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


class _Model(Protocol):
    """All that the choice of a filter needs to know about a model."""

    @property
    def gives_phase(self) -> bool: ...


def filter_for(model: _Model, settings: Settings) -> Filter:
    """Return the filter that the settings name, or else the best for this model."""
    if settings.filter is not None:
        return get_filter(settings.filter)
    return anisotropic.ANISOTROPIC if model.gives_phase and not settings.published else masks.CONTINUOUS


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
