"""The phase network, which turns a mask into each source's expected complex value and its variance.

A mask can only scale the mixture's bin. Where two sources meet, the bins around it tell more: how fast their
phases turn, and how the sources beat. A small network reads that patch for one source against all the others.
It runs only on the bins that hold most of the variance, so a voice that speaks alone costs nothing.
"""

import numpy as np

from sepcore.networks.sessions import load
from sepcore.networks.speech import FOLDER
from sepcore.stft import Transform, power

FRAME_REACH, BIN_REACH = 3, 3
FEATURES = 4 * (2 * FRAME_REACH + 1) * (2 * BIN_REACH + 1) + 9 + 3

_VARIANCE_FLOOR = 0.005  # as a share of a bin's power, even where the mask is 0 or 1
_NEGLIGIBLE = 0.2  # of the mean variance, or of _QUIET
_QUIET = 0.01  # of the mean power
_MOST_BINS_A_FRAME = 36  # on average
_TOP_HERTZ = 3900  # above it, frames are too long for a phase to be predicted
_EDGE = 16  # bins that miss their neighbours above the band
_BATCH = 2048
_TINY = np.float32(1e-30)

_FRAME_STEPS, _BIN_STEPS = (
    steps.ravel() for steps in np.mgrid[-FRAME_REACH : FRAME_REACH + 1, -BIN_REACH : BIN_REACH + 1]
)
_NEAREST = (np.abs(_FRAME_STEPS) <= 1) & (np.abs(_BIN_STEPS) <= 1)
# By bin number modulo 4: undoes the quarter turns that a hop and a frame's origin give to neighbouring bins.
_DEMODULATION = ((-1j) ** (np.arange(4)[:, None] * _FRAME_STEPS) * (-1.0) ** _BIN_STEPS).astype(np.complex64)


def values_and_powers(
    mixture: np.ndarray, masks: np.ndarray, hertz_a_bin: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each source's expected value and power, both (sources, frames, bins).

    `mixture` is one channel of a Hann STFT with 75 % overlap, and the values add up to it. A power is that of
    the value plus its variance, so sources that cancel can be louder than the mixture.
    """
    expected, powers = masks * mixture, masks * power(mixture)
    low = np.s_[..., : low_bins(hertz_a_bin)]
    mixture, masks = np.ascontiguousarray(mixture[low]), masks[low]
    if len(masks) == 2:
        value, variance = PhaseNetwork(mixture, masks[0], hertz_a_bin).predict()
        values, variances = np.stack([value, mixture - value]), variance
    else:
        predictions = (PhaseNetwork(mixture, mask, hertz_a_bin).predict() for mask in masks)
        values, variances = map(np.stack, zip(*predictions, strict=True))
        values += masks * (mixture - values.sum(axis=0))
    expected[low], powers[low] = values, power(values) + variances
    return expected, powers


def low_bins(hertz_a_bin: float) -> int:
    """Return how many bins get a phase: about those up to 4 kHz, and as many as a fast FFT has."""
    return 64 * int(_TOP_HERTZ / hertz_a_bin / 64 + 0.2) + 1


class PhaseNetwork:
    """The network, set up for one source against the rest in the `low_bins` of one channel.

    Attributes:
        consistent: The masked mixture after a round trip through the time domain, which already gives it a
            little of the source's phase.
        variance: About how large the mask's squared error is in each bin.
    """

    def __init__(self, mixture: np.ndarray, mask: np.ndarray, hertz_a_bin: float) -> None:
        transform = Transform(2 * mixture.shape[1] - 2, mixture.shape[1] // 2)
        samples = len(mixture) * transform.hop - transform.padding
        self.mixture, self.mask, self.hertz_a_bin = mixture, mask, hertz_a_bin
        self.consistent = transform.forward(transform.inverse(mask * mixture, samples))
        self.consistent[:, -_EDGE:] = mask[:, -_EDGE:] * mixture[:, -_EDGE:]
        self.variance = (mask * (1 - mask) + np.float32(_VARIANCE_FLOOR)) * power(mixture)
        # Where the sources cancel, the mixture's own bin says too little.
        self.variance += np.float32(0.5) * np.minimum(
            power(self.consistent), power(mixture - self.consistent)
        )
        reach = ((FRAME_REACH,) * 2, (BIN_REACH,) * 2)
        self._padded = [np.pad(each, reach).ravel() for each in (mixture, self.consistent, mask)]

    def predict(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the source's expected value, and the variance that is left, in every bin."""
        expected, variance = self.consistent.copy(), self.mask * (1 - self.mask).clip(0) * power(self.mixture)
        expected[self.mixture == 0] = 0  # digital silence stays silent
        uncertain = self.uncertain_bins()
        for start in range(0, len(uncertain), _BATCH):
            bins = uncertain[start : start + _BATCH]
            patches, unit = self.patches(bins)
            change, relative_variance = load(FOLDER / "phase.onnx").run(None, {"patches": patches})
            expected.flat[bins] += unit * change.view(np.complex64)[:, 0]
            variance.flat[bins] = power(unit) * relative_variance
        return expected, variance

    def uncertain_bins(self) -> np.ndarray:
        """Return the flat indices of the bins that are worth the network's time."""
        excess = self.variance - np.float32(_VARIANCE_FLOOR) * power(self.mixture)
        least = _NEGLIGIBLE * max(excess.mean(), _QUIET * power(self.mixture).mean())
        bins = np.flatnonzero((excess > max(least, _TINY)) & (self.mixture != 0))
        most = _MOST_BINS_A_FRAME * len(self.mixture)
        return bins if len(bins) <= most else np.sort(bins[np.argpartition(-excess.flat[bins], most)[:most]])

    def patches(self, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's input (bins, FEATURES), and the complex unit of its output for each bin."""
        frames, bins = np.divmod(flat, self.mixture.shape[1])
        width = self.mixture.shape[1] + 2 * BIN_REACH
        centres = (frames + FRAME_REACH) * width + bins + BIN_REACH
        around = centres[:, None] + _FRAME_STEPS * width + _BIN_STEPS
        mixture, source = (each.take(around) for each in self._padded[:2])
        phasor = np.exp(1j * np.angle(self.mixture.flat[flat])).astype(np.complex64)
        magnitude = np.sqrt(power(mixture[:, _NEAREST]).mean(axis=1)) + _TINY
        deviation = np.sqrt(self.variance.flat[flat]) + _TINY
        normaliser = _DEMODULATION[bins % 4] * (phasor.conj() / magnitude)[:, None]
        # The stronger of the two sides comes first, so the order of the sources cannot matter.
        side = np.where(self.mask.flat[flat] < 0.5, np.float32(-1), np.float32(1))
        lead = side[:, None] * (source - mixture / 2)
        values = np.concatenate(
            [(mixture / 2 + lead) * normaliser, (mixture / 2 - lead) * normaliser], axis=1
        )
        values /= np.sqrt(np.sqrt(power(values) + np.float32(0.05)))
        context = [
            np.log(deviation / magnitude).clip(-5, 2),
            np.log(bins * self.hertz_a_bin + 30) - 6.5,
            (13 - self.hertz_a_bin) / 2,
        ]
        masks = side[:, None] * (2 * self._padded[2].take(around[:, _NEAREST]) - 1)
        parts = [values.view(np.float32), masks, np.stack(np.broadcast_arrays(*context), axis=1)]
        return np.concatenate(parts, axis=1, dtype=np.float32), side * phasor * deviation
