"""Itakura-Saito NMF with a fixed dictionary for each source (Févotte, Bertin & Durrieu 2009)."""

from dataclasses import dataclass

import numpy as np

from sepcore._numerics.factorisation import (
    MIN_FACTOR,
    Factors,
    NmfFit,
    fit_sources,
    normalise_mean,
    normalise_rows,
)
from sepcore.models.base import Estimate, Live, Model, ModelInput
from sepcore.settings import Presets
from sepcore.stft import model_transform

# These are exponents, which apply where the fit is regularised.
_SPARSITY = 0.1  # on each atom's fraction of its source's activations
_TEMPORAL_SMOOTHING = 0.1  # on the ratio of a source's smoothed level to its own
_MASK_EXPONENT = 0.8


@dataclass(frozen=True, kw_only=True)
class NmfRecipe:
    """The parameters of the NMF model.

    Attributes:
        floor: What is added to every power, relative to the mean power. The plain divergence weighs a faint
            bin as much as a loud one, and so spends the atoms on hiss and room tone.
        regularised: Whether to favour sparse, smooth activations, and to soften the mask.
    """

    updates: int
    floor: float
    regularised: bool


PRESETS = Presets(
    default=NmfRecipe(updates=30, floor=0.3, regularised=True),
    published=NmfRecipe(updates=50, floor=1e-6, regularised=False),
    departures="NMF minimises the plain divergence, with no floor, sparsity or smoothing.",
)


def _smooth(rows: np.ndarray) -> np.ndarray:
    """Average each frame with its neighbours, with the weights ¼, ½, ¼."""
    padded = np.concatenate([rows[:1], rows, rows[-1:]])
    return (padded[:-2] + padded[2:]) / 4 + rows / 2


def _regularise(activations: np.ndarray) -> None:
    """Move one source's power towards its leading atoms, and its level towards that of nearby frames."""
    level = activations.sum(axis=1, keepdims=True)
    activations *= (activations / level) ** np.float32(_SPARSITY)
    level *= (_smooth(level) / level) ** np.float32(_TEMPORAL_SMOOTHING)
    activations *= level / activations.sum(axis=1, keepdims=True)
    np.maximum(activations, MIN_FACTOR, out=activations)


def _estimate(block: ModelInput) -> Estimate:
    power, mean = normalise_mean(block.band**2)
    dictionaries = [normalise_rows(source.dictionary[:, : power.shape[1]]) for source in block.sources]
    recipe = PRESETS.pick(block.settings)
    regularise = _regularise if recipe.regularised else None
    factors = fit_sources(
        power, dictionaries, iterations=recipe.updates, floor=recipe.floor, regularise=regularise
    )
    if recipe.regularised:
        factors = [Factors(_smooth(each.activations), each.dictionary) for each in factors]
    powers = np.stack([each.power for each in factors])
    if recipe.regularised:
        # The fit's own mask is harder than its accuracy warrants.
        softened = powers ** np.float32(_MASK_EXPONENT)
        powers = softened * (powers.sum(axis=0) / softened.sum(axis=0))
    return Estimate(block.widen(powers * np.float32(mean)), NmfFit(tuple(factors)))


NMF = Model(
    name="nmf",
    title="NMF",
    live=Live(),
    summary="Itakura-Saito NMF: each frame is a weighted sum of the sources' typical spectra.",
    needs="sources",
    estimate=_estimate,
    transform=lambda rate, _: model_transform(rate),
    presets=PRESETS,
)
