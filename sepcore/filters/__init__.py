"""Filters turn a mixture and each source's power into the sources."""

import lazy_loader

# Lazily, so that the options in this package can be read without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
