"""Giving masks a phase: from each source's share of a bin to its expected complex value, and a variance.

A mask can only scale the mixture's bin. Where two sources meet, the bins around it tell more: how fast their
phases turn, and how the sources beat. A small network reads that patch for one source against all the others.
It runs only on the bins that hold most of the doubt, so a voice that speaks alone costs nothing.
"""

import numpy as np

from sepcore.models.base import Estimate, ModelInput
from sepcore.models.neural.network import FOLDER, load
from sepcore.stft import Transform, power

FRAME_REACH, BIN_REACH = 3, 3
FEATURES = 4 * (2 * FRAME_REACH + 1) * (2 * BIN_REACH + 1) + 9 + 3

_LEAST_DOUBT = 0.005  # of a bin's power, even if the mask is sure
_NEGLIGIBLE = 0.2  # of the mean doubt, or of _QUIET
_QUIET = 0.01  # of the mean power
_BINS_A_FRAME = 36  # at most, on average
_TOP_HERTZ = 3900  # above it, frames are too long for a phase to be predicted
_EDGE = 16  # bins that miss their neighbours above the band
_BATCH = 2048
_TINY = np.float32(1e-30)

_FRAME_STEPS, _BIN_STEPS = (
    steps.ravel() for steps in np.mgrid[-FRAME_REACH : FRAME_REACH + 1, -BIN_REACH : BIN_REACH + 1]
)
_NEAREST = (np.abs(_FRAME_STEPS) <= 1) & (np.abs(_BIN_STEPS) <= 1)
# By bin number modulo 4: undoes the quarter turns that a hop and a frame's origin give to neighbouring bins.
_UNTURN = ((-1j) ** (np.arange(4)[:, None] * _FRAME_STEPS) * (-1.0) ** _BIN_STEPS).astype(np.complex64)


def with_phase(block: ModelInput, shares: np.ndarray, trust: np.ndarray | None = None) -> Estimate:
    """From each source's share (sources, frames, bins) of every channel.

    `trust` (frames, 1) fades back to the shares alone, for sounds that the network does not know.
    """
    hertz_a_bin = block.rate / block.transform.n_fft
    found = [values_and_powers(channel, shares, hertz_a_bin) for channel in block.spectrum]
    if trust is not None:
        for channel, (values, powers) in zip(block.spectrum, found, strict=True):
            values += (1 - trust) * (shares * channel - values)
            powers += (1 - trust) * (shares * power(channel) - powers)
    if len(found) == 1:
        return Estimate(found[0][1], expected=found[0][0])
    # Channel by channel in memory, as the filters read them.
    expected, powers = (np.stack(each).swapaxes(0, 1) for each in zip(*found, strict=True))
    return Estimate(powers, expected=expected)


