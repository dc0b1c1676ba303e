"""The page: Gradio's tabs and controls around a player of our own. See docs/page.md for how the parts fit."""

from sepcore.ui.server.launching import launch
from sepcore.ui.server.quotas import HOSTED, LOCAL, Quotas

__all__ = ["HOSTED", "LOCAL", "Quotas", "launch"]
