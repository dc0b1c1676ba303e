"""A job: a request made final for one recording. Excerpts and whole files are separated by the same one."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sepcore.audio import safe_name
from sepcore.audio.signals import Signal
from sepcore.diarisation.diarising import diarise
from sepcore.diarisation.features import extract_features
from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation, is_anonymous
from sepcore.diarisation.segmentation import STAND_IN_NOTE
from sepcore.filters import Filter
from sepcore.models.base import Model, Prepared, WholeRecording
from sepcore.pipeline.blocks import block_spans, crossfaded
from sepcore.pipeline.request import Request, check_model, count_strangers, with_speakers
from sepcore.pipeline.stages import Analysis, Keeper, analyse, render, transform_for
from sepcore.settings import Settings
from sepcore.sources.source import Source
from sepcore.stft import Transform

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Job:
    """What `prepare` returns. It holds no state between blocks, so they can be separated in any order.

    Attributes:
        names: One for each stem.
        prepared: What was learnt from the whole recording.
    """

    request: Request
    rate: int
    names: tuple[str, ...]
    prepared: Prepared

    @property
    def model(self) -> Model:
        return self.request.model

    @property
    def filter(self) -> Filter:
        return self.request.filter

    @property
    def settings(self) -> Settings:
        return self.request.settings

    @property
    def transform(self) -> Transform:
        return transform_for(self.model, self.rate, self.settings)

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.prepared.sources

    @property
    def diarisation(self) -> Diarisation | None:
        return self.prepared.diarisation

    @property
    def notes(self) -> tuple[str, ...]:
        """Reasons to doubt the stems, in sentences for the user."""
        if not (diarisation := self.diarisation):
            return self.prepared.notes
        return (*diarisation.notes, *self.prepared.notes, *[STAND_IN_NOTE] * diarisation.stands_in)

    def file_names(self) -> list[str]:
        return [f"{number}-{safe_name(name)}.wav" for number, name in enumerate(self.names, 1)]

    def analyse(
        self,
        audio: np.ndarray,
        start: float = 0,
        *,
        stems: np.ndarray | None = None,
        kept: Keeper | None = None,
    ) -> Analysis:
        """Run only the model on a block. The other arguments are those of `block`."""
        return analyse(
            audio, self.rate, self.model, self.settings, self.prepared, stems=stems, start=start, kept=kept
        )

    def block(self, audio: np.ndarray, start: float = 0, *, stems: np.ndarray | None = None) -> np.ndarray:
        """Return the stems (sources, channels, samples) of audio from `start` seconds into the recording.

        `stems` are the references or estimates of that stretch, for a model that reads them.
        """
        return render(self.analyse(audio, start, stems=stems), self.settings).stems

    def spans(self, shape: tuple[int, ...]) -> list[slice]:
        """Return the overlapping blocks into which `blocks` cuts a recording of this shape."""
        return block_spans(shape, self.rate, self.transform, len(self.names))

    def blocks(
        self, recording: Signal, *, stems: Sequence[Signal] = (), progress: Progress | None = None
    ) -> Iterator[np.ndarray]:
        """Yield consecutive pieces of the whole recording's stems, in a fixed amount of memory.

        `stems` are the references or estimates that the model reads, from `align_stems`.
        """

        def separated(span: slice) -> np.ndarray:
            given = np.stack([stem[:, span] for stem in stems]) if stems else None
            return self.block(recording[:, span], span.start / self.rate, stems=given)

        done = 0
        for piece in crossfaded(self.spans(recording.shape), separated, self.rate):
            done += piece.shape[-1]
            yield piece
            if progress:
                progress(done / recording.shape[1])


class Cache(Protocol):
    """Keeps the steps of `prepare` for one recording and its sources. A `slow` step reads all of it."""

    def __call__(self, key: Hashable, make: Callable[[], Any], *, slow: bool = False) -> Any: ...


def _no_cache(key: Hashable, make: Callable[[], Any], *, slow: bool = False) -> Any:
    return make()


def prepare(
    request: Request,
    recording: Signal,
    rate: int,
    *,
    progress: Progress | None = None,
    cache: Cache = _no_cache,
) -> Job:
    """Learn what a request needs of a whole recording, (channels, samples), such as who speaks when."""
    model, sources, size = request.model, request.sources, request.settings.size
    denoised = any(source.is_background for source in sources)

    def diarise_recording(speakers: SpeakerRequest) -> Diarisation:
        def find() -> Diarisation:
            features = cache(
                ("features", denoised),
                lambda: extract_features(recording, rate, denoised=denoised, progress=progress),
                slow=True,
            )
            return diarise(features, speakers)

        return cache(("diarisation", denoised, speakers), find)

    diarisation, names = None, request.names
    if request.speakers:
        diarisation = diarise_recording(request.speakers)
        sources = with_speakers(sources, len(diarisation.speakers))
        check_model(model, sources, conversation=True)
        names = _stem_names(sources, diarisation, speech_was_named=bool(count_strangers(request.sources)))
    whole = WholeRecording(recording, rate, sources, size, diarisation, diarise_recording)
    key = "prepared", model.prepare, tuple(source.name for source in sources), request.speakers, size
    return Job(request, rate, names, cache(key, lambda: model.prepare(whole)))


def _stem_names(
    sources: Sequence[Source], diarisation: Diarisation, *, speech_was_named: bool
) -> tuple[str, ...]:
    """A speaker's stem is named as their turns are, but `speech` stays if the user asked for that."""
    speakers = (
        "speech" if speech_was_named and is_anonymous(name) else name for name in diarisation.speakers
    )
    return tuple(source.name if source.is_background else next(speakers) for source in sources)
