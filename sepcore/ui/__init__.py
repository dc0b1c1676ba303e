"""The page: Gradio's tabs and controls around a player of our own. See docs/page.md for how the parts fit."""

from sepcore.ui.page.launching import launch
from sepcore.ui.runtime.quotas import HOSTED, LOCAL, Quotas

__all__ = ["HOSTED", "LOCAL", "Quotas", "launch"]
