"""Paying for compilation and slow imports before anyone waits on them."""

import numpy as np

from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.pipeline import separate
from sepcore.stft import MODEL_RATE


def warm_up() -> None:
    """Run every model and filter once on a moment of noise."""
    stems = np.random.default_rng(0).standard_normal((2, MODEL_RATE // 4), np.float32)
    mixture = stems.sum(axis=0)
    for name in FILTERS:
        separate(mixture, MODEL_RATE, estimates=stems, filter=name, iterations=1)
    separate(mixture, MODEL_RATE, estimates=stems, filter="anisotropic", monotone=True, update_powers=True)
    for model in MODELS.values():
        if model.needs in ("sources", "nothing"):
            sources = ["allison", "nsh"] if model.needs == "sources" else []
            separate(mixture, MODEL_RATE, sources, model=model.name, size=50)
