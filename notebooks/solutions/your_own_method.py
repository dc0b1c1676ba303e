"""Solutions to notebook 4."""

from typing import Annotated

import numpy as np

import sepcore


def subtraction(spectrum, rate, *, strength: Annotated[float, sepcore.Range(0, 50)] = 2.0):
    """Take what is steady for noise."""
    power = abs(spectrum) ** 2
    noise = np.broadcast_to(strength * np.median(power, axis=0), power.shape)
    return np.stack([np.maximum(power - noise, 0), noise])


def advantage(first, second):
    differences = np.subtract(first, second)
    return differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))


def misi(mixture, powers, transform, *, rounds: Annotated[int, sepcore.Range(0, 100)] = 10):
    """Find phases that fit the magnitudes and the mixture."""
    samples = len(mixture) * transform.hop - transform.padding
    spectra = sepcore.reference.continuous_mask(powers) * mixture
    for _ in range(rounds):
        heard = transform.forward(transform.inverse(spectra, samples))
        spectra = np.sqrt(powers) * np.exp(1j * np.angle(heard))
        spectra += (mixture - spectra.sum(axis=0)) / len(spectra)
    return spectra
