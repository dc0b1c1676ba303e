"""A channel cut into strips of 16 bins, the form in which the anisotropic kernels read it.

Bins are independent of one another, so a strip can run all its iterations within the cache.
"""

from dataclasses import dataclass

import numpy as np

from sepcore._numerics.compiled import in_parallel
from sepcore._numerics.simd import LANES, aligned
from sepcore.filters.anisotropic.frequencies import Tracking, phase_advances
from sepcore.filters.base import FilterInput
from sepcore.stft import power

LEAST_MAGNITUDE = 1e-6  # of a source, against the mixture's root mean square
LEAST_AMPLITUDE = 1e-7  # against the bin's level; its fourth power must stay a normal float32
_MOST_OVER_PEAK = 100  # a source's magnitude, against the mixture's highest in that frame


def cut(planes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Real (..., frames, bins) to float32 (strips, frames, ..., 16). The last bin fills the spare lanes."""
    *lead, frames, bins = planes.shape
    whole, rest = divmod(bins, LANES)
    if out is None:
        out = aligned((-(-bins // LANES), frames, *lead, LANES))
    view = np.moveaxis(out, (1, 0), (-3, -2))
    view[..., :whole, :] = planes[..., : whole * LANES].reshape(*lead, frames, whole, LANES)
    if rest:
        view[..., whole, :] = planes[..., np.minimum(whole * LANES + np.arange(LANES), bins - 1)]
    return out


def join(strips: np.ndarray, bins: int) -> np.ndarray:
    """The inverse of `cut`."""
    view = np.moveaxis(strips, (1, 0), (-3, -2))
    return view.reshape(*view.shape[:-2], -1)[..., :bins]


def root_mean_square(spectrum: np.ndarray) -> float:
    return float(np.sqrt(np.square(np.abs(spectrum), dtype=np.float64).mean()))


def unit_scale(channel: FilterInput) -> tuple[np.ndarray, np.ndarray, float]:
    """The mixture at a mean power of 1, each source's floored magnitude in that scale, and the scale."""
    scale = root_mean_square(channel.mixture)
    gain = np.float32(1 / scale if scale > 1e-30 else 1)
    magnitudes = np.sqrt(channel.powers)
    magnitudes *= gain
    mixture = channel.mixture * gain
    # Given power where nothing is heard, the phase model would fill the pause with sounds that cancel.
    np.minimum(magnitudes, _MOST_OVER_PEAK * np.abs(mixture).max(axis=1, keepdims=True), out=magnitudes)
    return mixture, np.maximum(magnitudes, LEAST_MAGNITUDE, out=magnitudes), scale


@dataclass(frozen=True, eq=False)
class Strips:
    """A channel with every bin divided by its own level, which keeps float32 in range.

    An axis of length 2 holds real and imaginary parts.

    Attributes:
        mixture: x, (strips, frames, 1, 2, 16).
        amplitudes: √v, (strips, frames, sources, 16).
        turns: u, (strips, frames + 1, sources, 2, 16): the turn into each frame; 0 at both ends.
        levels: (strips, frames, 16), what each bin was divided by, after `scale`.
        scale: The mixture's root mean square.
    """

    mixture: np.ndarray
    amplitudes: np.ndarray
    turns: np.ndarray
    levels: np.ndarray
    scale: float
    bins: int


def make_strips(channel: FilterInput, tracking: Tracking) -> Strips:
    mixture, magnitudes, scale = unit_scale(channel)
    sources, frames, bins = magnitudes.shape
    count = -(-bins // LANES)
    shapes = (frames, 1, 2), (frames, sources), (frames + 1, sources, 2), (frames,)
    x, amplitudes, turns, levels = (aligned((count, *shape, LANES)) for shape in shapes)
    turns[:, 0] = turns[:, frames] = 0

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, 32):
            span = slice(first, min(first + 32, stop))
            level = np.sqrt((magnitudes[:, span] ** 2).sum(axis=0) + np.float32(1e-8) * power(mixture[span]))
            cut(level, levels[:, span])
            cut(mixture[span].real / level, x[:, span, 0, 0])
            cut(mixture[span].imag / level, x[:, span, 0, 1])
            cut(np.maximum(magnitudes[:, span] / level, LEAST_AMPLITUDE), amplitudes[:, span])
            angles = phase_advances(magnitudes[:, first : span.stop + 1], channel.transform, tracking)
            into = slice(first + 1, first + 1 + angles.shape[1])
            cut(np.cos(angles), turns[:, into, :, 0])
            cut(np.sin(angles), turns[:, into, :, 1])

    in_parallel(fill, frames)
    return Strips(x, amplitudes, turns, levels, scale, bins)


def strips_of(channel: FilterInput, tracking: Tracking) -> Strips:
    """`make_strips`, kept with the channel. Nothing writes to the result, so threads may share it."""
    known, strips = channel.cache.get("strips", (None, None))
    if known != tracking:
        strips = make_strips(channel, tracking)
        channel.cache["strips"] = tracking, strips
    return strips
