"""Estimates of SDR, each with its measured error, or with the reason why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.errors import SepcoreError
from sepcore.evaluation.blind.calibration import load_calibration
from sepcore.evaluation.blind.excerpts import Excerpts, Listener, choose_excerpts
from sepcore.evaluation.blind.kinds import KINDS, subject_of
from sepcore.evaluation.blind.opinion import SecondOpinion
from sepcore.evaluation.tracks import as_track, as_tracks, common_rate, common_shape
from sepcore.lazy import cached_property
from sepcore.pipeline import MAX_STEMS, Plan
from sepcore.sources.source import Source

_OUTSIDE_MODELS = ("estimates", "demucs")
_MIN_SECONDS = 2
_SILENT = 1e-4  # of the mixture's energy
_ADDS_UP = 0.9  # the least share of the mixture's energy that the sum of the stems must explain


@dataclass(frozen=True)
class EstimatedSdr:
    """One stem's SDR as estimated without its true source, in dB. With a `reason`, the rest is None.

    Attributes:
        error: How far such estimates were from the true SDR, on average, on test audio of this kind.
        margin: By how much another estimate must differ to be told apart from this one.
    """

    sdr: float | None = None
    error: float | None = None
    margin: float | None = None
    reason: str | None = None

    def __str__(self) -> str:
        if self.sdr is None:
            return f"no estimate. {self.reason}"
        return f"about {round(self.sdr)} dB (an estimate, off by {self.error:.1f} dB on average)"


def can_tell_apart(first: EstimatedSdr, second: EstimatedSdr) -> bool:
    """Whether two estimates for one recording differ by enough to say which stem is better."""
    if not (isinstance(first, EstimatedSdr) and isinstance(second, EstimatedSdr)):
        raise SepcoreError("`first` and `second` must be what `estimate_sdr` gave.")
    if first.sdr is None or second.sdr is None:
        return False
    return abs(first.sdr - second.sdr) > max(first.margin or 0, second.margin or 0)


def estimate_sdr(
    mixture: Signal,
    stems: Sequence[Signal] | np.ndarray,
    rate: int | None,
    sources: Sequence[Source | str],
    *,
    outside: bool = False,
) -> list[EstimatedSdr]:
    """Estimate each stem's SDR from the mixture and the stems alone.

    Args:
        mixture: (samples,), (channels, samples) or a `Recording`, as are the stems.
        rate: Of the arrays, in Hz.
        sources: For each stem, its trained `Source`, or a name that says what it holds, such as "speech".
        outside: The stems are another tool's, or were refined from those.

    Examples:
        >>> mixed, rate = sepcore.load_example("speech-noise")
        >>> result = sepcore.separate(mixed.mixture, rate, ["speech", "noise"])
        >>> speech, noise = sepcore.estimate_sdr(mixed.mixture, result.stems, rate, result.names)
        >>> speech.error < 2.5
        True
    """
    return SdrEstimator(mixture, rate, sources, outside=outside).estimate(stems)


class SdrEstimator:
    """`estimate_sdr` for many results of one mixture and its sources. Only the first separates anything."""

    def __init__(
        self, mixture: Signal, rate: int | None, sources: Sequence[Source | str], *, outside: bool = False
    ) -> None:
        is_list = isinstance(sources, Sequence) and not isinstance(sources, str)
        if not (is_list and all(isinstance(each, Source | str) for each in sources)):
            raise SepcoreError("`sources` must be a list with a name or a trained source for each stem.")
        if not 1 <= len(sources) <= MAX_STEMS:
            raise SepcoreError(f"`sources` must name 1 to {MAX_STEMS} stems, not {len(sources)}.")
        track = as_track(mixture, "The mixture")
        if (rate := common_rate([track], rate)) is None:
            raise SepcoreError("Estimating SDR needs the sample rate.")
        self._mixture, self._rate = track.at_rate(rate), rate
        self._count, self._subject = len(sources), subject_of(sources)
        self._outside, self._turns_given = outside, False

    @classmethod
    def of_plan(cls, mixture: Signal, rate: int, request: Plan) -> "SdrEstimator":
        """For the stems that this request makes. A conversation's people must have been `heard`."""
        sources: Sequence[Source | str] = request.sources or request.names
        if request.talk:
            sources = [source.name if source.is_background else "speech" for source in request.sources]
        estimator = cls(mixture, rate, sources, outside=request.model.name in _OUTSIDE_MODELS)
        estimator._turns_given = bool(request.talk and request.talk.turns)
        return estimator

    @cached_property
    def _excerpts(self) -> Excerpts:
        return choose_excerpts(self._mixture, self._rate)

    @cached_property
    def _opinion(self) -> SecondOpinion | str:
        """Or why there is none."""
        if self._count == 1:
            return "There is only one stem."
        if self._turns_given:
            return "It has not been measured on conversations whose turns were given."
        if self._outside and (reason := _unproven("outside")):
            return reason
        if self._subject is None:
            return "The stems' names do not say what kind of audio this is."
        if self._subject.kind != "voices" and (reason := _unproven(self._subject.kind)):
            return reason
        if self._mixture.shape[1] < _MIN_SECONDS * self._rate:
            return f"It needs at least {_MIN_SECONDS} s of sound."
        heard = self._excerpts.of(self._mixture)
        if not heard.var():
            return "The mixture is silent."
        try:
            opinion = SecondOpinion(heard, self._subject)
        except SepcoreError as error:
            return f"The default model gives no second opinion here. {error}"
        return _unproven(opinion.kind) or opinion

    def estimate(self, stems: Sequence[Signal] | np.ndarray) -> list[EstimatedSdr]:
        tracks = [track.at_rate(self._rate) for track in as_tracks(stems, "stems")]
        if len(tracks) != self._count:
            raise SepcoreError(f"There are {len(tracks)} stems but {self._count} `sources`.")
        common_shape([self._mixture, *tracks])
        return self._judge(lambda: np.stack([self._excerpts.of(track) for track in tracks]))

    @cached_property
    def listener(self) -> Listener:
        """Give it the stems block by block, and then call `estimate_heard`."""
        return Listener(self._excerpts, self._count)

    def estimate_heard(self) -> list[EstimatedSdr]:
        return self._judge(self.listener.heard)

    def _judge(self, read: Callable[[], np.ndarray]) -> list[EstimatedSdr]:
        opinion = self._opinion
        if isinstance(opinion, str):
            return [EstimatedSdr(reason=opinion)] * self._count
        heard = _at_mixture_level(read(), opinion.mixture)
        if heard is None:
            return [EstimatedSdr(reason="The stems do not add up to the mixture.")] * self._count

        calibration = load_calibration()
        accuracy = calibration.accuracy["outside" if self._outside else opinion.kind]
        estimates = []
        for stem, sdr in zip(
            heard, calibration.regression.predict(opinion.cues(heard, opinion.subject.names)), strict=True
        ):
            if stem.var() < _SILENT * opinion.mixture.var():
                estimates.append(EstimatedSdr(reason="The stem is all but silent where it was read."))
            elif sdr is None:
                estimates.append(
                    EstimatedSdr(reason="The stem is unlike any that the estimate was fitted on.")
                )
            else:
                estimates.append(EstimatedSdr(sdr, accuracy.error, accuracy.margin))
        return estimates


def _unproven(kind: str) -> str | None:
    accuracy = load_calibration().accuracy.get(kind)
    if accuracy is None:
        return f"It has not been measured on {KINDS[kind]}."
    return None if accuracy.passed else f"On {KINDS[kind]} it proved too far from the true scores."


def _at_mixture_level(stems: np.ndarray, mixture: np.ndarray) -> np.ndarray | None:
    """Stems may have been lowered so as not to clip. None if no gain makes them add up."""
    summed, mixture = stems.sum(axis=0, dtype=float), mixture.astype(float)
    overlap, energy = summed @ mixture, summed @ summed
    return (
        stems * np.float32(overlap / energy) if overlap**2 > _ADDS_UP * energy * (mixture @ mixture) else None
    )
