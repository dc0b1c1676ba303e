"""Separating a whole recording: checking the request, then running the stages block by block."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sepcore import plugins
from sepcore.audio import check_audio, safe_name
from sepcore.audio.signals import Aligned, Signal, align_stems
from sepcore.errors import SepcoreError, check_callback, each_of
from sepcore.filters import FILTERS, Filter, filter_for, get_filter
from sepcore.models import MODELS, best_model, get_model
from sepcore.models.base import Model
from sepcore.models.neural import NEURAL
from sepcore.models.talk.cast import (
    PeopleLike,
    TurnsLike,
    stem_names,
    talk_request,
    trained_people,
    with_people,
)
from sepcore.models.talk.conversation import Conversation, TalkRequest, follow_talk
from sepcore.models.talk.listening import Heard, listen
from sepcore.models.talk.sexes import by_sex, is_woman_and_man
from sepcore.options import Option, Value
from sepcore.separation import Separation
from sepcore.settings import OPTIONS, Settings, options_named
from sepcore.sources.bundled import find_source
from sepcore.sources.source import Source
from sepcore.stages import Analysis, Rendering, analyse, render, transform_for

MAX_STEMS = 8

_BLOCK_SECONDS = 30
_MIN_BLOCK_SECONDS = 6
_BLOCK_VALUES = 6_000_000  # samples × channels × stems, which is what a block's memory follows
_OVERLAP_SECONDS = 2

Progress = Callable[[float], None]
SourceLike = Source | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Plan:
    """A checked request. `settings` names the model and the filter; `names` has one name for each stem.

    Attributes:
        talk: What to look for in a conversation. Its `sources` and `names` are provisional until `heard`.
        conversation: What was found.
    """

    model: Model
    settings: Settings
    sources: tuple[Source, ...]
    names: tuple[str, ...]
    talk: TalkRequest | None = None
    conversation: Conversation | None = None

    @property
    def awaits_hearing(self) -> bool:
        """Whether `heard` has yet to look for people."""
        looks = self.talk is not None or (self.model is NEURAL and is_woman_and_man(self.sources))
        return looks and not self.conversation

    def heard(
        self, mixture: Signal, rate: int, progress: Progress | None = None, heard: Heard | None = None
    ) -> "Plan":
        """For a conversation, this request with the recording's people in it; any other as it is.

        `heard` spares the slow pass over the recording, if it has been made before.
        """
        if not self.awaits_hearing:
            return self
        if self.talk is None:
            return replace(self, conversation=by_sex(mixture, rate, self.sources, progress))
        background = any(source.is_background for source in self.sources)
        heard = heard or listen(mixture, rate, background=background, progress=progress)
        talk = follow_talk(mixture, rate, heard, self.talk, background=background)
        people = [find_source("speech")] * len(talk.people)
        if self.model is not NEURAL and len(people) + background > 1:
            if refusal := self.model.refusal(with_people(self.sources, people)):
                raise SepcoreError(refusal)
            people, talk = trained_people(mixture, rate, talk, self.settings.size)
        sources = with_people(self.sources, people)
        return replace(self, sources=sources, names=stem_names(sources, talk), conversation=talk)

    @property
    def filter(self) -> Filter:
        return get_filter(self.settings.filter)

    @property
    def options(self) -> dict[str, Option]:
        """The options that have an effect, by key."""
        return options_of(self.model, self.filter)

    def values(self, rate: int) -> dict[str, Value]:
        """Each of `options` as it is in effect. Under `auto_phase`, the filter goes on to lower this κ."""
        values = {key: self.settings.value_of(option) for key, option in self.options.items()}
        for presets in filter(None, (self.model.presets, self.filter.presets)):
            values |= asdict(
                presets.pick(self.settings, self.model.needs == "references", self.model.gives_phase)
            )
        transform = transform_for(self.model, rate, self.settings)
        values |= {"window_ms": 1000 * transform.n_fft / rate, "overlap": transform.overlap}
        return {key: values[key] for key in self.options}

    def unused(self) -> list[Option]:
        """The options that were given but have no effect."""
        used = {option.name for option in self.options.values()}
        return [OPTIONS[key] for key in self.settings.given() if key in OPTIONS and key not in used]

    def published_changes(self) -> list[str]:
        """What `published` changes for this model and filter, a sentence each."""
        methods = filter(None, (self.model.presets, self.filter.presets))
        return [*(each.departures for each in methods if each.published), "A DC offset is left in."]

    def file_names(self) -> list[str]:
        return [f"{number}-{safe_name(name)}.wav" for number, name in enumerate(self.names, 1)]


def options_of(model: Model, chosen: Filter) -> dict[str, Option]:
    """The options that have an effect with this model and filter, by key."""
    chained = () if chosen.name == "consistent" else ("consistent",)
    return {**model.options, **chosen.options, **options_named(*chained, "published", "power_error_db")}


def settings_for(model: Model, chosen: Filter, asked: Mapping[str, object]) -> Settings:
    """The settings nearest to `asked`, whose values go by key and may be text or None.

    What has no effect is dropped, so that equal requests share one result.
    """
    options = options_of(model, chosen)
    values = {key: option.parse(asked[key]) for key, option in options.items() if asked.get(key) is not None}
    if values.get("published"):
        values.pop("decoding", None)
    kept = {
        key: value
        for key, value in values.items()
        if value != options[key].default and options[key].yields_to not in values
    }
    return Settings.from_keys({"model": model.name, "filter": chosen.name, **kept})


def plan(
    settings: Settings,
    sources: Sequence[SourceLike] = (),
    *,
    references: Sequence[str] = (),
    estimates: Sequence[str] = (),
    people: PeopleLike | None = None,
    turns: TurnsLike | None = None,
    download: bool = False,
) -> Plan:
    """Choose the methods and refuse what cannot work. `references` and `estimates` are stems' names.

    With `download`, a model that lacks its weights fetches them.
    """
    if isinstance(sources, str | os.PathLike | Source):
        sources = [sources]
    sources = list(each_of("sources", sources))
    found = tuple(map(find_source, sources))
    if settings.model not in (None, *MODELS) or settings.filter not in (None, *FILTERS):
        plugins.load_plugins()  # an installed package may have it
    found, talk = talk_request(found, people, turns)
    model = _choose_model(settings, found, has_estimates=bool(estimates), is_talk=bool(talk))
    if people is None and turns is None:
        # The paper's method is for the codebooks that were named.
        talk = talk if model.needs == "sources" and not settings.published else None
    elif model.needs != "sources" or model.for_songs:
        raise SepcoreError(f"The model {model.name!r} does not find people; leave out one or the other.")
    if talk and not talk.count and references:
        raise SepcoreError("To score against true sources, say how many people there are.")
    if model.for_songs and not found:
        found = tuple(map(find_source, model.stem_names))
    settings = _with_methods(settings, model, filter_for(model, settings))
    if estimates and model.needs != "estimates":
        raise SepcoreError(f"The model {model.name!r} does not use estimates; leave out one or the other.")
    if found and model.needs == "nothing":
        stems = " and ".join(model.stem_names)
        raise SepcoreError(f"The model {model.name!r} takes no sources: it always gives {stems}.")

    if not (talk and model is NEURAL) and (refusal := model.refusal(found)):
        raise SepcoreError(refusal)

    source_names = [source.name for source in found]
    given = {"sources": source_names, "references": references, "estimates": estimates}
    needed = given.get(model.needs, model.stem_names)
    if not (talk or 2 <= len(needed) <= MAX_STEMS):
        how_many = "at least two" if len(needed) < 2 else f"at most {MAX_STEMS}"
        raise SepcoreError(f"The model {model.name!r} needs {how_many} {model.needs}, but got {len(needed)}.")
    for kind, each in given.items():
        # Spare references are added up for scoring.
        if each and len(each) != len(needed) and not (kind == "references" and len(each) > len(needed)):
            raise SepcoreError(
                f"There are {len(needed)} stems but {len(each)} {kind}; give one for each stem."
            )
    if "size" in model.options:
        for source in found:
            source.codebook("linear", settings.size)
    if download:
        model.download()
    if lacking := model.lacking():
        raise SepcoreError(lacking)
    return Plan(model, settings, found, tuple(source_names or needed), talk)


def _with_methods(settings: Settings, model: Model, chosen: Filter) -> Settings:
    """Name the methods, and check the values of their parameters if they are plug-ins."""
    declared = [each for each in (*model.options.values(), *chosen.options.values()) if each.of_plugin]
    names = list(dict.fromkeys(each.name for each in declared))
    if unknown := [name for name in settings.options if name not in names]:
        known = f" They take {', '.join(names)}." if names else ""
        raise SepcoreError(
            f"Neither the model {model.name!r} nor the filter {chosen.name!r} has a plug-in's option "
            f"{unknown[0]!r}.{known}"
        )
    # A parameter that is named as one of our options, such as `iterations`, may be given as that is.
    asked = {**settings.given(), **settings.options}
    values = {each.name: each.parse(asked[each.name]) for each in declared if each.name in asked}
    return replace(settings, model=model.name, filter=chosen.name, options=values)


def _choose_model(
    settings: Settings, sources: Sequence[Source], *, has_estimates: bool, is_talk: bool
) -> Model:
    if settings.model is not None:
        return get_model(settings.model)
    if has_estimates:
        return get_model("estimates")
    if any(source.of_song for source in sources):
        return best_model(sources)
    if len(sources) < 2 and not is_talk:
        raise SepcoreError(
            "Name at least two sources, such as speech and noise, or vocals and backing; "
            "or choose a model that needs none."
        )
    # These settings ask for a paper's model.
    if settings.published or settings.size or settings.decoding:
        return get_model("linear-vq")
    return NEURAL if is_talk else best_model(sources)


def separate(
    mixture: ArrayLike,
    rate: int,
    sources: Sequence[SourceLike] = (),
    *,
    people: PeopleLike | None = None,
    turns: TurnsLike | None = None,
    references: Sequence[ArrayLike] | np.ndarray | None = None,
    estimates: Sequence[ArrayLike] | np.ndarray | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Separation:
    """Split a mixture, (samples,) or (channels, samples) at `rate` Hz, into stems that add up to it.

    Args:
        sources: One for each stem: a bundled name, a trained file, or a `Source`.
        people: For a conversation, how many speak, from 1 to 6, or "auto". `sources` may then hold "noise" or
            "music".
        turns: Who speaks when, for all or part of a conversation: an RTTM or Audacity file, or
            (start, end, name) triples in seconds.
        references: The true sources, which only the "oracle" model reads.
        estimates: Another separator's stems, to take the powers from.
        progress: Called with the share of the work that is done.
        settings: Any fields of `Settings`, such as `model`, `filter`, `kappa` and `tau`,
            and any parameters of plug-ins.

    Examples:
        >>> result = sepcore.separate(mixed.mixture, rate, ["allison", "nsh"], model="linear-vq")
        >>> result.names, result.stems.shape[:2]
        (('allison', 'nsh'), (2, 1))
        >>> np.allclose(result.stems.sum(axis=0), mixed.mixture, atol=1e-6)
        True
    """
    audio = check_audio(mixture, rate, "The mixture")
    check_callback("progress", progress)

    def checked(stems: Sequence[ArrayLike] | np.ndarray | None, kind: str) -> dict[str, np.ndarray]:
        numbered = enumerate(() if stems is None else each_of(f"{kind}s", stems), 1)
        return {f"{kind} {n}": check_audio(stem, rate, f"{kind.title()} {n}") for n, stem in numbered}

    given = {"references": checked(references, "reference"), "estimates": checked(estimates, "estimate")}
    names = {kind: list(each) for kind, each in given.items()}
    request = plan(Settings.from_keys(settings), sources, people=people, turns=turns, download=True, **names)
    listening, progress = split_progress(request, progress)
    request = request.heard(audio, rate, listening)
    read = given.get(request.model.needs, {})
    aligned = align_stems(list(read.values()), list(read), audio, rate, kind=request.model.needs)

    stages = None
    if len(_block_spans(audio.shape, rate, request)) == 1:
        stages = _run_stages(audio, rate, request, aligned, slice(None), {})
        stems = stages[1].stems
        if progress:
            progress(1)
    else:
        stems = np.empty((len(request.names), *audio.shape), np.float32)
        done = 0
        for block in stem_blocks(audio, rate, request, stems=aligned, progress=progress):
            stems[..., done : done + block.shape[-1]] = block
            done += block.shape[-1]
    shaped = stems[:, 0] if np.ndim(mixture) == 1 else stems
    transform = transform_for(request.model, rate, request.settings)
    return Separation(shaped, rate, request.names, request.settings, transform, stages, request.conversation)


def split_progress(request: Plan, progress: Progress | None) -> tuple[Progress | None, Progress | None]:
    """One report for `Plan.heard` and one for the stems, which together run from 0 to 1."""
    if not (progress and request.awaits_hearing):
        return None, progress
    return lambda done: progress(done / 2), lambda done: progress(0.5 + done / 2)


def stem_blocks(
    mixture: Signal,
    rate: int,
    request: Plan,
    *,
    stems: Sequence[Aligned] = (),
    progress: Progress | None = None,
) -> Iterator[np.ndarray]:
    """Consecutive pieces (sources, channels, samples) of the stems, in memory that does not grow with length.

    `stems` are the references or estimates that the model reads, from `signals.align_stems`.
    """
    overlap = _OVERLAP_SECONDS * rate
    # A block's first and last half second lack context, so the crossfade leaves them out.
    fade = (np.sin(np.pi / 2 * np.linspace(-0.5, 1.5, overlap).clip(0, 1)) ** 2).astype(np.float32)
    memory: dict[str, Any] = {}
    tail = None
    for span in _block_spans(mixture.shape, rate, request):
        block = _run_stages(mixture, rate, request, stems, span, memory)[1].stems
        if tail is not None:
            block[..., :overlap] = tail + fade * (block[..., :overlap] - tail)
        if span.stop < mixture.shape[1]:
            block, tail = block[..., :-overlap], block[..., -overlap:].copy()
        yield block
        if progress:
            progress((span.start + block.shape[-1]) / mixture.shape[1])


def _block_spans(shape: tuple[int, ...], rate: int, request: Plan) -> list[slice]:
    """Overlapping blocks of equal length, so that the last is not too short to fit levels to."""
    channels, samples = shape
    transform = transform_for(request.model, rate, request.settings)
    density = max(1, transform.n_fft / transform.hop / 4)  # against 75 % overlap
    affordable = int(_BLOCK_VALUES / density) // (channels * len(request.names))
    longest = min(_BLOCK_SECONDS * rate, max(_MIN_BLOCK_SECONDS * rate, affordable))
    overlap = _OVERLAP_SECONDS * rate
    count = max(1, -(-(samples - overlap) // (longest - overlap)))
    # Every block starts on the same grid of frames.
    hop = transform.hop
    starts = [(samples - overlap) * number // count // hop * hop for number in range(count)]
    return list(map(slice, starts, [*(start + overlap for start in starts[1:]), samples]))


def _run_stages(
    mixture: Signal, rate: int, request: Plan, stems: Sequence[Signal], span: slice, memory: dict[str, Any]
) -> tuple[Analysis, Rendering]:
    given = np.stack([stem[:, span] for stem in stems]) if stems else None
    analysis = analyse(
        mixture[:, span],
        rate,
        request.model,
        request.settings,
        sources=request.sources,
        stems=given,
        memory=memory,
        conversation=request.conversation and request.conversation.from_time((span.start or 0) / rate),
    )
    return analysis, render(analysis, request.settings)