def values_and_powers(
    mixture: np.ndarray, shares: np.ndarray, hertz_a_bin: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each source's expected value and power, for one channel of a Hann STFT with 75 % overlap.

    The values add up to the mixture. A power is that of the value plus its variance, so sources that cancel
    can be louder than the mixture.
    """
    expected, powers = shares * mixture, shares * power(mixture)
    low = np.s_[..., : low_bins(hertz_a_bin)]
    mixture, shares = np.ascontiguousarray(mixture[low]), shares[low]
    if len(shares) == 2:
        value, variance = Contest(mixture, shares[0], hertz_a_bin).settle()
        values, variances = np.stack([value, mixture - value]), variance
    else:
        found = (Contest(mixture, share, hertz_a_bin).settle() for share in shares)
        values, variances = map(np.stack, zip(*found, strict=True))
        values += shares * (mixture - values.sum(axis=0))
    expected[low], powers[low] = values, power(values) + variances
    return expected, powers


def low_bins(hertz_a_bin: float) -> int:
    """How many bins get a phase: about those up to 4 kHz, and themselves the STFT of a quick length."""
    return 64 * int(_TOP_HERTZ / hertz_a_bin / 64 + 0.2) + 1


class Contest:
    """One source against the rest, in the `low_bins` of one channel.

    Attributes:
        heard: The STFT of the masked mixture's sound, which already has a little of the source's phase.
        doubt: About how large the mask's squared error is in each bin.
    """

    def __init__(self, mixture: np.ndarray, share: np.ndarray, hertz_a_bin: float) -> None:
        transform = Transform(2 * mixture.shape[1] - 2, mixture.shape[1] // 2)
        samples = len(mixture) * transform.hop - transform.padding
        self.mixture, self.share = mixture, share
        self.heard = transform.forward(transform.inverse(share * mixture, samples))
        self.heard[:, -_EDGE:] = share[:, -_EDGE:] * mixture[:, -_EDGE:]
        self.doubt = (share * (1 - share) + np.float32(_LEAST_DOUBT)) * power(mixture)
        # Where the sources cancel, the mixture's own bin says too little.
        self.doubt += np.float32(0.5) * np.minimum(power(self.heard), power(mixture - self.heard))
        self.hertz_a_bin = hertz_a_bin
        reach = ((FRAME_REACH,) * 2, (BIN_REACH,) * 2)
        self._padded = [np.pad(each, reach).ravel() for each in (mixture, self.heard, share)]

    def settle(self) -> tuple[np.ndarray, np.ndarray]:
        """The source's expected value and its variance in every bin."""
        expected, variance = self.heard.copy(), self.share * (1 - self.share).clip(0) * power(self.mixture)
        expected[self.mixture == 0] = 0  # digital silence stays silent
        doubtful = self.doubtful_bins()
        for start in range(0, len(doubtful), _BATCH):
            bins = doubtful[start : start + _BATCH]
            patches, unit = self.patches(bins)
            change, spread = load(FOLDER / "phase.onnx").run(None, {"patches": patches})
            expected.flat[bins] += unit * change.view(np.complex64)[:, 0]
            variance.flat[bins] = power(unit) * spread
        return expected, variance

    def doubtful_bins(self) -> np.ndarray:
        """Flat indices of the bins that are worth the network's time."""
        open_doubt = self.doubt - np.float32(_LEAST_DOUBT) * power(self.mixture)
        least = _NEGLIGIBLE * max(open_doubt.mean(), _QUIET * power(self.mixture).mean())
        bins = np.flatnonzero((open_doubt > max(least, _TINY)) & (self.mixture != 0))
        most = _BINS_A_FRAME * len(self.mixture)
        return (
            bins if len(bins) <= most else np.sort(bins[np.argpartition(-open_doubt.flat[bins], most)[:most]])
        )

    def patches(self, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The network's input (bins, FEATURES), and the complex unit in which it answers for each bin."""
        frames, bins = np.divmod(flat, self.mixture.shape[1])
        width = self.mixture.shape[1] + 2 * BIN_REACH
        around = (
            ((frames + FRAME_REACH) * width + bins + BIN_REACH)[:, None] + _FRAME_STEPS * width + _BIN_STEPS
        )
        mixture, heard = (each.take(around) for each in self._padded[:2])
        phasor = np.exp(1j * np.angle(self.mixture.flat[flat])).astype(np.complex64)
        size = np.sqrt(power(mixture[:, _NEAREST]).mean(axis=1)) + _TINY
        error = np.sqrt(self.doubt.flat[flat]) + _TINY
        turn = _UNTURN[bins % 4] * (phasor.conj() / size)[:, None]
        # Each bin is seen from the side that has more of it, so the order of the sources cannot matter.
        side = np.where(self.share.flat[flat] < 0.5, np.float32(-1), np.float32(1))
        lead = side[:, None] * (heard - mixture / 2)
        signals = np.concatenate([(mixture / 2 + lead) * turn, (mixture / 2 - lead) * turn], axis=1)
        signals /= np.sqrt(np.sqrt(power(signals) + np.float32(0.05)))
        setting = [
            np.log(error / size).clip(-5, 2),
            np.log(bins * self.hertz_a_bin + 30) - 6.5,
            (13 - self.hertz_a_bin) / 2,
        ]
        shares = side[:, None] * (2 * self._padded[2].take(around[:, _NEAREST]) - 1)
        parts = [signals.view(np.float32), shares, np.stack(np.broadcast_arrays(*setting), axis=1)]
        return np.concatenate(parts, axis=1, dtype=np.float32), side * phasor * error
