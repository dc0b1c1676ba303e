"""Running the network for songs. pretrained/songs/README.md describes its inputs."""

import numpy as np
import scipy.fft

from sepcore.models.song.stems import FOUR_STEMS
from sepcore.models.song.stereo import is_stereo, mid_and_side
from sepcore.networks.sessions import load
from sepcore.paths import PRETRAINED
from sepcore.stft import Transform, power

PATH = PRETRAINED / "songs" / "stems.onnx"

BIN_HZ = 44_100 / 4096
FINE_BINS = 320  # up to 3.4 kHz, where single harmonics tell instruments apart
# The network's input is pooled into cells: those bins one by one, and then ever wider bands, up to 16.5 kHz.
CELL_EDGES = np.r_[:FINE_BINS, FINE_BINS:640:10, 640:1537:28]
CELLS = len(CELL_EDGES) - 1

_WINDOW_FRAMES = 256  # frames in one run of the network: 6 s, as in training
_FADE_FRAMES = 32  # frames, at least, by which windows overlap


def song_transform(rate: int) -> Transform:
    """Choose 93 ms Hann frames with 75 % overlap, so that bins are `BIN_HZ` apart at any rate."""
    exact = rate / BIN_HZ / 4
    fast = scipy.fft.next_fast_len(round(exact))
    hop = fast if fast < 1.006 * exact else round(exact)  # within a tenth of a semitone
    return Transform(4 * hop, hop)


def predict_stem_masks(spectrum: np.ndarray) -> np.ndarray:
    """Predict masks (FOUR_STEMS, frames, bins) for an STFT (channels, frames, bins) in `song_transform`."""
    _, frames, bins = spectrum.shape
    features = _cell_powers(spectrum)
    masks, weights = (
        np.zeros((len(FOUR_STEMS), frames, CELLS), np.float32),
        np.zeros((frames, 1), np.float32),
    )
    length = min(frames, _WINDOW_FRAMES)
    taper = np.minimum(np.hanning(length + 2)[1:-1], np.hanning(_WINDOW_FRAMES)[_FADE_FRAMES])[
        :, None
    ].astype(np.float32)
    windows = 1 + -(-(frames - length) // (_WINDOW_FRAMES - _FADE_FRAMES))
    for start in np.linspace(0, frames - length, windows, dtype=int):
        span = slice(start, start + length)
        masks[:, span] += taper * _run(features[:, span])
        weights[span] += taper
    # Bins above the last cell get its mask.
    cell_of_bin = np.searchsorted(CELL_EDGES[1:-1], np.arange(bins), side="right")
    return (masks / weights).take(cell_of_bin, axis=-1)


def _cell_powers(spectrum: np.ndarray) -> np.ndarray:
    """Pool the power of the mid and the side signal into (2, frames, CELLS). Only true stereo has a side."""
    band = spectrum[..., : CELL_EDGES[-1]]
    powers = power(mid_and_side(band)) if is_stereo(spectrum) else power(band).mean(axis=0, keepdims=True)
    edges = CELL_EDGES[: np.searchsorted(CELL_EDGES, band.shape[-1])]
    cells = np.zeros((2, band.shape[1], CELLS), np.float32)
    cells[: len(powers), :, : len(edges)] = np.add.reduceat(powers, edges, axis=-1)
    return cells


def _run(features: np.ndarray) -> np.ndarray:
    """Run the network. It takes frames that overlap by half, so the even and the odd ones are two inputs."""
    frames = features.shape[1]
    paired = np.pad(features / (features.max() or 1), ((0, 0), (0, frames % 2), (0, 0))).reshape(
        2, -1, 2, CELLS
    )
    mid, side = np.ascontiguousarray(paired.swapaxes(1, 2))
    (masks,) = load(PATH).run(None, {"middle": mid, "side": side})
    return masks.transpose(1, 2, 0, 3).reshape(len(FOUR_STEMS), -1, CELLS)[:, :frames]
