"""SDR, SIR, SAR and SNR (Peharz & Pernkopf, §5.1), from the signals' inner products alone.

The Gram matrix holds those products, so any sum of the signals is given here as a vector of weights on them.
"""

import math
from collections.abc import Sequence

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.metrics.tracks import Track, common_shape, spans

# Energies come from differences of float64 sums, so a ratio beyond 120 dB is mostly rounding.
RESOLUTION = 1e-12
_BLOCK = 1 << 13
_MAX_RESIDUAL = 0.1  # of a signal's energy; lossy codecs leave less than this
_NEGLIGIBLE = 1e-3  # of the mixture's energy


def gram_matrix(tracks: Sequence[Track]) -> np.ndarray:
    """Return the inner products (channels, tracks, tracks) of the tracks less their means, in one pass."""
    channels, samples = common_shape(tracks)
    # A last row of ones makes the same product give each signal's sum.
    rows = np.ones((channels, len(tracks) + 1, min(samples, _BLOCK)))
    moments = np.zeros((channels, len(tracks) + 1, len(tracks) + 1))
    for start, stop in spans(0, samples, _BLOCK):
        block = rows[..., : stop - start]
        for row, track in enumerate(tracks):
            block[:, row] = track.read(start, stop)
        with np.errstate(invalid="ignore", over="ignore"):
            moments += block @ block.swapaxes(1, 2)
    products, sums = moments[:, :-1, :-1], moments[:, :-1, -1:]
    raw = products.diagonal(axis1=1, axis2=2)
    for track, energies in zip(tracks, raw.T, strict=True):
        if not np.isfinite(energies).all():
            raise SepcoreError(f"{track.label} has a sample that is NaN or infinite.")
    gram = products - sums * sums.swapaxes(1, 2) / samples
    varies = gram.diagonal(axis1=1, axis2=2) > RESOLUTION * raw
    return gram * varies[:, :, None] * varies[:, None, :]


def pseudo_inverse(gram: np.ndarray) -> np.ndarray:
    """Invert a Gram matrix at unit energies, so that a quiet source is not mistaken for rounding."""
    norms = np.sqrt(gram.diagonal(axis1=1, axis2=2))
    scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    scales = scale[:, :, None] * scale[:, None, :]
    return np.linalg.pinv(gram * scales, rcond=RESOLUTION, hermitian=True) * scales


def adds_up(gram: np.ndarray, references: np.ndarray, mixture: np.ndarray, noise: np.ndarray) -> bool:
    """Tell whether the references' sum, at some gain, is the mixture, and needs each of them to be so.

    `references` has a row of weights for each. The mixture may hold any amount of the `noise`.
    """

    def energy(weights: np.ndarray) -> float:
        return float((gram @ weights @ weights).sum())

    def explained(summed: np.ndarray) -> float:
        basis = np.stack([summed, noise])
        overlaps = basis @ gram @ mixture
        return float(np.einsum("ci,cij,cj->", overlaps, pseudo_inverse(basis @ gram @ basis.T), overlaps))

    summed = references.sum(axis=0)
    whole = explained(summed)
    explained_by_references = whole - explained(0 * summed)
    shares = [energy(each) / (energy(summed) or 1) for each in references]
    return whole >= (1 - _MAX_RESIDUAL) * energy(mixture) and all(
        whole - explained(summed - each) >= _MAX_RESIDUAL * share * explained_by_references
        for each, share in zip(references, shares, strict=True)
        if share > _NEGLIGIBLE
    )


def why_silent(gram: np.ndarray, estimate: np.ndarray, source: int) -> str | None:
    if not gram[:, source, source].any():
        return "The reference is silent."
    return None if (gram @ estimate @ estimate).sum() > 0 else "The estimate is silent."


def energy_ratios(
    gram: np.ndarray, inverse: np.ndarray, estimate: np.ndarray, source: int, sources: int
) -> dict[str, float | str]:
    """Return each ratio in dB, or why it is undefined. `gram` starts with the references, then any noise."""

    def energy(weights: np.ndarray) -> float:
        return float((weights[..., None, :] @ gram @ weights[..., None]).sum())

    def ratio(wanted: np.ndarray, unwanted: np.ndarray, if_infinite: str) -> float | str:
        above, below = energy(wanted), energy(unwanted)
        if above <= RESOLUTION * whole:
            return "The estimate holds none of its reference."
        return if_infinite if below <= RESOLUTION * whole else 10 * math.log10(above / below)

    if reason := why_silent(gram, estimate, source):
        return dict.fromkeys(("sdr", "sir", "sar", "snr", "si_sdr"), reason)

    own, whole = gram[:, source, source], energy(estimate)
    known = inverse.shape[-1]
    place = np.arange(len(estimate))
    overlaps = gram @ estimate
    explained = np.zeros_like(overlaps)
    explained[:, :known] = (inverse @ overlaps[:, :known, None])[..., 0]  # c = B†ŝ
    target = explained * (place == source)
    noise = explained * (place >= sources)
    interference = explained - target - noise
    # Le Roux et al. 2019 project on the target alone.
    scaled = overlaps * (place == source) / np.where(own > 0, own, 1)[:, None]

    exact = "The estimate equals its reference."
    no_leak = "There is no other source." if sources == 1 else "Nothing is left of the other sources."
    no_noise = "No noise was added." if known == sources else "Nothing is left of the noise."
    found = {
        "sdr": ratio(target, estimate - target, exact),  # eq. 5
        "sir": ratio(target, interference, no_leak),  # eq. 6
        "sar": ratio(explained, estimate - explained, "The estimate has no artefacts."),  # eq. 8
        "snr": ratio(target + interference, noise, no_noise),  # eq. 7
        "si_sdr": ratio(scaled, estimate - scaled, exact),
    }
    # B†B has a 1 on its diagonal only for a column that the others cannot stand in for.
    distinct = (inverse[:, source] * gram[:, source, :known]).sum(axis=-1) > 0.999
    if (own[~distinct] > 0).any():
        found["sdr"] = found["sir"] = "The reference is a copy or a mix of the other references."
    return found
