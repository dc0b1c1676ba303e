"""Itakura-Saito NMF with a fixed dictionary for each source (Févotte, Bertin & Durrieu 2009)."""

from dataclasses import dataclass

import numpy as np

from sepcore._numerics.factorisation import LEAST, Factors, fit_sources, typical_spectra, unit_mean, unit_sums
from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.settings import Presets
from sepcore.stft import model_transform

ATOMS = 128

_SPARSITY = 0.1
_STEADINESS = 0.1
_CONTRAST = 0.8


@dataclass(frozen=True, kw_only=True)
class NmfRecipe:
    """How the activations are fitted.

    Attributes:
        floor: Added to every power, against the mean power. The plain divergence minds a faint bin as much
            as a loud one, and so spends the atoms on hiss and room tone.
        regularised: Favour few, steady atoms, and soften the shares.
    """

    updates: int
    floor: float
    regularised: bool


PRESETS = Presets(
    default=NmfRecipe(updates=30, floor=0.3, regularised=True),
    published=NmfRecipe(updates=50, floor=1e-6, regularised=False),
    departures="NMF minimises the plain divergence, with no floor, sparsity or smoothing.",
)


@dataclass(frozen=True, eq=False)
class NmfFit:
    """The NMF model's working: each source's activations and dictionary."""

    factors: tuple[Factors, ...]


def learn_dictionary(power: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Spectra (atoms, bins) of unit sum that describe `power` (frames, bins).

    They are typical whole spectra. Atoms learnt by NMF itself are parts of spectra, which build
    another voice as readily as their own.
    """
    return typical_spectra(power, ATOMS, seed=seed)


def _smooth(rows: np.ndarray) -> np.ndarray:
    """Each frame's mean with its neighbours, weighted ¼, ½, ¼."""
    padded = np.concatenate([rows[:1], rows, rows[-1:]])
    return (padded[:-2] + padded[2:]) / 4 + rows / 2


def _favour_few_atoms(activations: np.ndarray) -> None:
    """Move one source's power towards its leading atoms, and its level towards that of nearby frames."""
    level = activations.sum(axis=1, keepdims=True)
    activations *= (activations / level) ** np.float32(_SPARSITY)
    level *= (_smooth(level) / level) ** np.float32(_STEADINESS)
    activations *= level / activations.sum(axis=1, keepdims=True)
    np.maximum(activations, LEAST, out=activations)


def _estimate(block: ModelInput) -> Estimate:
    heard, mean = unit_mean(block.band**2)
    dictionaries = [unit_sums(source.dictionary[:, : heard.shape[1]]) for source in block.sources]
    recipe = PRESETS.pick(block.settings)
    prior = _favour_few_atoms if recipe.regularised else None
    factors = fit_sources(heard, dictionaries, iterations=recipe.updates, floor=recipe.floor, prior=prior)
    if recipe.regularised:
        factors = [Factors(_smooth(each.activations), each.dictionary) for each in factors]
    powers = np.stack([each.power for each in factors])
    if recipe.regularised:
        # The fit is surer of each source's share than it should be.
        shares = powers ** np.float32(_CONTRAST)
        powers = shares * (powers.sum(axis=0) / shares.sum(axis=0))
    return Estimate(block.widen(powers * np.float32(mean)), NmfFit(tuple(factors)))


NMF = Model(
    name="nmf",
    title="NMF",
    summary="Itakura-Saito NMF: each frame is a weighted sum of the sources' typical spectra.",
    needs="sources",
    estimate=_estimate,
    transform=lambda rate, _: model_transform(rate),
    presets=PRESETS,
)
