"""The phase network, which turns a mask into each source's expected complex value and its variance.

A mask can only scale the mixture's bin. Where two sources meet, the bins around it tell more: how fast their
phases turn, and how the sources beat. So do a source's other harmonics, which glide as this one does. A small
network reads both, for one source against all the others.
It runs only on the bins that hold most of the variance, so a voice that speaks alone costs nothing.
"""

import numpy as np

from sepcore._numerics.compiled import inlined, kernel
from sepcore.lazy import cached_property
from sepcore.networks.sessions import load
from sepcore.networks.speech import FOLDER
from sepcore.stft import Transform, power

FRAME_REACH, BIN_REACH = 3, 3
FEATURES = 8 * (2 * FRAME_REACH + 1) * (2 * BIN_REACH + 1) + 9 + 4 + 3

_VARIANCE_FLOOR = 0.005  # as a share of a bin's power, even where the mask is 0 or 1
_NEGLIGIBLE = 0.4  # of the mean variance, or of _QUIET
_QUIET = 0.01  # of the mean power
_MOST_BINS_A_FRAME = 18  # on average
_TOP_HERTZ = 3900  # above it, frames are too long for a phase to be predicted
_EDGE = 16  # bins that miss their neighbours above the band
_BATCH = 2048
_TINY = np.float32(1e-30)

_FRAME_STEPS, _BIN_STEPS = (
    steps.ravel() for steps in np.mgrid[-FRAME_REACH : FRAME_REACH + 1, -BIN_REACH : BIN_REACH + 1]
)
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
        self.mixture, self.mask, self.hertz_a_bin = mixture, mask, hertz_a_bin
        self._transform = Transform(2 * mixture.shape[1] - 2, mixture.shape[1] // 2)
        self._sound = self._inverse(mask * mixture)
        self.consistent = self._transform.forward(self._sound)
        self.consistent[:, -_EDGE:] = mask[:, -_EDGE:] * mixture[:, -_EDGE:]
        self.variance = (mask * (1 - mask) + np.float32(_VARIANCE_FLOOR)) * power(mixture)
        # Where the sources cancel, the mixture's own bin says too little.
        self._powers = power(self.consistent), power(mixture - self.consistent)
        self.variance += np.float32(0.5) * np.minimum(*self._powers)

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
        patches, unit = np.empty((len(flat), FEATURES), np.float32), np.empty(len(flat), np.complex64)
        _write_patches(
            *self._surroundings,
            self.variance,
            flat,
            np.float32(self.hertz_a_bin),
            _DEMODULATION,
            patches,
            unit,
        )
        return patches, unit

    def regenerated(self) -> np.ndarray:
        """Return the spectra (2, frames, bins) of the squared sounds of the source and of the rest.

        Squaring makes the sums and differences of a voice's harmonics, which are its harmonics again. So the
        clear ones give the frequency and the glide of one that is hidden, though not its level or phase.
        """
        sounds = np.stack([self._sound, self._inverse(self.mixture) - self._sound])
        return self._transform.forward(np.square(sounds / (abs(sounds).max() + _TINY)))

    @cached_property
    def _surroundings(self) -> tuple[np.ndarray, ...]:
        reach = ((FRAME_REACH,) * 2, (BIN_REACH,) * 2)
        return (
            *(np.pad(each, reach) for each in (self.mixture, self.consistent, self.mask)),
            np.pad(self.regenerated(), ((0, 0), *reach)),
            *(np.stack([each.mean(axis) for each in self._powers]) for axis in (0, 1)),
        )

    def _inverse(self, spectrum: np.ndarray) -> np.ndarray:
        return self._transform.inverse(
            spectrum, len(spectrum) * self._transform.hop - self._transform.padding
        )


@kernel
def _write_patches(
    mixture: np.ndarray, source: np.ndarray, mask: np.ndarray, regenerated: np.ndarray,
    bin_powers: np.ndarray, frame_powers: np.ndarray, variance: np.ndarray, flat: np.ndarray,
    hertz_a_bin: float, demodulation: np.ndarray, patches: np.ndarray, unit: np.ndarray,
) -> None:  # fmt: skip
    """The first four arrays are padded by the reach. The next two are each side's mean powers.

    A patch holds both sides' values around the bin, relative to its phase and level. Then comes how far each
    side's regenerated harmonic, fitted to those values, lies from them. All these are compressed. Last are
    the nearest masks, the mean powers, the deviation, the frequency and the resolution.
    """
    width, around = 2 * BIN_REACH + 1, (2 * FRAME_REACH + 1) * (2 * BIN_REACH + 1)
    one, two = np.float32(1), np.float32(2)
    values = np.empty((4, around), np.complex64)
    for row in range(len(flat)):
        frame, bin = flat[row] // variance.shape[1], flat[row] % variance.shape[1]
        t, f, patch = frame + FRAME_REACH, bin + BIN_REACH, patches[row]
        # The stronger of the two sides comes first, so the order of the sources cannot matter.
        own = int(mask[t, f] < 0.5)
        side, energy = -one if own else one, np.float32(0)
        for near in range(9):
            at = t - 1 + near // 3, f - 1 + near % 3
            energy += mixture[at].real * mixture[at].real + mixture[at].imag * mixture[at].imag
            patch[8 * around + near] = side * (two * mask[at] - one)
        magnitude, deviation = np.sqrt(energy / np.float32(9)) + _TINY, np.sqrt(variance[frame, bin]) + _TINY
        size = abs(mixture[t, f])
        phasor = mixture[t, f] * (one / size) if size > _TINY else np.complex64(1)
        normaliser = phasor.conjugate() * (one / magnitude)
        for place in range(around):
            at, turn = (frame + place // width, bin + place % width), demodulation[bin % 4, place]
            values[own, place] = source[at] * turn * normaliser
            values[1 - own, place] = (mixture[at] - source[at]) * turn * normaliser
            values[2 + own, place], values[3 - own, place] = (
                regenerated[0, *at] * turn,
                regenerated[1, *at] * turn,
            )
        for each in range(2):
            _fit(values[2 + each], values[each], magnitude / deviation)
            for axis, mean in enumerate((bin_powers[each ^ own, bin], frame_powers[each ^ own, frame])):
                patch[-7 + 2 * each + axis] = min(np.log(np.sqrt(mean) / magnitude + 0.03), 3.5) / 1.5
        for place, value in enumerate(values.ravel()):
            scale = one / np.sqrt(
                np.sqrt(value.real * value.real + value.imag * value.imag + np.float32(0.05))
            )
            patch[2 * place], patch[2 * place + 1] = value.real * scale, value.imag * scale
        patch[-3] = min(max(np.log(deviation / magnitude), -5), 2)
        patch[-2], patch[-1] = np.log(bin * hertz_a_bin + 30) - 6.5, (13 - hertz_a_bin) / 2
        unit[row] = phasor * (side * deviation)


@inlined
def _fit(template: np.ndarray, target: np.ndarray, scale: float) -> None:
    """Replace `template` by `scale` times the residual of its least-squares fit to `target`."""
    match, energy = np.complex64(0), _TINY
    for place, value in enumerate(template):
        match += target[place] * value.conjugate()
        energy += value.real * value.real + value.imag * value.imag
    gain = match * (np.float32(1) / energy)
    for place in range(len(template)):
        template[place] = (gain * template[place] - target[place]) * scale
