"""A separation's result, and the intermediate results that led to it."""

from dataclasses import dataclass, field

import numpy as np

from sepcore.diarisation.turns import Turn
from sepcore.errors import SepcoreError
from sepcore.filters.phase_model import PhaseFit
from sepcore.lazy import cached_property
from sepcore.models.vq.model import VqFit
from sepcore.pipeline.job import Job
from sepcore.pipeline.stages import Analysis, Rendering
from sepcore.settings import Settings
from sepcore.stft import Transform, power


@dataclass(frozen=True, eq=False)
class Separation:
    """The result of `separate`. For a mixture of shape (samples,), no array has a channel axis.

    In Jupyter it shows a spectrogram and a player for the mixture and for each stem.

    Attributes:
        stems: float32 (sources, channels, samples); they add up to the mixture.
        rate: In Hz.
        names: One for each stem.
        settings: As given, with the model and the filter named.
        transform: The STFT of `powers` and `masks`.
    """

    stems: np.ndarray
    rate: int
    names: tuple[str, ...]
    settings: Settings
    transform: Transform
    _job: Job = field(repr=False)
    _stages: tuple[Analysis, Rendering] | None = field(repr=False)

    @property
    def people(self) -> tuple[str, ...]:
        """In a conversation, who is in each stem but the background's: a name, or `person1` and so on."""
        return self._job.diarisation.speakers if self._job.diarisation else ()

    @property
    def turns(self) -> tuple[Turn, ...]:
        """In a conversation, who speaks when."""
        return self._job.diarisation.turns if self._job.diarisation else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """Reasons to doubt the result, such as two voices that sound alike."""
        return self._job.notes

    @cached_property
    def powers(self) -> np.ndarray:
        """(sources, channels, frames, bins), as the model gave them.

        A recording of several blocks would not fit them in memory, so it gives its stems' powers.
        """
        if self._stages is None:
            return power(self.transform.forward(self.stems))
        return self._by_channel([channel.powers for channel in self._stages[0].channels])

    @cached_property
    def masks(self) -> np.ndarray:
        """(sources, channels, frames, bins), |stem| / |mixture|. Phase-aware filters can exceed 1."""
        if self._stages is None:
            spectra = self.transform.forward(self.stems)
        else:
            spectra = self._by_channel([each.spectra for each in self._stages[1].filtered])
        mixture = np.abs(spectra.sum(axis=0))
        equal_shares = np.full(spectra.shape, 1 / len(spectra), np.float32)
        return np.divide(np.abs(spectra), mixture, out=equal_shares, where=mixture > 0)

    @property
    def codewords(self) -> np.ndarray:
        """(sources, frames), the likeliest row of each source's codebook under a VQ model; −1 for silence.

        Examples:
            >>> result = sepcore.separate(mixed.mixture, rate, ["allison", "nsh"], model="max-vq", size=50)
            >>> book = sepcore.load_source("allison").codebook("log", 50)
            >>> book.codewords[result.codewords[0, 100]].shape
            (513,)
        """
        fit = self._kept_stages("codewords")[0].estimate.details
        if not isinstance(fit, VqFit):
            raise SepcoreError(
                f"The model {self.settings.model!r} has no codewords: use linear-vq or max-vq."
            )
        chosen = fit.shortlist.indices[np.arange(len(fit.weights)), fit.weights.argmax(axis=1)].T.astype(int)
        if fit.conditions:
            chosen[chosen == [[len(each) - 1] for each in fit.make_magnitudes()]] = -1
        return chosen

    @property
    def phases(self) -> np.ndarray:
        """(sources, channels, frames, bins), the phase in radians that an anisotropic filter favoured."""
        return self._by_channel([np.angle(fit.phasors) for fit in self._phase_fits("favoured phases")])

    @property
    def objective(self) -> np.ndarray:
        """(channels, iterations + 1), the log-posterior before EM and after each iteration, up to a constant.

        It is recorded with `monotone=True`.
        """
        curves = [fit.objective for fit in self._phase_fits("objective") if fit.objective is not None]
        if not curves:
            raise SepcoreError("Only EM with monotone=True records its objective.")
        return curves[0] if self.stems.ndim == 2 else np.stack(curves)

    @property
    def reads_true_sources(self) -> bool:
        """Whether the model was given the answer, which makes this a ceiling and not a method's result."""
        return self._job.model.needs == "references"

    def _repr_html_(self) -> str:
        from sepcore.plot.notebook import separation_html

        return separation_html(self)

    def _kept_stages(self, wanted: str) -> tuple[Analysis, Rendering]:
        if self._stages is None:
            raise SepcoreError(
                f"A recording of several blocks keeps no {wanted}. Separate a few seconds of it."
            )
        return self._stages

    def _phase_fits(self, wanted: str) -> list[PhaseFit]:
        fits = [
            each.details
            for each in self._kept_stages(wanted)[1].filtered
            if isinstance(each.details, PhaseFit)
        ]
        if not fits:
            raise SepcoreError(f"The filter {self.settings.filter!r} has no {wanted}: use anisotropic.")
        return fits

    def _by_channel(self, arrays: list[np.ndarray]) -> np.ndarray:
        return arrays[0] if self.stems.ndim == 2 else np.stack(arrays, axis=1)
