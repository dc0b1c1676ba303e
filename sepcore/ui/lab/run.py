"""A run takes a set-up through the pipeline stage by stage, so a change repeats only the later stages."""

import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sepcore.audio import Recording
from sepcore.audio.signals import AlignedSignal
from sepcore.errors import SepcoreError
from sepcore.lazy import cached_property
from sepcore.metrics.matching import Match, match_stems, plain_name
from sepcore.pipeline import Job, Request, prepare, stages
from sepcore.pipeline.job import Progress
from sepcore.pipeline.request import with_speakers
from sepcore.settings import Settings
from sepcore.sources.bundled import load_source
from sepcore.sources.file import read_source
from sepcore.sources.source import Source
from sepcore.ui.lab import mixtures, painting, pairing
from sepcore.ui.lab.lab import Lab
from sepcore.ui.runtime.store import File
from sepcore.ui.state import inputs, people
from sepcore.ui.state.effect import (
    Effect,
    conversation_request,
    in_effect,
    make_request,
    missing_input,
    splits_songs,
)
from sepcore.ui.state.state import Setup, digest

Value = TypeVar("Value")

_EVERYONE = ""
_PREPARED_AT_ONCE = 45  # seconds of recording; a longer one is read in the background, with progress


class NotPrepared(SepcoreError):
    """A long recording must first be read by a job. All set-ups that wait for that job share a `key`."""

    def __init__(self, key: str) -> None:
        super().__init__("The stems follow once the lab has found who speaks when in the whole recording.")
        self.key = key


