"""Itakura-Saito NMF with a fixed dictionary for each source (Févotte, Bertin & Durrieu 2009)."""

import numpy as np

from sepcore._numerics.factorisation import LEAST, Factors, fit_sources, typical_spectra, unit_mean, unit_sums
from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.stft import model_transform

ATOMS = 128

# Against the mean power. The plain divergence minds a faint bin as much as a loud one,
# and so spends the atoms on hiss and room tone.
_FLOOR = 0.3
_SPARSITY = 0.1
_STEADINESS = 0.1
_CONTRAST = 0.8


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
    if block.settings.published:
        factors = fit_sources(heard, dictionaries, iterations=50, floor=1e-6)
        powers = np.stack([each.power for each in factors])
    else:
        factors = fit_sources(heard, dictionaries, iterations=30, floor=_FLOOR, prior=_favour_few_atoms)
        factors = [Factors(_smooth(each.activations), each.dictionary) for each in factors]
        powers = np.stack([each.power for each in factors])
        # The fit is surer of each source's share than it should be.
        shares = powers ** np.float32(_CONTRAST)
        powers = shares * (powers.sum(axis=0) / shares.sum(axis=0))
    return Estimate(block.widen(powers * np.float32(mean)), tuple(factors))


NMF = Model(
    name="nmf",
    title="NMF",
    summary="Itakura-Saito NMF: each frame is a weighted sum of the sources' typical spectra.",
    needs="sources",
    estimate=_estimate,
    transform=lambda rate, _: model_transform(rate),
)
