"""Non-negative matrix factorisation (NMF): power (frames, bins) ≈ activations @ dictionary."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MIN_FACTOR = np.float32(1e-12)  # keeps factors positive, and clear of slow subnormal numbers
_MAX_CLUSTERED_FRAMES = 8000
_K_MEANS_ITERATIONS = 10


@dataclass(frozen=True, eq=False)
class Factors:
    """One source's `activations` H, (frames, atoms), and `dictionary` W, (atoms, bins) of unit sums."""

    activations: np.ndarray
    dictionary: np.ndarray

    @property
    def power(self) -> np.ndarray:
        """The modelled power V = H·W, (frames, bins)."""
        return self.activations @ self.dictionary


@dataclass(frozen=True, eq=False)
class NmfFit:
    """The factors of each source in a mixture, which the NMF model fits and complex NMF continues from."""

    factors: tuple[Factors, ...]


def normalise_rows(spectra: np.ndarray) -> np.ndarray:
    """Scale each row to positive float32 values that add up to 1. A row of zeros becomes flat."""
    spectra = spectra.astype(np.float32) + np.float32(1e-30)
    return np.maximum(spectra / spectra.sum(axis=1, keepdims=True), MIN_FACTOR)


def cluster_spectra(power: np.ndarray, atoms: int, *, seed: int = 0) -> np.ndarray:
    """Cluster the frames of `power` (frames, bins) into a dictionary of at most `atoms` spectra of unit sum.

    The method is spherical k-means. Its atoms are whole spectra, whereas those that NMF learns are parts of
    spectra, which build another voice as readily as their own.
    """
    rng = np.random.default_rng(seed)
    power = power[rng.permutation(len(power))[:_MAX_CLUSTERED_FRAMES]]
    energy = power.sum(axis=1, dtype=np.float64) + 1e-30
    # Loud frames matter more, though far less than their power says; so do loud bins.
    weights = (energy / energy.max()) ** 0.25
    shapes = normalise_rows(power)
    points = shapes**0.4
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    atoms = min(atoms, len(points))
    centres = points[rng.choice(len(points), atoms, replace=False, p=weights**2 / (weights**2).sum())]
    # A VQ model's frames repeat. Rounding would divide the frames between equal centres, so only one is kept.
    centres = centres[np.sort(np.unique(centres, axis=0, return_index=True)[1])]
    for _ in range(_K_MEANS_ITERATIONS):
        members = np.zeros((atoms, len(points)), np.float32)
        members[(points @ centres.T).argmax(axis=1), np.arange(len(points))] = weights
        members = members[members.any(axis=1)]
        centres = members @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return normalise_rows(members @ shapes)


def _gradient_parts(power: np.ndarray, factors: Factors, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Compute (P + ε)/(V + ε)² and 1/(V + ε), the negative and the positive part of the gradient."""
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
    regularise: Callable[[np.ndarray], None] | None = None,
) -> Factors:
    """Fit V + ε to P + ε by multiplicative Itakura-Saito updates (Févotte, Bertin & Durrieu 2009).

    Args:
        power: P, (frames, bins), at a mean of about 1.
        dictionary: W, (atoms, bins).
        floor: ε. The divergence heeds every bin above it alike, and those below it little.
        learn: Update the dictionary too.
        regularise: Changes the activations in place after each update.
    """
    atoms = len(dictionary)
    activations = np.repeat(power.sum(axis=1, keepdims=True) / atoms + MIN_FACTOR, atoms, axis=1)
    for _ in range(iterations):
        ratio, inverse = _gradient_parts(power, Factors(activations, dictionary), floor)
        activations *= (ratio @ dictionary.T) / (inverse @ dictionary.T)
        np.maximum(activations, MIN_FACTOR, out=activations)
        if regularise:
            regularise(activations)
        if learn:
            ratio, inverse = _gradient_parts(power, Factors(activations, dictionary), floor)
            dictionary = dictionary * (activations.T @ ratio) / (activations.T @ inverse)
            activations *= dictionary.sum(axis=1)
            dictionary = normalise_rows(dictionary)
    return Factors(activations, dictionary)


def fit_sources(
    power: np.ndarray,
    dictionaries: list[np.ndarray],
    *,
    iterations: int,
    floor: float,
    regularise: Callable[[np.ndarray], None] | None = None,
) -> list[Factors]:
    """Fit a mixture's `power` with the sum of sources with fixed dictionaries; `regularise` acts on each."""
    edges = np.cumsum([len(dictionary) for dictionary in dictionaries])[:-1]

    def regularise_each(activations: np.ndarray) -> None:
        if regularise:
            for source in np.split(activations, edges, axis=1):
                regularise(source)

    stacked = np.vstack(dictionaries)
    joint = fit_factors(power, stacked, iterations=iterations, floor=floor, regularise=regularise_each)
    return list(map(Factors, np.split(joint.activations, edges, axis=1), dictionaries))


def normalise_mean(power: np.ndarray) -> tuple[np.ndarray, float]:
    """Divide `power` by its mean, and return that mean too. Silence stays as it is."""
    mean = float(power.mean(dtype=np.float64))
    return (power / np.float32(mean) if mean > 1e-37 else power), mean
