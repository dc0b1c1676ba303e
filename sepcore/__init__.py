"""Single-channel source separation.

Time is always the last axis of audio, (sources, channels, samples), and frequency that of a spectrogram,
(sources, channels, frames, bins).
"""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load at first use, so that `sepcore --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
