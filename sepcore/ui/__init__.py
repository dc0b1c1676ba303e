"""This is the lab in the browser: Gradio's tabs around a player of our own. See docs/page.md."""

from sepcore.ui.page.launching import launch
from sepcore.ui.runtime.quotas import HOSTED, LOCAL, Quotas

__all__ = ["HOSTED", "LOCAL", "Quotas", "launch"]