class Run:
    """A run computes each stage when it is first read, or takes it from the cache.

    Results on bundled audio are shared among visitors; any that read a visitor's file are theirs alone.
    Only a run with `progress` reads through a long recording. Any other raises `NotPrepared`.
    """

    def __init__(self, lab: Lab, visitor: str, setup: Setup, progress: Progress | None = None) -> None:
        self.lab, self.visitor, self.setup, self.progress = lab, visitor, setup, progress

    @cached_property
    def files(self) -> dict[str, File]:
        return {name: self.lab.store.get(self.visitor, name) for name in inputs.private_files(self.setup)}

    @cached_property
    def _owner(self) -> str:
        return self.visitor if self.files else _EVERYONE

    def add_downloads(self, paths: Mapping[str, Path]) -> list[dict[str, str]]:
        """Offer files by these names. They are deleted with any file of the visitor's that the run reads."""
        return self.lab.store.add_downloads(self.visitor, paths, self.files)

    def scratch(self) -> AbstractContextManager[Path]:
        return self.lab.store.scratch(self.files.values())

    def cached(self, key: Hashable, make: Callable[[], Value], *, series: Hashable = None) -> Value:
        def make_unless_deleted() -> Value:
            value = make()
            self._check_files()
            return value

        return self.lab.cache.get(self._owner, key, make_unless_deleted, series=series)

    def _check_files(self) -> None:
        """Refuse to go on after a Delete, or what was made of the file would outlive it."""
        for file in self.files.values():
            file.check()

    def growing(self, key: Hashable) -> AbstractContextManager[None]:
        return self.lab.cache.growing(self._owner, key)

    def replace(self, **changes: object) -> "Run":
        return Run(self.lab, self.visitor, self.setup.replace(**changes), self.progress)

    @cached_property
    def mixture_key(self) -> str:
        return inputs.mixture_key(self.setup)

    @cached_property
    def recording_key(self) -> str:
        """Return a key that is equal for runs of the same whole recording, apart from added noise."""
        return inputs.sound_key(self.setup.replace(snr_db=0))

    @cached_property
    def overview(self) -> mixtures.Overview:
        if not self.setup.file:
            self._check_ready()
        key = "overview", self.recording_key
        return self.cached(key, lambda: mixtures.make_overview(self.setup, self.files.__getitem__))

    @cached_property
    def mixture(self) -> mixtures.Mixture:
        overview, files = self.overview, self.files.__getitem__
        return self.cached(self.mixture_key, lambda: mixtures.make_mixture(self.setup, files, overview))

    def whole_recording(self) -> AbstractContextManager[tuple[Recording, dict[str, list[AlignedSignal]]]]:
        return mixtures.whole_recording(self.setup, self.files.__getitem__, self.overview)

    @cached_property
    def named_sources(self) -> list[Source]:
        self._check_ready()
        return [self._source(name) for name in inputs.source_names(self.setup)]

    @cached_property
    def sources(self) -> list[Source]:
        """Return a source for each stem, whichever model runs. `speech` stands for each speaker."""
        request = conversation_request(self.setup, self.named_sources, Settings())
        if not (request and request.speakers):
            return self.named_sources
        count = request.speakers.count
        return list(with_speakers(request.sources, count) if count else self._prepare(request).sources)

    def _check_ready(self) -> None:
        if needed := missing_input(self.setup):
            raise SepcoreError(f"Nothing is separated yet. {needed}")

    def _source(self, name: str) -> Source:
        if not (voice := self.setup.voice(name)):
            return load_source(name)
        return replace(
            self.cached(("voice", name), lambda: read_source(self.files[name].path)), name=voice.name
        )

    @cached_property
    def effect(self) -> Effect:
        return in_effect(self.setup, self.sources)

    @cached_property
    def request(self) -> Request:
        return make_request(self.setup, self.named_sources, self.effect)

    @cached_property
    def job(self) -> Job:
        """Return the one job that separates every excerpt and the whole file."""
        return self._prepare(self.request)

    def _prepare(self, request: Request) -> Job:
        def cache(key: Hashable, make: Callable[[], Any], *, slow: bool = False) -> Any:
            # A visitor's voices may share a name, which is all that the step's own key holds of them.
            key = digest((self.recording_key, voices, key))
            if not self.lab.cache.contains(self._owner, key):
                if self.progress:
                    # Inside the cache, a gesture would wait for this step, and fail if it were cancelled.
                    began, made = time.monotonic(), make()
                    self._check_files()
                    self.lab.cache.put(self._owner, key, made, time.monotonic() - began)
                    return made
                if slow and self.mixture.total > _PREPARED_AT_ONCE:
                    raise NotPrepared(key)
            return self.cached(key, make)

        voices = [name for name in inputs.source_names(self.setup) if self.setup.voice(name)]
        if self.mixture.noise is None and self.mixture.total == self.mixture.seconds:
            return prepare(
                request, self.mixture.audio, self.mixture.rate, progress=self.progress, cache=cache
            )
        with mixtures.recording_of(self.setup, self.files.__getitem__) as recording:
            return prepare(request, recording, recording.rate, progress=self.progress, cache=cache)

    @cached_property
    def sources_key(self) -> str:
        """Return a key that tells apart the sources and speakers of runs of one recording and model."""
        names = inputs.source_names(self.setup) if self.job.sources else None
        return digest((names, self.request.speakers))

    @cached_property
    def analysis_key(self) -> str:
        method = stages.analysis_key(self.job.model, self.mixture.rate, self.job.settings)
        return digest((self.mixture_key, self.sources_key, method))

    @cached_property
    def unpainted(self) -> stages.Analysis:
        return self.cached(self.analysis_key, self._analyse)

    def _analyse(self) -> stages.Analysis:
        mixture = self.mixture
        stems = {"references": mixture.references, "estimates": mixture.estimates}.get(self.job.model.needs)
        # The model's part is slow and small, so it is worth keeping after the rest has gone.
        kept = partial(self.cached, ("estimate", self.analysis_key))
        return self.job.analyse(mixture.audio, mixture.start, stems=stems, kept=kept)

    @cached_property
    def people(self) -> tuple[list[int], tuple[people.Spans, ...]]:
        """Return each speaker's place among the recording's known people, and those people."""
        known, diarisation = self.setup.speakers, self.job.diarisation
        if not (self.request.speakers and diarisation):
            return [], known
        key = "people", self.recording_key, self.sources_key, known
        return self.cached(key, lambda: people.recognise(diarisation, known))

    @cached_property
    def stem_ids(self) -> list[str]:
        """Return an id for each stem, which the same source has under any model, name or mark."""
        persons, names = list(map(people.person_id, self.people[0])), list(map(plain_name, self.job.names))
        names = persons + names[len(persons) :]
        ids = [f"{name} {names[:place].count(name)}".removesuffix(" 0") for place, name in enumerate(names)]
        model = self.job.model
        if model.needs in ("sources", "estimates") or splits_songs(model):
            return ids
        # Its stems are in an order of their own, and take the ids of the usual model's.
        usual = self.replace(model=None, filter="continuous", options={}, painting=())
        if len(usual.stem_ids) != len(ids) or set(usual.stem_ids) == set(ids):
            return ids
        groups = usual.match.groups if model.needs == "references" else self._stems_like(usual)
        return [name for _, name in sorted(zip(groups, usual.stem_ids, strict=True))]

    def _stems_like(self, other: "Run") -> tuple[tuple[int, ...], ...]:
        """Return which of these stems sounds most like each of the other run's."""
        own = self.replace(filter="continuous", consistent=False, painting=())
        return self.cached(
            ("alike", own.key, other.key),
            lambda: match_stems(own.rendering.stems, other.rendering.stems, align=False).groups,
        )

    @cached_property
    def match(self) -> Match:
        """Return the true sources that belong to each stem."""
        mixture, model = self.mixture, self.job.model
        names, truths = list(self.job.names), inputs.reference_names(self.setup)
        # Only on a visitor's own files can names mislead, so that the sound has to be compared.
        if not self.setup.own_audio and names == truths and len(set(map(plain_name, names))) == len(names):
            return Match(tuple((index,) for index in range(len(names))), "name")

        def over_whole() -> Match:
            with self.whole_recording() as (recording, given):
                plain = self.replace(filter="continuous", options={}, snr_db=0)
                return pairing.pair_over_whole(plain.job, recording, given, truths)

        def over_excerpt() -> Match:
            assert mixture.references is not None
            return match_stems(
                mixture.references,
                self.rendering.stems,
                reference_names=truths,
                stem_names=names,
                order="given" if model.needs == "references" else None,
                mixture=mixture.audio,
                noise=mixture.noise,
                rate=mixture.rate,
                align=self.setup.own_audio,
            )

        # A plug-in that needs nothing may order its stems anew in each excerpt.
        if mixture.total > mixture.seconds and (
            model.needs in ("sources", "estimates") or splits_songs(model)
        ):
            given = self.setup.references, self.setup.estimates
            return self.cached(("match", self.recording_key, self.sources_key, model.name, given), over_whole)
        return self.cached(("match", self.key), over_excerpt)

    @cached_property
    def regions(self) -> list[painting.Region]:
        """Return the painting of the excerpt."""
        if not (strokes := self.setup.strokes):
            return []
        return painting.regions_of(strokes, self.stem_ids, self.mixture.start, self.mixture.seconds)

    @cached_property
    def painted_job(self) -> Job:
        """Return the job for the whole recording."""
        return painting.PaintedJob(**vars(self.job), strokes=self.setup.strokes, stem_ids=self.stem_ids)

    @cached_property
    def analysis(self) -> stages.Analysis:
        return painting.paint(self.unpainted, self.regions)

    @cached_property
    def key(self) -> str:
        """Return a key that is equal for runs that give the same stems of the excerpt."""
        return digest((self.analysis_key, self.job.settings, self.regions))

    @cached_property
    def whole_key(self) -> str:
        """Return a key that is equal for runs that give the same stems of the whole recording."""
        setup = self.setup
        given = {"references": setup.references, "estimates": setup.estimates}.get(self.job.model.needs)
        painted = setup.strokes and (setup.strokes, self.stem_ids)
        return digest((inputs.sound_key(setup), self.sources_key, given, self.job.settings, painted))

    @cached_property
    def rendering(self) -> stages.Rendering:
        # Each step of a slider makes one. If all were kept, fresh memory would take half of a step's time.
        return self.cached(self.key, self._render, series=(self.visitor, self.analysis_key))

    def _render(self) -> stages.Rendering:
        analysis = self.analysis
        with self.growing(self.analysis_key):  # the filter leaves in it what it derived from the powers
            return stages.render(analysis, self.job.settings)
