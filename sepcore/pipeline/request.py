"""A request: what to separate and how, checked without any audio."""

import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from sepcore import plugins
from sepcore.diarisation.request import MAX_SPEAKERS, PeopleLike, SpeakerRequest, TurnsLike
from sepcore.errors import SepcoreError, each_of
from sepcore.filters import FILTERS, Filter, get_filter
from sepcore.models import MODELS, best_model, get_model
from sepcore.models.base import MAX_STEMS, Model
from sepcore.options import Option, Value
from sepcore.pipeline.stages import filter_for, transform_for
from sepcore.pipeline.stand_ins import instead_of_best
from sepcore.settings import OPTIONS, Settings, options_named
from sepcore.sources.bundled import find_source, load_source
from sepcore.sources.source import Source

SourceLike = Source | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Request:
    """What `plan` returns, and `prepare` takes.

    Attributes:
        settings: As given, with the model and the filter named.
        sources: As named. The speakers that `people` or `turns` ask for are not among them.
        names: One for each stem, but for those speakers.
        speakers: What is known of the speakers, if this is a conversation.
        notes: Why a weaker model than the best runs, if the user named none, and any terms of the model's.
    """

    model: Model
    settings: Settings
    sources: tuple[Source, ...]
    names: tuple[str, ...]
    speakers: SpeakerRequest | None = None
    notes: tuple[str, ...] = ()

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
) -> Request:
    """Choose the methods and refuse what cannot work. `references` and `estimates` are stems' names.

    With `download`, a model that lacks its weights fetches them.
    """
    if isinstance(sources, str | os.PathLike | Source):
        sources = [sources]
    found = tuple(map(find_source, each_of("sources", sources)))
    if settings.model not in (None, *MODELS) or settings.filter not in (None, *FILTERS):
        plugins.load_plugins()  # an installed package may have it
    speakers = _speakers(found, people, turns)
    model = _choose_model(settings, found, has_estimates=bool(estimates), conversation=bool(speakers))
    if people is None and turns is None:
        # The paper's method is for the codebooks that were named.
        speakers = speakers if model.needs == "sources" and not settings.published else None
    elif model.needs != "sources" or model.for_songs:
        raise SepcoreError(f"The model {model.name!r} does not find people; leave out one or the other.")
    if speakers and not speakers.count and references:
        raise SepcoreError("To score against true sources, say how many people there are.")
    if model.for_songs and not found:
        found = tuple(map(find_source, model.stem_names))
    named_settings = _with_methods(settings, model, filter_for(model, settings))
    if estimates and model.needs != "estimates":
        raise SepcoreError(f"The model {model.name!r} does not use estimates; leave out one or the other.")
    if found and model.needs == "nothing":
        stems = " and ".join(model.stem_names)
        raise SepcoreError(f"The model {model.name!r} takes no sources: it always gives {stems}.")

    # Until they are counted, two stand for an unknown number of speakers.
    expected = with_speakers(found, speakers.count or 2) if speakers else found
    check_model(model, expected, conversation=bool(speakers))
    given = {
        "sources": [source.name for source in expected],
        "references": references,
        "estimates": estimates,
    }
    needed = given.get(model.needs, model.stem_names)
    if not (speakers or 2 <= len(needed) <= MAX_STEMS):
        how_many = "at least two" if len(needed) < 2 else f"at most {MAX_STEMS}"
        raise SepcoreError(f"The model {model.name!r} needs {how_many} {model.needs}, but got {len(needed)}.")
    for kind, each in given.items():
        # Spare references are added up for scoring.
        if each and len(each) != len(needed) and not (kind == "references" and len(each) > len(needed)):
            raise SepcoreError(
                f"There are {len(needed)} stems but {len(each)} {kind}; give one for each stem."
            )
    if "size" in model.options:
        for source in expected:
            source.codebook("linear", settings.size)
    if download:
        model.download()
    if missing := model.missing_dependency():
        raise SepcoreError(missing)
    names = tuple(source.name for source in found) if found or speakers else tuple(needed)
    note = None if settings.model else instead_of_best(model, expected, conversation=bool(speakers))
    return Request(
        model, named_settings, found, names, speakers, tuple(filter(None, (note, model.terms_of_use)))
    )


def check_model(model: Model, sources: Sequence[Source], *, conversation: bool) -> None:
    if refusal := model.refusal(sources, conversation=conversation):
        raise SepcoreError(refusal)


def count_strangers(sources: Sequence[Source]) -> int | None:
    """Return how often `speech` is named, or None if there is more beside it than one background."""
    others = [source for source in sources if not (source.bundled and source.name == "speech")]
    fits = len(others) <= 1 and all(source.is_background for source in others)
    return len(sources) - len(others) if fits else None


def with_speakers(sources: tuple[Source, ...], count: int) -> tuple[Source, ...]:
    """Put `speech` in front for each speaker of a conversation, unless the sources already name them."""
    return sources if count_strangers(sources) else (load_source("speech"),) * count + sources


def named_speakers(sources: Sequence[Source]) -> SpeakerRequest | None:
    """Return the conversation that naming `speech` more than once asks for, or None."""
    strangers = count_strangers(sources)
    return SpeakerRequest(strangers) if strangers and 2 <= strangers <= MAX_SPEAKERS else None


def _speakers(
    sources: Sequence[Source], people: PeopleLike | None, turns: TurnsLike | None
) -> SpeakerRequest | None:
    if people is None and turns is None:
        return named_speakers(sources)
    strangers = count_strangers(sources)
    if strangers is None or (strangers and people not in (None, strangers)):
        raise SepcoreError("With people or turns, the only source to name is a background: noise or music.")
    return SpeakerRequest.from_arguments(strangers or people, turns)


def _with_methods(settings: Settings, model: Model, chosen: Filter) -> Settings:
    """Name the methods, and check the values of their parameters if they are plug-ins."""
    declared = [each for each in (*model.options.values(), *chosen.options.values()) if each.of_plugin]
    names = list(dict.fromkeys(each.name for each in declared))
    if unknown := [name for name in settings.options if name not in names]:
        close = difflib.get_close_matches(
            unknown[0], [*names, *OPTIONS, "model", "filter", "people", "turns"], 1
        )
        known = f" The plug-ins take {', '.join(names)}." if names else ""
        raise SepcoreError(
            f"There is no setting called {unknown[0]!r}."
            + (f" Did you mean {close[0]!r}?" if close else known)
        )
    # A parameter that is named as one of our options, such as `iterations`, may be given as that is.
    asked = {**settings.given(), **settings.options}
    values = {each.name: each.parse(asked[each.name]) for each in declared if each.name in asked}
    return replace(settings, model=model.name, filter=chosen.name, options=values)


def _choose_model(
    settings: Settings, sources: Sequence[Source], *, has_estimates: bool, conversation: bool
) -> Model:
    if settings.model is not None:
        return get_model(settings.model)
    if has_estimates:
        return get_model("estimates")
    if any(source.is_song_stem for source in sources):
        return best_model(sources)
    if len(sources) < 2 and not conversation:
        raise SepcoreError(
            "Name at least two sources, such as speech and noise, or vocals and backing; "
            "or choose a model that needs none."
        )
    # These settings ask for a paper's model.
    if settings.published or settings.size or settings.decoding:
        return get_model("linear-vq")
    return best_model(sources, conversation=conversation)
