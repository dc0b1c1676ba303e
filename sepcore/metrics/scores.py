"""Scoring estimates against the true sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.errors import SepcoreError
from sepcore.metrics import perceptual
from sepcore.metrics.delays import line_up
from sepcore.metrics.intelligibility import predict_stoi
from sepcore.metrics.matching import Match
from sepcore.metrics.ratios import energy_ratios, gram_matrix, pseudo_inverse, why_silent
from sepcore.metrics.tracks import Track, as_track, as_tracks, common_rate, common_shape, total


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


@dataclass(frozen=True)
class Scores:
    """Scores hold one estimate's `MEASURES`. Each is None if not asked for, or has a reason in `undefined`.

    Attributes:
        delay: By how many of its own samples the estimate was late, and was moved before it was scored.
    """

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
    delay: int = 0

    def as_dict(self) -> dict[str, float | None]:
        """Return the measures that were asked for, in the order of `MEASURES`."""
        values = {name: getattr(self, name) for name in MEASURES}
        return {name: value for name, value in values.items() if value is not None or name in self.undefined}


def evaluate(
    references: Sequence[Signal] | np.ndarray,
    estimates: Sequence[Signal] | np.ndarray,
    *,
    match: Match | None = None,
    mixture: Signal | None = None,
    noise: Signal | None = None,
    rate: int | None = None,
    align: bool = True,
    stoi: bool = False,
    peass: bool = False,
) -> list[Scores]:
    """Score each estimate against the reference in the same place (Peharz & Pernkopf, §5.1).

    Each signal is (samples,), (channels, samples) or a `Recording`, which is resampled if need be. Shorter
    ones are padded with zeros, a mono one stands for every channel, and means are removed. Each channel is
    decomposed on its own, and the energies are added.

    Args:
        match: From `match_stems`: which references belong to each estimate, if not the one in its place.
        mixture: The baseline of `gain`; by default the sum of the references and the noise.
        noise: Known noise in the mixture, which SNR needs.
        rate: Of the arrays, in Hz, which `stoi` and `peass` need. By default the first recording's.
        align: Undo a delay such as a codec leaves, in the estimates and the mixture. See `Scores.delay`.
        stoi: Also predict intelligibility.
        peass: Also predict listeners' ratings. Slow, and needs the `peass` extra.

    Examples:
        >>> mixed, rate = sepcore.load_example("woman-man")
        >>> stems = sepcore.separate(mixed.mixture, rate, ["female", "male"]).stems
        >>> [scores.gain > 3 for scores in sepcore.evaluate(mixed.references, stems)]
        [True, True]
    """
    if peass:
        perceptual.require_peass()
    truths, stems = as_tracks(references, "references"), as_tracks(estimates, "estimates")
    groups = _groups(match, len(truths), len(stems))
    noises = [] if noise is None else [as_track(noise, "The noise")]
    mixtures = [] if mixture is None else [as_track(mixture, "The mixture")]
    rate = common_rate([*truths, *noises, *stems, *mixtures], rate)
    if rate is None and (stoi or peass):
        raise SepcoreError("STOI and PEASS need the sample rate.")
    truths = [total([truths[number].at_rate(rate) for number in group]) for group in groups]
    known = [*truths, *(track.at_rate(rate) for track in noises)]
    lined_up = line_up(known, [*stems, *mixtures], rate, search=align)
    tracks = [*known, *(each.track for each in lined_up)]
    samples = common_shape(tracks)[1]

    @cache
    def cut_to(start: int, stop: int) -> tuple[list[Track], np.ndarray]:
        parts = [track.part(start, stop) for track in tracks]
        return parts, gram_matrix(parts)

    results = []
    for source, stem in enumerate(lined_up[: len(stems)]):
        # What a delay pushed out of a file is no fault of the separation.
        compared = [stem, *lined_up[len(stems) :]]
        start, stop = max(each.start for each in compared), min(each.stop or samples for each in compared)
        parts, gram = cut_to(start, stop)
        found = _ratios_and_gain(gram, source, len(stems), len(known))
        estimate, others = parts[len(known) + source], parts[:source] + parts[source + 1 : len(known)]
        silent = why_silent(gram, np.eye(len(parts))[len(known) + source], source)
        if rate and stoi:
            found["stoi"] = silent or predict_stoi(parts[source], estimate, rate)
        if rate and peass and not silent:
            found |= perceptual.ratings(parts[source], others, estimate, rate)
        elif peass and silent:
            found |= dict.fromkeys(perceptual.PEASS_MEASURES, silent)
        reasons = {name: value for name, value in found.items() if isinstance(value, str)}
        values = {name: value for name, value in found.items() if not isinstance(value, str)}
        results.append(Scores(**values, undefined=reasons, delay=stem.delay))
    return results


def _groups(match: Match | None, references: int, estimates: int) -> Sequence[Sequence[int]]:
    if match is None:
        if references == 0 or estimates != references:
            raise SepcoreError(
                f"Scoring needs one estimate for each reference, not {estimates} for {references}."
            )
        return [[number] for number in range(references)]
    if not isinstance(match, Match) or not match.fits(references, estimates):
        raise SepcoreError("`match` must be what `match_stems` gave for these references and estimates.")
    return match.groups


def _ratios_and_gain(gram: np.ndarray, source: int, sources: int, known: int) -> dict[str, float | str]:
    """Score one estimate. `gram` has the references, any noise, the estimates and any mixture, in order."""
    unit = np.eye(gram.shape[-1])
    untouched = unit[-1] if len(unit) > known + sources else unit[:known].sum(axis=0)
    inverse = pseudo_inverse(gram[:, :known, :known])
    found = energy_ratios(gram, inverse, unit[known + source], source, sources)
    sdr, floor = found["sdr"], energy_ratios(gram, inverse, untouched, source, sources)["sdr"]
    if isinstance(sdr, str):
        return found | {"gain": sdr}
    return found | {"gain": "The untouched mixture has no SDR." if isinstance(floor, str) else sdr - floor}
