"""Parting speakers by where they are, with the multichannel Wiener filter (Duong, Vincent & Gribonval 2010).

Each speaker has a *spatial covariance* in each bin: how their voice spreads over the channels. One change of
basis makes all of them nearly diagonal. In that basis the filter is a mask for each *beam*, so no matrix is
inverted for any frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepcore.stft import power

# Chosen on conversations of the validation speakers.
_LEAST_CONTRAST = 0.4  # below it, the phase network gains more than the channels do
_MASK_FLOOR = 0.003  # lets the channels give a sound to someone who was thought silent
_LOADING = 1e-4  # on the diagonal of a covariance whose trace is 1
_BORROWED_FRAMES, _NEIGHBOURS = 20, 17  # with few frames, a bin leans on the bins around it
_ROBUST_ITERATIONS, _BASIS_ITERATIONS, _POWER_ITERATIONS = 8, 8, 2
_TINY = np.float32(1e-30)


def spatial_covariance(spectrum: np.ndarray) -> np.ndarray:
    """Return (bins, channels, channels), with a trace of 1, from one speaker's STFT (channels, frames, bins).

    Frames that fit it badly count less, since they may hold someone else's breath or reply.
    """
    from scipy.ndimage import uniform_filter1d

    frames = spectrum.T.astype(np.complex128)  # (bins, frames, channels)
    magnitudes, weights = np.linalg.norm(frames, axis=2), np.ones(frames.shape[:2])
    borrowed = _BORROWED_FRAMES / (_BORROWED_FRAMES + frames.shape[1])
    for _ in range(_ROBUST_ITERATIONS):
        covariance = (frames.mT * weights[:, None]) @ frames.conj()
        covariance /= np.trace(covariance, axis1=1, axis2=2)[:, None, None] + 1e-300
        covariance += borrowed * (uniform_filter1d(covariance, _NEIGHBOURS, axis=0) - covariance)
        covariance += _LOADING * np.eye(len(spectrum))
        weights = magnitudes / (np.vecdot(frames, frames @ np.linalg.inv(covariance).mT).real + 1e-300)
    return covariance.astype(np.complex64)


class Beams(NamedTuple):
    """The basis (bins, beams, channels), and each speaker's gains in it, (speakers, bins, beams)."""

    basis: np.ndarray
    gains: np.ndarray

    @property
    def contrast(self) -> float:
        """How much a speaker's share differs between beams, from 0 to 1, between 125 Hz and 3 kHz."""
        shares = self.gains / self.gains.sum(axis=0)
        return float(np.ptp(shares[:, 8:192], axis=2).mean(axis=1).max())


def find_beams(covariances: Sequence[np.ndarray]) -> Beams | None:
    """Return None unless there are speakers in different places, each of whom has a covariance."""
    if len(covariances) < 2 or not all(map(np.size, covariances)):
        return None
    beams = _diagonalise(np.stack(covariances).astype(np.complex128))
    return beams if beams.contrast > _LEAST_CONTRAST else None


def multichannel_wiener(
    spectrum: np.ndarray, masks: np.ndarray, beams: Beams
) -> tuple[np.ndarray, np.ndarray]:
    """Return each speaker's expected value and power, both (speakers, channels, frames, bins).

    `masks` (speakers, frames, bins) are a first guess, made without the channels.
    """
    mixture = _mix(beams.basis, spectrum)
    observed = power(mixture) + _TINY
    observed /= observed.mean(axis=0)  # the scale of a bin changes no mask
    gains = beams.gains.transpose(0, 2, 1)[:, :, None].astype(np.float32)  # (speakers, beams, 1, bins)
    powers = (masks + np.float32(_MASK_FLOOR))[:, None]
    for _ in range(_POWER_ITERATIONS):
        modelled = (powers * gains).sum(axis=0)
        modelled *= (observed / modelled).mean(axis=0)
        fit = (gains * (observed / modelled**2)).sum(axis=1) / (gains / modelled).sum(axis=1)
        powers = powers * np.sqrt(fit)[:, None]
    shares = powers * gains
    shares /= shares.sum(axis=0)
    back = np.linalg.inv(beams.basis)
    expected = np.stack([_mix(back, share * mixture) for share in shares])
    variances = np.stack([_mix(power(back), share * (1 - share) * power(mixture)) for share in shares])
    return expected, power(expected) + variances


def _diagonalise(covariances: np.ndarray) -> Beams:
    """Use iterative projection, as independent vector analysis does."""
    _, bins, channels, _ = covariances.shape
    basis = np.tile(np.eye(channels, dtype=complex), (bins, 1, 1))

    def gains() -> np.ndarray:
        return np.vecdot(basis, basis @ covariances).real

    for _ in range(_BASIS_ITERATIONS):
        for beam, own in enumerate(np.moveaxis(gains(), 2, 0)):
            weighted = (covariances / own[..., None, None]).mean(axis=0)
            row = np.linalg.inv(basis @ weighted)[..., beam].conj()
            basis[:, beam] = row / np.sqrt(np.vecdot(row, (row[:, None] @ weighted)[:, 0]).real)[:, None]
    return Beams(basis, gains())


def _mix(matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Multiply (rows, columns) in each bin with (columns, frames, bins)."""
    return np.einsum("fij,jtf->itf", matrices.astype(values.dtype), values)
