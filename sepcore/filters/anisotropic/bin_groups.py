"""A channel in groups of 16 neighbouring bins, which is how the anisotropic kernels read it.

Frequencies are independent of one another, so a group fills one SIMD vector and can run all its iterations
within the cache.
"""

from dataclasses import dataclass

import numpy as np

from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.simd import LANES, aligned
from sepcore.filters.base import FilterInput
from sepcore.filters.frequencies import FrequencyEstimator, phase_advances
from sepcore.filters.scaling import normalise
from sepcore.lazy import cached_property
from sepcore.stft import power

MIN_MAGNITUDE = 1e-7  # relative to the bin's level; its fourth power must stay a normal float32


def to_groups(array: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Lay real (..., frames, bins) out as float32 (groups, frames, ..., 16), padded with the last bin."""
    *leading, frames, bins = array.shape
    full, spare = divmod(bins, LANES)
    if out is None:
        out = aligned((-(-bins // LANES), frames, *leading, LANES))
    view = np.moveaxis(out, (1, 0), (-3, -2))
    view[..., :full, :] = array[..., : full * LANES].reshape(*leading, frames, full, LANES)
    if spare:
        view[..., full, :] = array[..., np.minimum(full * LANES + np.arange(LANES), bins - 1)]
    return out


def from_groups(grouped: np.ndarray, bins: int) -> np.ndarray:
    """Undo `to_groups`, which gives (..., frames, bins)."""
    view = np.moveaxis(grouped, (1, 0), (-3, -2))
    return view.reshape(*view.shape[:-2], -1)[..., :bins]


@dataclass(frozen=True, eq=False)
class BinGroups:
    """A channel in groups of bins. Every bin is divided by its own level, which keeps float32 in range.

    An axis of length 2 holds real and imaginary parts.

    Attributes:
        mixture: x, (groups, frames, 1, 2, 16).
        magnitudes: √v, (groups, frames, sources, 16).
        advances: u, (groups, frames + 1, sources, 2, 16), the phasor by which a steady sinusoid advances
            into each frame. It is 0 at both ends.
        levels: (groups, frames, 16), what each bin was divided by, after `scale`.
        scale: The mixture's root mean square.
    """

    mixture: np.ndarray
    magnitudes: np.ndarray
    advances: np.ndarray
    levels: np.ndarray
    scale: float
    bins: int

    @cached_property
    def energy_shares(self) -> np.ndarray:
        """Each group's share of each source's energy, (groups, sources)."""
        energies = np.einsum("gtsl,gtsl,gtl->gs", self.magnitudes, self.magnitudes, self.levels**2)
        return energies / energies.sum(axis=0).clip(1e-30)


def group_bins(channel: FilterInput, estimator: FrequencyEstimator) -> BinGroups:
    """Normalise a channel, estimate its sinusoids' phase advances, and lay both out for the kernels."""
    mixture, magnitudes, scale = normalise(channel)
    sources, frames, bins = magnitudes.shape
    groups = -(-bins // LANES)
    shapes = (frames, 1, 2), (frames, sources), (frames + 1, sources, 2), (frames,)
    x, a, u, levels = (aligned((groups, *shape, LANES)) for shape in shapes)
    u[:, 0] = u[:, frames] = 0

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, 32):
            span = slice(first, min(first + 32, stop))
            level = np.sqrt((magnitudes[:, span] ** 2).sum(axis=0) + np.float32(1e-8) * power(mixture[span]))
            to_groups(level, levels[:, span])
            to_groups(mixture[span].real / level, x[:, span, 0, 0])
            to_groups(mixture[span].imag / level, x[:, span, 0, 1])
            to_groups(np.maximum(magnitudes[:, span] / level, MIN_MAGNITUDE), a[:, span])
            angles = phase_advances(magnitudes[:, first : span.stop + 1], channel.transform, estimator)
            following = slice(first + 1, first + 1 + angles.shape[1])
            to_groups(np.cos(angles), u[:, following, :, 0])
            to_groups(np.sin(angles), u[:, following, :, 1])

    in_parallel(fill, frames)
    return BinGroups(x, a, u, levels, scale, bins)


def cached_bin_groups(channel: FilterInput, estimator: FrequencyEstimator) -> BinGroups:
    """Call `group_bins` once for a channel. Nothing writes to the result, so threads may share it."""
    cached_estimator, groups = channel.cache.get("bin groups", (None, None))
    if cached_estimator != estimator:
        groups = group_bins(channel, estimator)
        channel.cache["bin groups"] = estimator, groups
    return groups
