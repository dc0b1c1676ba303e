from .base import Filter as Filter
from .base import Filtered as Filtered
from .base import FilterInput as FilterInput
from .registry import FILTERS as FILTERS
from .registry import apply_filter as apply_filter
from .registry import filter_for as filter_for
from .registry import get_filter as get_filter
