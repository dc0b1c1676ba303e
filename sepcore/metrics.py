"""Scoring estimates against the true sources."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sepcore.audio.arrays import MAX_CHANNELS, check_layout
from sepcore.audio.reading import Recording
from sepcore.audio.signals import Aligned, Signal
from sepcore.errors import SepcoreError
from sepcore.evaluation import perceptual


class Measure(NamedTuple):
    title: str
    explanation: str


MEASURES = {
    "sdr": Measure("SDR", "Overall quality: the wanted source over everything else in the stem, in dB."),
    "sir": Measure("SIR", "Leakage: the wanted source over what is left of the other sources, in dB."),
    "sar": Measure("SAR", "Artefacts: the true sounds over what the separation itself added, in dB."),
    "snr": Measure("SNR", "Noise: the sources over what is left of the added noise, in dB."),
    "si_sdr": Measure("SI-SDR", "Scale-invariant SDR, the usual score in recent papers, in dB."),
    "gain": Measure("Gain", "The stem's SDR minus that of the untouched mixture, in dB."),
    "stoi": Measure("STOI", "Predicted intelligibility of speech, from 0 to 1."),
    "ops": Measure("OPS", "Predicted overall rating by listeners, from 0 to 100."),
    "tps": Measure("TPS", "Predicted rating of how well the wanted source is kept, from 0 to 100."),
    "ips": Measure("IPS", "Predicted rating of how well the other sources are removed, from 0 to 100."),
    "aps": Measure("APS", "Predicted rating of freedom from artefacts, from 0 to 100."),
}

# Energies come from differences of float64 sums, so a ratio beyond 120 dB is mostly rounding.
_RESOLUTION = 1e-12
_BLOCK = 1 << 13


@dataclass(frozen=True)
class Scores:
    """One estimate's `MEASURES`. A score is None if it was not asked for, or has a reason in `undefined`."""

    sdr: float | None = None
    sir: float | None = None
    sar: float | None = None
    snr: float | None = None
    si_sdr: float | None = None
    gain: float | None = None
    stoi: float | None = None
    ops: float | None = None
    tps: float | None = None
    ips: float | None = None
    aps: float | None = None
    undefined: dict[str, str] = field(default_factory=dict)

    def as_dict(self) -> dict[str, float | None]:
        """The measures that were asked for, in the order of `MEASURES`."""
        values = {name: getattr(self, name) for name in MEASURES}
        return {name: value for name, value in values.items() if value is not None or name in self.undefined}


def evaluate(
    references: Sequence[Signal] | np.ndarray,
    estimates: Sequence[Signal] | np.ndarray,
    *,
    mixture: Signal | None = None,
    noise: Signal | None = None,
    rate: int | None = None,
    stoi: bool = False,
    peass: bool = False,
) -> list[Scores]:
    """Score each estimate against the reference in the same place (Peharz & Pernkopf, §5.1).

    Each signal is (samples,), (channels, samples) or a `Recording`, which is resampled if need be. Shorter
    ones are padded with zeros, a mono one stands for every channel, and means are removed. Each channel is
    decomposed on its own, and the energies are added.

    Args:
        mixture: The baseline of `gain`; by default the sum of the references and the noise.
        noise: Known noise in the mixture, which SNR needs.
        rate: Of the arrays, in Hz, which `stoi` and `peass` need. By default the first recording's.
        stoi: Also predict intelligibility.
        peass: Also predict listeners' ratings. Slow, and needs the `peass` extra.
    """
    if peass:
        perceptual.require_peass()
    count = len(references)
    if count == 0 or len(estimates) != count:
        raise SepcoreError(
            f"Scoring needs one estimate for each reference, not {len(estimates)} for {count}."
        )
    labelled = {f"Reference {number}": signal for number, signal in enumerate(references, 1)}
    if noise is not None:
        labelled["The noise"] = noise
    known = len(labelled)
    labelled |= {f"Estimate {number}": signal for number, signal in enumerate(estimates, 1)}
    if mixture is not None:
        labelled["The mixture"] = mixture
    signals = {label: _with_channels(signal, label) for label, signal in labelled.items()}
    rate = rate or next((each.rate for each in signals.values() if not isinstance(each, np.ndarray)), None)
    if rate is not None:
        check_layout(rate, 1, "The audio")
        signals = {label: _at_rate(signal, rate) for label, signal in signals.items()}
    elif stoi or peass:
        raise SepcoreError("STOI and PEASS need the sample rate.")
    shape = _common_shape(signals)

    gram = _gram(signals, shape)
    # From here on a signal is a vector of weights on the signals that the Gram matrix relates.
    unit = np.eye(len(signals))
    untouched = unit[:known].sum(axis=0) if mixture is None else unit[-1]
    inverse = _pseudo_inverse(gram[:, :known, :known])

    results = []
    for source in range(count):
        found = _ratios(gram, inverse, unit[known + source], source, count)
        sdr, floor = found["sdr"], _ratios(gram, inverse, untouched, source, count)["sdr"]
        if isinstance(sdr, str):
            found["gain"] = sdr
        else:
            found["gain"] = "The untouched mixture has no SDR." if isinstance(floor, str) else sdr - floor
        if rate and (stoi or peass):
            whole = [Aligned(signal, rate, rate, shape) for signal in signals.values()]
            reference, estimate = whole[source], whole[known + source]
            silence = _silence(gram, unit[known + source], source)
            if stoi:
                found["stoi"] = silence or perceptual.intelligibility(reference, estimate, rate)
            if peass and silence:
                found |= dict.fromkeys(perceptual.PEASS_MEASURES, silence)
            elif peass:
                others = whole[:source] + whole[source + 1 : known]
                found |= perceptual.ratings(reference, others, estimate, rate)
        results.append(found)
    return [_scores(found) for found in results]


