"""Paying for compilation and slow imports before anyone waits on them."""

import numpy as np

from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.pipeline import separate
from sepcore.sources.training import MIN_SECONDS, train
from sepcore.stft import MODEL_RATE


def warm_up(*, songs: bool = True) -> None:
    """Run every built-in model and filter once on a moment of noise.

    Args:
        songs: Also training and the models built on librosa, which take longer than all the rest.
    """
    noise = np.random.default_rng(0).standard_normal((2, 2 * int(MIN_SECONDS) * MODEL_RATE), np.float32)
    stems = noise[:, : MODEL_RATE // 4]
    mixture = stems.sum(axis=0)
    for name in [name for name, each in FILTERS.items() if not each.plugin]:
        separate(mixture, MODEL_RATE, references=stems, model="oracle", filter=name, iterations=1)
    options = {"iterations": 1, "monotone": True, "update_powers": True, "auto_phase": True}
    separate(mixture, MODEL_RATE, references=stems, model="oracle", filter="anisotropic", **options)  # type: ignore[arg-type]
    separate(mixture, MODEL_RATE, estimates=stems, tau=1)
    for model in MODELS.values():
        if model.needs == "sources" and not model.for_songs:
            separate(mixture, MODEL_RATE, ["allison", "nsh"], model=model.name, size=50)
        elif model.needs == "nothing" and songs and not model.plugin:
            separate(noise[0, : 2 * MODEL_RATE], MODEL_RATE, model=model.name)
    if songs:
        train(noise[0], MODEL_RATE, name="noise", sizes=[2])
