"""Filters turn a mixture and each source's power into the sources."""

from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.filters.registry import FILTERS, apply_filter, get_filter

__all__ = ["FILTERS", "Filter", "FilterInput", "Filtered", "apply_filter", "get_filter"]
