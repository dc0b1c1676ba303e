"""Plug-ins: plain functions on arrays that become models and filters. See docs/plugins.md."""

import lazy_loader

# Lazily, so that a command which names no plug-in does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
