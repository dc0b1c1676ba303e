"""Estimates of SDR, each with its measured error, or with the reason why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.blind.calibration import load_calibration
from sepcore.blind.excerpts import Excerpts, Listener, choose_excerpts
from sepcore.blind.kinds import KINDS, Subject, subject_of
from sepcore.blind.opinion import Comparer
from sepcore.blind.steps import Steps
from sepcore.blind.turn_cues import turn_cues
from sepcore.errors import SepcoreError
from sepcore.lazy import cached_property
from sepcore.metrics.tracks import as_track, as_tracks, common_rate, common_shape
from sepcore.models import best_model
from sepcore.models.base import MAX_STEMS
from sepcore.pipeline import Job
from sepcore.pipeline.stages import filter_for
from sepcore.settings import Settings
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
    default: bool = False,
    outside: bool = False,
) -> list[EstimatedSdr]:
    """Estimate each stem's SDR from the mixture and the stems alone.

    Args:
        mixture: (samples,), (channels, samples) or a `Recording`, as are the stems.
        rate: Of the arrays, in Hz.
        sources: For each stem, its trained `Source`, or a name that says what it holds, such as "speech".
        default: The stems are what `separate` gave with no settings. Speech then needs no second separation.
        outside: The stems are another tool's, or were refined from those.

    Examples:
        >>> mixed, rate = sepcore.load_example("speech-noise")
        >>> result = sepcore.separate(mixed.mixture, rate, ["speech", "noise"])
        >>> speech, noise = sepcore.estimate_sdr(mixed.mixture, result.stems, rate, result.names)
        >>> speech.error < 2.5
        True
    """
    return SdrEstimator(mixture, rate, sources, outside=outside).estimate(stems, default=default)


class SdrEstimator:
    """`estimate_sdr` for many results of one mixture and its sources. It separates once at most."""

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
    def of_job(cls, mixture: Signal, job: Job) -> "SdrEstimator":
        """For the stems that this job makes."""
        sources: Sequence[Source | str] = job.sources or job.names
        if speakers := job.request.speakers:
            sources = [source.name if source.is_background else "speech" for source in job.sources]
        estimator = cls(mixture, job.rate, sources, outside=job.model.name in _OUTSIDE_MODELS)
        estimator._turns_given = bool(speakers and speakers.turns)
        return estimator

    @cached_property
    def _excerpts(self) -> Excerpts:
        return choose_excerpts(self._mixture, self._rate)

    @cached_property
    def _heard(self) -> np.ndarray:
        return self._excerpts.of(self._mixture)

    @cached_property
    def _comparer(self) -> Comparer:
        assert self._subject
        return Comparer(self._heard, self._subject)

    @cached_property
    def _refusal(self) -> str | None:
        """Why no stems of this mixture can have an estimate."""
        if self._count == 1:
            return "There is only one stem."
        if self._turns_given:
            return "It has not been measured on conversations whose turns were given."
        if self._outside and (reason := _unproven("outside")):
            return reason
        if self._subject is None:
            return "The stems' names do not say what kind of audio this is."
        if not self._subject.may_take_turns and (reason := _unproven(self._subject.kind)):
            return reason
        if self._mixture.shape[1] < _MIN_SECONDS * self._rate:
            return f"It needs at least {_MIN_SECONDS} s of sound."
        return None if self._heard.var() else "The mixture is silent."

    def estimate(self, stems: Sequence[Signal] | np.ndarray, *, default: bool = False) -> list[EstimatedSdr]:
        tracks = [track.at_rate(self._rate) for track in as_tracks(stems, "stems")]
        if len(tracks) != self._count:
            raise SepcoreError(f"There are {len(tracks)} stems but {self._count} `sources`.")
        common_shape([self._mixture, *tracks])
        return self._judge(
            lambda: np.stack([self._excerpts.of(track) for track in tracks]),
            lambda subject: self._excerpts.steps_of(tracks, subject.people),
            default,
        )

    @cached_property
    def listener(self) -> Listener:
        """Give it the stems block by block, and then call `estimate_heard`."""
        wanted = not (self._refusal or _unproven("conversation"))
        return Listener(self._excerpts, self._count, self._subject if wanted else None)

    def estimate_heard(self, *, default: bool = False) -> list[EstimatedSdr]:
        return self._judge(self.listener.heard, lambda _: self.listener.steps(), default)

    def _judge(
        self, read: Callable[[], np.ndarray], read_steps: Callable[[Subject], Steps], default: bool
    ) -> list[EstimatedSdr]:
        def none(reason: str | None) -> list[EstimatedSdr]:
            return [EstimatedSdr(reason=reason)] * self._count

        if self._refusal or (subject := self._subject) is None:
            return none(self._refusal)
        if (heard := _at_mixture_level(read(), self._heard)) is None:
            return none("The stems do not add up to the mixture.")
        kind = subject.kind_of(heard)
        if reason := _unproven(kind):
            return none(reason)

        calibration = load_calibration()
        cues: Sequence[dict[str, float] | None]
        if kind == "conversation":
            regression, cues = calibration.conversation, turn_cues(read_steps(subject), subject.people)
        elif default and kind != "song" and not self._outside:
            regression, cues = calibration.alone, self._comparer.alone(heard, subject.names)
        else:
            regression = calibration.song if kind == "song" else calibration.compared
            try:
                cues = self._comparer.with_opinion(heard, subject.names)
            except SepcoreError as error:
                return none(f"The default model gives no second opinion here. {error}")
        accuracy = calibration.accuracy["outside" if self._outside else kind]

        def estimate(stem: np.ndarray, own: dict[str, float] | None) -> EstimatedSdr:
            if own is None:
                return EstimatedSdr(
                    reason="In a conversation, it needs a stem with 4 s of a person's speech."
                )
            if kind != "conversation" and stem.var() < _SILENT * self._heard.var():
                return EstimatedSdr(reason="The stem is all but silent where it was read.")
            if (sdr := regression.predict([own])[0]) is None:
                return EstimatedSdr(reason="The stem is unlike any that the estimate was fitted on.")
            return EstimatedSdr(sdr, accuracy.error, accuracy.margin)

        return list(map(estimate, heard, cues))


def is_default(job: Job) -> bool:
    """Whether its stems are those that its sources give with no settings."""
    best = best_model(job.sources, conversation=bool(job.request.speakers))
    return bool(job.sources) and job.settings == Settings(
        model=best.name, filter=filter_for(best, Settings()).name
    )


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
