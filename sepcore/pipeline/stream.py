"""`sepcore.Stream`: the pipeline on audio that is still arriving."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sepcore.audio import check_audio
from sepcore.audio.arrays import as_numbers, check_rate_and_channels
from sepcore.errors import SepcoreError
from sepcore.models import MODELS
from sepcore.models.base import Live, Model, Prepared
from sepcore.pipeline.job import Job
from sepcore.pipeline.request import SourceLike, named_speakers, plan
from sepcore.pipeline.stages import analysis_key
from sepcore.settings import Settings
from sepcore.sources.source import Source

_KEPT_SECONDS = 2  # of the past, from which a newly chosen model starts
_FADE_SECONDS = 0.012
_STRANGERS = "Strangers are told apart by who speaks when in the whole recording."


def why_not_live(model: Model, sources: Sequence[Source]) -> str | None:
    """Say why a model cannot separate these sources as they arrive, or return None if it can."""
    if named_speakers(sources):
        return f"{_STRANGERS} For two at once, train their voices, or name a woman and a man."
    if model.needs in ("references", "estimates"):
        return f"{model.title} reads finished files beside the mixture."
    return (
        model.live.check_sources(sources)
        if model.live
        else f"{model.title} needs many seconds of a song at once."
    )


class Stream:
    """Separates audio as it arrives, in pieces of any size and in level memory.

    `rate`, `sources` and `settings` are as for `separate`. What needs the whole recording is refused: people
    and turns, songs, and true sources or estimates. The stems do not depend on the sizes of the pieces.

    Attributes:
        names: One for each stem.

    Examples:
        >>> stream = sepcore.Stream(rate, ["allison", "nsh"], model="linear-vq")
        >>> pieces = [stream.feed(piece) for piece in np.array_split(mixed.mixture[0], 50)]
        >>> stems = np.concatenate([*pieces, stream.finish()], axis=-1)
        >>> stream.delay, np.allclose(stems.sum(axis=0), mixed.mixture[0], atol=1e-6)
        (0.096, True)
    """

    def __init__(self, rate: int, sources: Sequence[SourceLike] = (), **settings: Any) -> None:
        check_rate_and_channels(rate, 1, "The stream")
        self.rate, self._sources = rate, sources
        self.names: tuple[str, ...] = ()
        self._settings: dict[str, Any] = {}
        self._analysis: object = None
        self._audio = np.zeros((1, 0), np.float32)
        self._shape: tuple[int, ...] | None = None  # of a sample
        self._first = self._done = 0  # the samples before `_audio`, and those whose stems were given
        self._ahead: np.ndarray | None = None  # the last block's guess at the start of the next part
        self._finished = False
        self.change(**settings)

    @property
    def delay(self) -> float:
        """The most seconds by which the stems lag behind the samples that were fed."""
        return (self._step + self._lookahead) / self.rate

    def change(self, **settings: Any) -> None:
        """Go on without a gap, with these settings changed. None brings back a default."""
        settings = {key: value for key, value in (self._settings | settings).items() if value is not None}
        if given := settings.keys() & {"people", "turns", "references", "estimates"}:
            raise SepcoreError(f"A stream cannot take `{min(given)}`, which needs the whole recording.")
        chosen = Settings.from_keys(settings)
        if chosen.model in MODELS and (reason := why_not_live(MODELS[chosen.model], ())):
            raise SepcoreError(f"This cannot be separated live. {reason}")
        request = plan(chosen, self._sources)
        if reason := why_not_live(request.model, request.sources):
            raise SepcoreError(f"This cannot be separated live. {reason}")
        if self.names not in ((), request.names):
            raise SepcoreError("Those settings give other stems, which need a new stream.")
        live = request.model.live or Live()
        if (analysis := analysis_key(request.model, self.rate, request.settings)) != self._analysis:
            self._analysis, self._starting = analysis, True
            self._estimate = live.follower() if live.follower else request.model.estimate
        self._sources, self._settings, self.names = request.sources, settings, request.names
        model = replace(request.model, estimate=self._estimate)
        self._job = Job(replace(request, model=model), self.rate, request.names, Prepared(request.sources))
        self._hop = hop = self._job.transform.hop
        spans = live.past, live.step, live.lookahead
        self._past, self._step, self._lookahead = (
            hop * max(1, int(each * self.rate / hop + 0.05)) for each in spans
        )

    def feed(self, samples: ArrayLike) -> np.ndarray:
        """Take (samples,) or (channels, samples), and return the stems that are ready, perhaps none.

        They are (sources, samples) or (sources, channels, samples), as the input was.
        """
        given = as_numbers(samples, "The samples")
        if self._finished:
            raise SepcoreError("The stream has finished. Make a new one.")
        if self._shape is None and given.ndim == 2 and len(given) and not given.size:
            return np.zeros((len(self.names), *given.shape), np.float32)
        if given.size:
            audio = check_audio(given, self.rate, "The samples")
            if self._shape is None:
                self._shape, self._audio = given.shape[:-1], audio[:, :0]
            if given.shape[:-1] != self._shape:
                raise SepcoreError("Every piece must have as many axes and channels as the first.")
            self._audio = np.concatenate([self._audio, audio], axis=1)
        return self._separate()

    def finish(self) -> np.ndarray:
        """Return the rest of the stems. Joined, the pieces have the input's length, and add up to it."""
        left = 0 if self._finished else self._first + self._audio.shape[1] - self._done
        self._audio = np.pad(self._audio, ((0, 0), (0, (self._step + self._lookahead) * bool(left))))
        self._finished = True
        return self._separate()[..., :left]

    def _separate(self) -> np.ndarray:
        steps = max(0, (self._first + self._audio.shape[1] - self._done - self._lookahead) // self._step)
        stems = np.empty((len(self.names), len(self._audio), steps * self._step), np.float32)
        for start in range(0, stems.shape[-1], self._step):
            stems[..., start : start + self._step] = self._next_part()
        if steps:
            first = max(self._first, self._done - _KEPT_SECONDS * self.rate)
            self._audio, self._first = self._audio[:, first - self._first :].copy(), first
        return stems if self._shape else stems[:, 0]

    def _next_part(self) -> np.ndarray:
        known = min(self._done, _KEPT_SECONDS * self.rate) // self._hop * self._hop
        past = known if self._starting else min(known, self._past)
        start, self._starting = self._done - past - self._first, False
        audio = self._audio[:, start : start + past + self._step + self._lookahead]
        block = self._job.block(audio, (self._done - past) / self.rate)
        part, ahead = np.split(block[..., past:], [self._step], axis=-1)
        if self._ahead is not None:
            length = min(self._ahead.shape[-1], self._step, round(_FADE_SECONDS * self.rate))
            fade = np.linspace(1, 0, length, dtype=np.float32)
            part[..., :length] += fade * (self._ahead[..., :length] - part[..., :length])
        self._ahead, self._done = ahead, self._done + self._step
        return part
