"""Single-channel source separation.

Time is always the last axis of audio, (sources, channels, samples), and frequency that of a spectrogram,
(sources, channels, frames, bins).
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sepcore.audio import read_audio, write_audio
    from sepcore.catalog import load_source
    from sepcore.errors import SepcoreError
    from sepcore.examples import load_example
    from sepcore.metrics import Scores, evaluate
    from sepcore.mixing import Mix, mix
    from sepcore.pipeline import Separation, separate
    from sepcore.settings import Settings
    from sepcore.source import Source
    from sepcore.source_file import read_source, save_source
    from sepcore.training import train
    from sepcore.warmup import warm_up

__all__ = [
    "Mix",
    "Scores",
    "Separation",
    "SepcoreError",
    "Settings",
    "Source",
    "evaluate",
    "load_example",
    "load_source",
    "mix",
    "read_audio",
    "read_source",
    "save_source",
    "separate",
    "train",
    "warm_up",
    "write_audio",
]

# Loaded at first use, so that `sepcore --help` waits for neither NumPy nor numba.
_MODULES = {
    "audio": ("read_audio", "write_audio"),
    "catalog": ("load_source",),
    "errors": ("SepcoreError",),
    "examples": ("load_example",),
    "metrics": ("Scores", "evaluate"),
    "mixing": ("Mix", "mix"),
    "pipeline": ("Separation", "separate"),
    "settings": ("Settings",),
    "source": ("Source",),
    "source_file": ("read_source", "save_source"),
    "training": ("train",),
    "warmup": ("warm_up",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"sepcore.{module}"), name)
    raise AttributeError(f"module 'sepcore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
