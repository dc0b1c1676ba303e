"""Running the network for songs. pretrained/songs/README.md describes its inputs."""

import numpy as np
import scipy.fft

from sepcore.models.neural.network import load
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.models.song.stereo import is_stereo, middle_and_side
from sepcore.paths import PRETRAINED
from sepcore.stft import Transform, power

PATH = PRETRAINED / "songs" / "stems.onnx"

BIN_HZ = 44_100 / 4096
FINE_BINS = 320  # up to 3.4 kHz, where single harmonics tell instruments apart
# The network hears cells: those bins one by one, then wider and wider runs of bins, up to 16.5 kHz.
CELL_EDGES = np.r_[:FINE_BINS, FINE_BINS:640:10, 640:1537:28]
CELLS = len(CELL_EDGES) - 1

_WINDOW = 256  # frames heard at once: 6 s, as in training
_FADE = 32  # frames, at least, that one window shares with the next


def song_transform(rate: int) -> Transform:
    """93 ms Hann frames with 75 % overlap, so that bins are BIN_HZ apart at any rate, without resampling."""
    exact = rate / BIN_HZ / 4
    fast = scipy.fft.next_fast_len(round(exact))
    hop = fast if fast < 1.006 * exact else round(exact)  # within a tenth of a semitone
    return Transform(4 * hop, hop)


def predict_shares(spectrum: np.ndarray) -> np.ndarray:
    """Shares (FOUR_STEMS, frames, bins) of a spectrum (channels, frames, bins) in `song_transform`."""
    _, frames, bins = spectrum.shape
    heard = _cell_powers(spectrum)
    shares, weights = (
        np.zeros((len(FOUR_STEMS), frames, CELLS), np.float32),
        np.zeros((frames, 1), np.float32),
    )
    length = min(frames, _WINDOW)
    taper = np.minimum(np.hanning(length + 2)[1:-1], np.hanning(_WINDOW)[_FADE])[:, None].astype(np.float32)
    windows = 1 + -(-(frames - length) // (_WINDOW - _FADE))
    for start in np.linspace(0, frames - length, windows, dtype=int):
        span = slice(start, start + length)
        shares[:, span] += taper * _run(heard[:, span])
        weights[span] += taper
    # Bins above the last cell are shared as it is.
    cell_of_bin = np.searchsorted(CELL_EDGES[1:-1], np.arange(bins), side="right")
    return (shares / weights).take(cell_of_bin, axis=-1)


def _cell_powers(spectrum: np.ndarray) -> np.ndarray:
    """(2, frames, CELLS): the power of the middle and of the side, which only true stereo has."""
    band = spectrum[..., : CELL_EDGES[-1]]
    heard = power(middle_and_side(band)) if is_stereo(spectrum) else power(band).mean(axis=0, keepdims=True)
    edges = CELL_EDGES[: np.searchsorted(CELL_EDGES, band.shape[-1])]
    cells = np.zeros((2, band.shape[1], CELLS), np.float32)
    cells[: len(heard), :, : len(edges)] = np.add.reduceat(heard, edges, axis=-1)
    return cells


def _run(heard: np.ndarray) -> np.ndarray:
    """The network's frames overlap by half, so it hears the even and the odd frames as two songs."""
    frames = heard.shape[1]
    paired = np.pad(heard / (heard.max() or 1), ((0, 0), (0, frames % 2), (0, 0))).reshape(2, -1, 2, CELLS)
    middle, side = np.ascontiguousarray(paired.swapaxes(1, 2))
    (shares,) = load(PATH).run(None, {"middle": middle, "side": side})
    return shares.transpose(1, 2, 0, 3).reshape(len(FOUR_STEMS), -1, CELLS)[:, :frames]
