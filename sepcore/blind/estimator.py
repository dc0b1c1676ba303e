"""Estimates of SDR, each with its measured error, or with the reason why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.blind.calibration import Calibration, load_calibration
from sepcore.blind.conditions import check_mixture, check_stems
from sepcore.blind.excerpts import ExcerptCollector, Excerpts, choose_excerpts
from sepcore.blind.extractor import FeatureExtractor
from sepcore.blind.kinds import KINDS, content_of
from sepcore.errors import SepcoreError
from sepcore.lazy import cached_property
from sepcore.metrics.tracks import as_track, as_tracks, common_rate, common_shape
from sepcore.models import best_model
from sepcore.models.base import MAX_STEMS
from sepcore.pipeline import Job
from sepcore.pipeline.stages import filter_for
from sepcore.settings import Settings
from sepcore.sources.source import Source

_MIN_SECONDS = 2
_ADDS_UP = 0.9  # the least share of the mixture's energy that the sum of the stems must explain


@dataclass(frozen=True)
class EstimatedSdr:
    """This is one stem's SDR in dB, estimated without its true source, or else the `reason` for none.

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
    """Tell whether two estimates for one recording differ by enough to say which stem is better."""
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
        outside: The stems are another tool's, or were refined from those. They get a reason and no number.

    Examples:
        >>> mixed, rate = sepcore.load_example("speech-noise")
        >>> result = sepcore.separate(mixed.mixture, rate, ["speech", "noise"])
        >>> speech, noise = sepcore.estimate_sdr(mixed.mixture, result.stems, rate, result.names)
        >>> speech.error < 2.5
        True
    """
    return SdrEstimator(mixture, rate, sources, outside=outside).estimate(stems, default=default)


class SdrEstimator:
    """An estimator does `estimate_sdr` for many results of one mixture. It separates once at most."""

    def __init__(
        self,
        mixture: Signal,
        rate: int | None,
        sources: Sequence[Source | str],
        *,
        outside: bool = False,
        calibration: Calibration | None = None,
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
        self._count, self._content = len(sources), content_of(sources)
        self._outside, self._turns_given = outside, False
        self._calibration = calibration or load_calibration()
        self._collector: ExcerptCollector | None = None

    @classmethod
    def of_job(cls, mixture: Signal, job: Job) -> "SdrEstimator":
        """Make an estimator for the stems of this job."""
        estimator = cls(mixture, job.rate, job.sources or job.names, outside=job.model.external)
        estimator._turns_given = bool(job.request.speakers and job.request.speakers.turns)
        return estimator

    def estimate(self, stems: Sequence[Signal] | np.ndarray, *, default: bool = False) -> list[EstimatedSdr]:
        tracks = [track.at_rate(self._rate) for track in as_tracks(stems, "stems")]
        if len(tracks) != self._count:
            raise SepcoreError(f"There are {len(tracks)} stems but {self._count} `sources`.")
        common_shape([self._mixture, *tracks])
        if self._reason:
            return self._none(self._reason)
        return self._estimate(np.stack([self._excerpts.read(track) for track in tracks]), default)

    def start_collecting(self) -> Callable[[np.ndarray], None] | None:
        """Return a function to give the stems to, block by block, before `estimate_collected` is called.

        It is None if they can have no estimate.
        """
        if self._reason:
            return None
        self._collector = ExcerptCollector(self._excerpts, self._count)
        return self._collector.add

    def estimate_collected(self, *, default: bool = False) -> list[EstimatedSdr]:
        return (
            self._estimate(self._collector.stems(), default) if self._collector else self._none(self._reason)
        )

    @cached_property
    def _excerpts(self) -> Excerpts:
        return choose_excerpts(self._mixture, self._rate)

    @cached_property
    def _mono(self) -> np.ndarray:
        return self._excerpts.read(self._mixture)

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        assert self._content
        return FeatureExtractor(self._mono, self._content)

    @cached_property
    def _reason(self) -> str | None:
        """This says why no stems of this mixture can have an estimate, if none can."""
        if self._count == 1:
            return "There is only one stem."
        if self._turns_given:
            return "It has not been measured on conversations whose turns were given."
        if self._outside:
            return "It is too far from the true scores for another tool's stems."
        if self._content is None:
            return "The stems' names do not say what kind of audio this is."
        if self._content.kind not in self._calibration.accuracy:
            return f"It is too far from the true scores for {KINDS[self._content.kind]}."
        if self._mixture.shape[1] < _MIN_SECONDS * self._rate:
            return f"It needs at least {_MIN_SECONDS} s of sound."
        return check_mixture(self._excerpts, self._content) if self._mono.var() else "The mixture is silent."

    def _none(self, reason: str | None) -> list[EstimatedSdr]:
        return [EstimatedSdr(reason=reason)] * self._count

    def _estimate(self, excerpts: np.ndarray, default: bool) -> list[EstimatedSdr]:
        content = self._content
        assert content
        if (stems := _at_mixture_level(excerpts, self._mono)) is None:
            return self._none("The stems do not add up to the mixture.")
        if reason := check_stems(stems, content):
            return self._none(reason)
        regression = "song" if content.kind == "song" else "default speech" if default else "speech"
        try:
            features = self._extractor.extract(stems, content.names, agreement=regression != "default speech")
        except SepcoreError as error:
            return self._none(f"It needs the default model's stems to compare with. {error}")
        accuracy = self._calibration.accuracy[content.kind]
        outlier = EstimatedSdr(reason="The stem is unlike any that the estimate was fitted on.")
        return [
            outlier if sdr is None else EstimatedSdr(sdr, accuracy.error, accuracy.margin)
            for sdr in self._calibration.regressions[regression].predict(features)
        ]


def is_default(job: Job) -> bool:
    """Tell whether a job's stems are those that its sources give with no settings."""
    best = best_model(job.sources, conversation=bool(job.request.speakers))
    return bool(job.sources) and job.settings == Settings(
        model=best.name, filter=filter_for(best, Settings()).name
    )


def _at_mixture_level(stems: np.ndarray, mixture: np.ndarray) -> np.ndarray | None:
    """Undo any gain that kept the stems from clipping. Return None if no gain makes them add up."""
    summed, mixture = stems.sum(axis=0, dtype=float), mixture.astype(float)
    overlap, energy = summed @ mixture, summed @ summed
    return (
        stems * np.float32(overlap / energy) if overlap**2 > _ADDS_UP * energy * (mixture @ mixture) else None
    )