def _scores(found: dict[str, float | str]) -> Scores:
    reasons = {name: value for name, value in found.items() if isinstance(value, str)}
    values = {name: value for name, value in found.items() if not isinstance(value, str)}
    return Scores(**values, undefined=reasons)


def _with_channels(signal: Signal, label: str) -> Signal:
    if isinstance(signal, Recording | Aligned):
        return signal
    array = np.asarray(signal)
    shaped = array[None] if array.ndim == 1 else array
    if shaped.ndim != 2 or shaped.size == 0 or len(shaped) > MAX_CHANNELS or array.dtype.kind not in "fiu":
        raise SepcoreError(
            f"{label} must be real (samples,) or (channels, samples), not {array.dtype} {array.shape}."
        )
    return shaped


def _at_rate(signal: Signal, rate: int) -> Signal:
    if isinstance(signal, np.ndarray) or signal.rate == rate:
        return signal
    channels, samples = signal.shape
    return Aligned(signal, signal.rate, rate, (channels, round(samples * rate / signal.rate)))


def _common_shape(signals: dict[str, Signal]) -> tuple[int, int]:
    channels, samples = map(max, zip(*(signal.shape for signal in signals.values()), strict=True))
    for label, signal in signals.items():
        if signal.shape[0] not in (1, channels):
            raise SepcoreError(f"{label} has {signal.shape[0]} channels, but another signal has {channels}.")
    return channels, samples


def _gram(signals: dict[str, Signal], shape: tuple[int, int]) -> np.ndarray:
    """(channels, signals, signals): inner products after removing the means, in one pass."""
    channels, samples = shape
    # A last row of ones makes the same product give each signal's sum.
    rows = np.ones((channels, len(signals) + 1, min(samples, _BLOCK)))
    moments = np.zeros((channels, len(signals) + 1, len(signals) + 1))
    for start in range(0, samples, _BLOCK):
        for row, signal in enumerate(signals.values()):
            part = signal[:, start : start + _BLOCK]
            rows[:, row, : part.shape[1]] = part
            rows[:, row, part.shape[1] :] = 0
        with np.errstate(invalid="ignore", over="ignore"):
            moments += rows @ rows.swapaxes(1, 2)
    products, sums = moments[:, :-1, :-1], moments[:, :-1, -1:]
    raw = products.diagonal(axis1=1, axis2=2)
    for label, energies in zip(signals, raw.T, strict=True):
        if not np.isfinite(energies).all():
            raise SepcoreError(f"{label} has a sample that is NaN or infinite.")
    gram = products - sums * sums.swapaxes(1, 2) / samples
    varies = gram.diagonal(axis1=1, axis2=2) > _RESOLUTION * raw
    return gram * varies[:, :, None] * varies[:, None, :]


def _pseudo_inverse(gram: np.ndarray) -> np.ndarray:
    """Taken at unit energies, so that a quiet source is not mistaken for rounding."""
    norms = np.sqrt(gram.diagonal(axis1=1, axis2=2))
    scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    scales = scale[:, :, None] * scale[:, None, :]
    return np.linalg.pinv(gram * scales, rcond=_RESOLUTION, hermitian=True) * scales


def _silence(gram: np.ndarray, estimate: np.ndarray, source: int) -> str | None:
    if not gram[:, source, source].any():
        return "The reference is silent."
    return None if (gram @ estimate @ estimate).sum() > 0 else "The estimate is silent."


def _ratios(
    gram: np.ndarray, inverse: np.ndarray, estimate: np.ndarray, source: int, sources: int
) -> dict[str, float | str]:
    """Each ratio in dB, or why it is undefined. The signals start with the references, then any noise."""

    def energy(weights: np.ndarray) -> float:
        return float((weights[..., None, :] @ gram @ weights[..., None]).sum())

    def ratio(wanted: np.ndarray, unwanted: np.ndarray, if_infinite: str) -> float | str:
        above, below = energy(wanted), energy(unwanted)
        if above <= _RESOLUTION * whole:
            return "The estimate holds none of its reference."
        return if_infinite if below <= _RESOLUTION * whole else 10 * math.log10(above / below)

    if silence := _silence(gram, estimate, source):
        return dict.fromkeys(("sdr", "sir", "sar", "snr", "si_sdr"), silence)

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
