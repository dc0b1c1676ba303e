"""Itakura-Saito NMF with a fixed dictionary for each source (Févotte, Bertin & Durrieu 2009)."""

import numpy as np

ATOMS = 50
_TRAINING_FRAMES = 1200
_TRAINING_ITERATIONS = 40
_FLOOR = 1e-3


def learn_dictionary(power: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Power spectra (atoms, bins), each of unit sum, whose mixes describe `power` (frames, bins)."""
    rng = np.random.default_rng(seed)
    power = power[rng.permutation(len(power))[:_TRAINING_FRAMES]].astype(np.float32)
    floor = np.float32(_FLOOR * power.mean() + 1e-12)
    power += floor
    atoms = power[rng.integers(len(power), size=(ATOMS, 2))].mean(axis=1)
    atoms /= atoms.sum(axis=1, keepdims=True)
    gains = power.sum(axis=1, keepdims=True) / ATOMS * rng.uniform(0.5, 1.5, (len(power), ATOMS)).astype("f")
    for _ in range(_TRAINING_ITERATIONS):
        inverse = 1 / (gains @ atoms + floor)
        gains *= ((power * inverse * inverse) @ atoms.T) / (inverse @ atoms.T) + 1e-3
        inverse = 1 / (gains @ atoms + floor)
        atoms *= (gains.T @ (power * inverse * inverse)) / (gains.T @ inverse)
        scale = atoms.sum(axis=1)
        atoms = np.maximum(atoms / scale[:, None], 1e-12)
        gains = np.maximum(gains * scale, 1e-12)
    return atoms
