"""Paying for compilation and slow imports before anyone waits on them."""

from typing import Any

import numpy as np

from sepcore.diarisation.hmm import forward_backward
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.pipeline.separating import separate
from sepcore.sources.training import MIN_SECONDS, train
from sepcore.stft import MODEL_RATE


def warm_up(*, songs: bool = True) -> None:
    """Run every built-in model and filter once on a moment of noise.

    Args:
        songs: Also what is slow to prepare and seldom needed at once, such as training and librosa.
    """
    noise = np.random.default_rng(0).standard_normal((2, 2 * int(MIN_SECONDS) * MODEL_RATE), np.float32)
    stems = noise[:, : MODEL_RATE // 4]
    mixture = stems.sum(axis=0)

    def on_true_powers(**settings: Any) -> None:
        separate(mixture, MODEL_RATE, references=stems, model="oracle", iterations=1, **settings)

    # In the order in which a visitor is likely to need them: the page's own choices come first.
    built_in = [model for model in MODELS.values() if not model.plugin]
    on_true_powers(filter="anisotropic")
    separate(mixture, MODEL_RATE, estimates=stems, kappa=1, tau=1)
    for model in built_in:
        if model.needs == "sources" and not model.for_songs:
            separate(mixture, MODEL_RATE, ["allison", "nsh"], model=model.name, size=50)
    forward_backward(np.zeros((3, 2)), np.ones(3))
    for name in [name for name, each in FILTERS.items() if not each.plugin]:
        on_true_powers(filter=name)
    on_true_powers(filter="anisotropic", monotone=True, update_powers=True)
    if songs:
        on_true_powers(filter="consistent", published=True)
        for model in built_in:
            if model.needs == "nothing":
                separate(noise[0, : 2 * MODEL_RATE], MODEL_RATE, model=model.name)
        train(noise[0], MODEL_RATE, name="noise", sizes=[2])
