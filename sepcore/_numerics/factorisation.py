"""Non-negative factors of power spectrograms: power (frames, bins) ≈ activations @ dictionary."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

LEAST = np.float32(1e-12)  # keeps factors positive, and clear of slow subnormal numbers
_CLUSTERED_FRAMES = 8000
_CLUSTERING_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Factors:
    """One source: `activations` (frames, atoms) of a `dictionary` (atoms, bins) whose rows add up to 1."""

    activations: np.ndarray
    dictionary: np.ndarray

    @property
    def power(self) -> np.ndarray:
        return self.activations @ self.dictionary


def unit_sums(spectra: np.ndarray) -> np.ndarray:
    """Positive float32 rows that add up to 1; an empty row becomes flat."""
    spectra = spectra.astype(np.float32) + np.float32(1e-30)
    return np.maximum(spectra / spectra.sum(axis=1, keepdims=True), LEAST)


def typical_spectra(power: np.ndarray, atoms: int, *, seed: int = 0) -> np.ndarray:
    """A dictionary of at most `atoms` mean spectra, by spherical k-means on the frames' shapes."""
    rng = np.random.default_rng(seed)
    power = power[rng.permutation(len(power))[:_CLUSTERED_FRAMES]]
    energy = power.sum(axis=1, dtype=np.float64) + 1e-30
    # Loud frames matter more, though far less than their power says; so do loud bins.
    weights = (energy / energy.max()) ** 0.25
    shapes = unit_sums(power)
    points = shapes**0.4
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    atoms = min(atoms, len(points))
    centres = points[rng.choice(len(points), atoms, replace=False, p=weights**2 / (weights**2).sum())]
    for _ in range(_CLUSTERING_ROUNDS):
        members = np.zeros((atoms, len(points)), np.float32)
        members[(points @ centres.T).argmax(axis=1), np.arange(len(points))] = weights
        members = members[members.any(axis=1)]
        centres = members @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return unit_sums(members @ shapes)


def _gradient_parts(power: np.ndarray, factors: Factors, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """(P + ε)/(V + ε)² and 1/(V + ε), whose difference is the slope of the divergence."""
    inverse = factors.power
    inverse += np.float32(floor)
    np.reciprocal(inverse, out=inverse)
    ratio = power + np.float32(floor)
    ratio *= inverse
    ratio *= inverse
    return ratio, inverse


def fit_factors(
    power: np.ndarray,
    dictionary: np.ndarray,
    *,
    iterations: int,
    floor: float,
    learn: bool = False,
    prior: Callable[[np.ndarray], None] | None = None,
) -> Factors:
    """Lower the Itakura-Saito divergence of V + ε from P + ε (Févotte, Bertin & Durrieu 2009).

    Args:
        power: P, at a mean of about 1.
        floor: ε. The divergence heeds every bin above it alike, and those below it little.
        learn: Update the dictionary too.
        prior: Changes the activations in place after each update.
    """
    atoms = len(dictionary)
    activations = np.repeat(power.sum(axis=1, keepdims=True) / atoms + LEAST, atoms, axis=1)
    for _ in range(iterations):
        ratio, inverse = _gradient_parts(power, Factors(activations, dictionary), floor)
        activations *= (ratio @ dictionary.T) / (inverse @ dictionary.T)
        np.maximum(activations, LEAST, out=activations)
        if prior:
            prior(activations)
        if learn:
            ratio, inverse = _gradient_parts(power, Factors(activations, dictionary), floor)
            dictionary = dictionary * (activations.T @ ratio) / (activations.T @ inverse)
            activations *= dictionary.sum(axis=1)
            dictionary = unit_sums(dictionary)
    return Factors(activations, dictionary)


def fit_sources(
    power: np.ndarray,
    dictionaries: list[np.ndarray],
    *,
    iterations: int,
    floor: float,
    prior: Callable[[np.ndarray], None] | None = None,
) -> list[Factors]:
    """Explain a mixture's `power` by the sum of sources with fixed dictionaries; `prior` acts on each."""
    edges = np.cumsum([len(dictionary) for dictionary in dictionaries])[:-1]

    def on_each(activations: np.ndarray) -> None:
        for own in np.split(activations, edges, axis=1) if prior else ():
            prior(own)  # type: ignore[misc]

    joint = fit_factors(power, np.vstack(dictionaries), iterations=iterations, floor=floor, prior=on_each)
    return list(map(Factors, np.split(joint.activations, edges, axis=1), dictionaries))


def unit_mean(power: np.ndarray) -> tuple[np.ndarray, float]:
    """`power` over its mean, and that mean; silence stays as it is."""
    mean = float(power.mean(dtype=np.float64))
    return (power / np.float32(mean) if mean > 1e-37 else power), mean
