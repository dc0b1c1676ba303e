"""Declaring an option once, so that its check, flag, control, link and export all follow.

Nothing here imports NumPy, or `sepcore --help` would wait for it.
"""

from sepcore.options.option import PLUGIN_PREFIX, Option, Range, Value, check_range, declare

__all__ = ["PLUGIN_PREFIX", "Option", "Range", "Value", "check_range", "declare"]
