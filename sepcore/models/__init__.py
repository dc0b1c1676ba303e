"""Models say how loud each source is in each bin."""

import lazy_loader

# Lazily, so that the options in this package can be read without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
