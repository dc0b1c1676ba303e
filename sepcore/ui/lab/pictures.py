"""Spectrograms are sent as palette bitmaps, on a mel frequency axis. The browser draws the axes."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageColor

from sepcore._numerics.compiled import kernel
from sepcore.stft import Transform

ROWS = 256
RANGE_DB = 70
_TOP_HZ = 24_000
_MEL_BREAK_HZ = 700
_LEVELS = 64

# Samples of matplotlib's magma and viridis (CC0), which read alike to every kind of colour vision.
LEVEL_COLOURS = (
    "#000004",
    "#1d1147",
    "#51127c",
    "#832681",
    "#b73779",
    "#e75263",
    "#fc8961",
    "#fec488",
    "#fcfdbf",
)
SHARE_COLOURS = (
    "#440154",
    "#472d7b",
    "#3b528b",
    "#2c728e",
    "#21918c",
    "#28ae80",
    "#5ec962",
    "#addc30",
    "#fde725",
)

LEVEL_LEGEND = {
    "title": "Level below the mixture's peak",
    "colours": LEVEL_COLOURS,
    "labels": [f"−{RANGE_DB}", f"−{RANGE_DB // 2}", "0 dB"],
}
SHARE_LEGEND = {"title": "Share of the mixture", "colours": SHARE_COLOURS, "labels": ["0", "0.5", "1"]}


@dataclass(frozen=True)
class Grid:
    """A grid places frames and bins in a picture. x runs from 0 to 1 over time, and y over frequency.

    Attributes:
        top_hz: At the top of the picture, if that is not to follow the rate.
    """

    transform: Transform
    rate: int
    samples: int
    top_hz: float | None = None

    @property
    def frame_x(self) -> np.ndarray:
        return (
            self.transform.frame_times(self.transform.frames(self.samples), self.rate)
            * self.rate
            / self.samples
        )

    @property
    def span(self) -> list[float]:
        """Return the x of the picture's left and right edges."""
        half = self.transform.hop / self.samples / 2
        return [float(self.frame_x[0] - half), float(self.frame_x[-1] + half)]

    @property
    def bin_hz(self) -> np.ndarray:
        return np.arange(self.transform.bins) * self.rate / self.transform.n_fft

    @property
    def _top(self) -> float:
        return np.log1p((self.top_hz or min(self.rate / 2, _TOP_HZ)) / _MEL_BREAK_HZ)

    def y_of(self, hz: np.ndarray | float) -> np.ndarray:
        return np.log1p(hz / _MEL_BREAK_HZ) / self._top

    def bin_at(self, y: np.ndarray | float) -> np.ndarray:
        hz = _MEL_BREAK_HZ * np.expm1(y * self._top)
        return np.rint(hz * self.transform.n_fft / self.rate).astype(int).clip(0, self.transform.bins - 1)

    def frame_at(self, x: float) -> int:
        return int(np.abs(self.frame_x - x).argmin())

    def frequency_marks(self) -> list[tuple[str, float]]:
        marks = (1, 3) if self.rate < 30_000 else (2, 8)
        return [(f"{khz:g}", float(y)) for khz in (0, *marks) if (y := self.y_of(1000 * khz)) < 0.8]

    def pool(self, channels: np.ndarray | list[np.ndarray]) -> np.ndarray:
        """Max-pool the power of complex (channels, frames, bins) over frequency, to (frames, ROWS)."""
        edges = self.bin_at(np.arange(ROWS + 1) / ROWS)
        edges[-1] += 1
        spectra = np.ascontiguousarray(channels if len(channels) > 1 else channels[0][None], np.complex64)
        pooled = np.zeros((spectra.shape[1], ROWS), np.float32)
        _pool(spectra.view(np.float32), edges, np.empty(edges[-1], np.float32), pooled)
        return pooled


@kernel
def _pool(spectra: np.ndarray, edges: np.ndarray, powers: np.ndarray, pooled: np.ndarray) -> None:
    """`spectra` have real and imaginary parts interleaved. A row takes one bin at least."""
    for frame in range(len(pooled)):
        for f in range(len(powers)):
            powers[f] = 0
        for channel in range(len(spectra)):
            parts = spectra[channel, frame]
            for f in range(len(powers)):
                powers[f] += parts[2 * f] * parts[2 * f] + parts[2 * f + 1] * parts[2 * f + 1]
        for row in range(len(edges) - 1):
            peak = powers[edges[row]]
            for f in range(edges[row] + 1, edges[row + 1]):
                peak = max(peak, powers[f])
            pooled[frame, row] = peak


def decibels(pooled: np.ndarray, peak: float) -> np.ndarray:
    return 10 * np.log10(pooled / np.float32(max(peak, 1e-30)) + np.float32(1e-12))


def level_bitmap(pooled: np.ndarray, peak: float) -> bytes:
    return _bitmap(1 + decibels(pooled, peak) / RANGE_DB, LEVEL_COLOURS)


def share(pooled: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    return np.sqrt(pooled / (mixture + np.float32(1e-30)))


def share_bitmap(pooled: np.ndarray, mixture: np.ndarray) -> bytes:
    return _bitmap(share(pooled, mixture), SHARE_COLOURS)


@cache
def _palette(colours: tuple[str, ...]) -> bytes:
    anchors = np.array([ImageColor.getrgb(colour) for colour in colours])
    positions = np.linspace(0, len(colours) - 1, _LEVELS)
    palette = np.stack([np.interp(positions, range(len(colours)), part) for part in anchors.T], axis=1)
    return palette.round().astype(np.uint8).tobytes()


def _bitmap(values: np.ndarray, colours: tuple[str, ...]) -> bytes:
    """Encode values from 0 to 1, (columns, rows upwards). Compression would take longer than a mask."""
    image = Image.fromarray((values.clip(0, 1) * (_LEVELS - 1) + 0.5).astype(np.uint8).T[::-1])
    image.putpalette(_palette(colours))
    file = io.BytesIO()
    image.save(file, "BMP")
    return file.getvalue()
