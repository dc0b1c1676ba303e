"""Spectrograms, masks and scores, drawn with matplotlib.

Each function returns the axes that it drew on. Jupyter shows the figure; a script calls `pyplot.show()`, or
`axes.figure.savefig(path)`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
