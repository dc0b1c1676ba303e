"""Making a mixture whose sources are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from sepcore.audio.arrays import as_numbers
from sepcore.errors import SepcoreError, check_type, each_of
from sepcore.options import check_range


@dataclass(frozen=True, eq=False)
class Mix:
    """A mono mixture and its parts, in float32. The references and the noise add up to the mixture.

    Attributes:
        mixture: (1, samples).
        references: (sources, 1, samples).
        noise: (1, samples), or None if none was added.
    """

    mixture: np.ndarray
    references: np.ndarray
    noise: np.ndarray | None = None


def mix(
    signals: Sequence[np.ndarray],
    *,
    ratio_db: float = 0,
    snr_db: float | None = None,
    level_db: float = 0,
    seed: int = 0,
) -> Mix:
    """Add 1-D signals, each at zero mean and unit variance, padded with zeros (Peharz & Pernkopf 2012, §5).

    Args:
        ratio_db: Level of the first signal over each other one; half raises it, half lowers them.
        snr_db: Power of the summed signals over that of added white Gaussian noise. None adds none.
        level_db: Gain on everything. Published VQ expects 0, which peaks far above full scale.
        seed: The seed of the noise.

    Examples:
        >>> louder_first = sepcore.mix(list(mixed.references[:, 0]), ratio_db=6)
        >>> louder_first.references.std(axis=(1, 2)).round(1)
        array([1.4, 0.7], dtype=float32)
    """
    check_type("ratio_db", ratio_db, Real, "a number")
    check_type("level_db", level_db, Real, "a number")
    check_type("seed", seed, Integral, "a whole number")
    check_range("seed", seed, 0, 2**64)
    check_range("The level ratio", ratio_db, -120, 120)
    check_range("The signal-to-noise ratio", snr_db, -120, 120)
    check_range("The level", level_db, -120, 120)
    if not (signals := list(each_of("signals", signals))):
        raise SepcoreError("There is nothing to mix.")
    standardised = [_standardise(signal, number) for number, signal in enumerate(signals, 1)]
    references = np.zeros((len(signals), 1, max(map(len, standardised))), np.float32)
    for index, signal in enumerate(standardised):
        gain_db = level_db + (ratio_db if index == 0 else -ratio_db) / 2
        references[index, 0, : len(signal)] = signal * 10 ** (gain_db / 20)
    clean = references.sum(axis=0)
    if snr_db is None:
        return Mix(clean, references)
    noise = white_noise(clean, snr_db, seed=seed)
    return Mix(clean + noise, references, noise)


def white_noise(signal: np.ndarray, snr_db: float, *, seed: int = 0) -> np.ndarray:
    """Draw float32 Gaussian noise of the signal's shape, at a signal-to-noise ratio of exactly `snr_db`."""
    noise = np.random.default_rng(seed).standard_normal(signal.shape, np.float32)
    noise *= np.float32(signal.std(dtype=np.float64) / noise.std() * 10 ** (-snr_db / 20))
    return noise


def _standardise(signal: np.ndarray, number: int) -> np.ndarray:
    values = as_numbers(signal, f"Signal {number}").astype(np.float64)
    if values.ndim != 1 or values.size == 0:
        raise SepcoreError(f"Signal {number} must have shape (samples,), not {values.shape}.")
    if not np.isfinite(values).all():
        raise SepcoreError(f"Signal {number} has a sample that is NaN or infinite.")
    if values.min() == values.max():
        raise SepcoreError(f"Signal {number} is silent, so it has no level to set.")
    return (values - values.mean()) / values.std()
