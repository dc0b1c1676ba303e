"""These functions list the controls that have an effect on a set-up. static/panels/controls.js draws them."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from sepcore.diarisation.request import MAX_SPEAKERS
from sepcore.filters import FILTERS
from sepcore.filters.anisotropic.prior import NEUTRAL_KAPPA
from sepcore.filters.base import Filter
from sepcore.models import best_model
from sepcore.models.base import Model
from sepcore.options import Option
from sepcore.sources.examples import EXAMPLES
from sepcore.sources.source import BACKGROUNDS
from sepcore.ui.lab.run import Run
from sepcore.ui.state import effect, inputs
from sepcore.ui.state.holdings import NOISE_LEVELS, RANGES, SLOTS, Holding
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.scenes import SCENES, YOU
from sepcore.ui.state.state import ORIGINS, Setup

Control = dict[str, Any]
Place = Literal["mixture", "model", "method", "more", "inside", "player"]
Widget = Literal["pills", "list", "menu", "slider", "switch", "panel"]

_ORIGINS = [(origin.capitalize(), origin) for origin in ORIGINS]
# Any other option lies under More, unless it is a plug-in's.
_PLACES: dict[str, Place] = {"size": "method", "kappa": "player", "tau": "player", "power_error_db": "inside"}
_FILTERS_IN_VIEW = ("binary", "continuous", "anisotropic")
# One line of plain words for each control whose choices do not have their own.
_LINES = {
    "people": "Give the number if you know it.",
    "background": "A sound behind the voices gets a stem of its own.",
    "first": "Each source gets a stem. Under Mix, the lab first plays them at once.",
    "you": "A voice that you have trained is told apart better.",
    "take": "Each bundled voice has ten sentences.",
    "ratio_db": "A quieter source is harder to pull out.",
    "snr_db": "Hiss, this far below the voices.",
    "level_db": "Gives the model a quieter recording. You hear the same level.",
    "hide_truth": "As on an upload: no ceiling, and estimated scores.",
    "stems": "Four splits the backing into drums, bass and other.",
    "size": "How many typical sounds, or codewords, it knows of each source. More fit better.",
    "kappa": "How closely each source keeps to its predicted phase. 0 is the continuous mask.",
    "tau": "How far that prediction follows steady tones.",
}
_WITH_A_PRIOR = {
    "kappa": "How closely each source keeps to its predicted phase. 0 is the continuous mask; "
    f"{NEUTRAL_KAPPA:g} trusts the model.",
    "tau": "How far that prediction follows steady tones instead. 0 leaves it to the model.",
}
_CHOICE_TITLES = {"hmm": "HMM"}


def choice_title(choice: str) -> str:
    return _CHOICE_TITLES.get(choice, choice.replace("-", " ").capitalize())


def _control(place: Place, widget: Widget, name: str, label: str, value: Any, **more: Any) -> Control:
    """Describe a control. `more` may hold `choices`, `range`, `info`, `disabled`, `resettable`, `gesture`."""
    more |= {"info": _LINES[name]} if name in _LINES else {}
    return {"place": place, "widget": widget, "name": name, "label": label, "value": value, **more}


def _panel(place: Place, name: str, element: str, **attributes: str) -> Control:
    """Describe a custom element, <sep-ELEMENT>, among the controls."""
    return _control(place, "panel", name, "", None, element=element, attributes=attributes)


def mixture_controls(setup: Setup) -> Iterator[Control]:
    """Yield the controls that choose the mixture."""

    def field_control(widget: Widget, name: str, place: Place = "mixture", **more: Any) -> Control:
        more |= {"gesture": f"{setup.recording}/{name}"} | ({"range": RANGES[name]} if name in RANGES else {})
        return _control(place, widget, name, Holding.label(name), getattr(setup, name), **more)

    origin, mixing = setup.origin, setup.origin == "mix"
    yield _control("mixture", "pills", "origin", "Audio", origin, choices=_ORIGINS)
    if origin == "example":
        examples = [(example.title, name) for name, example in EXAMPLES.items()]
        about = EXAMPLES[setup.example].summary
        yield _control("mixture", "menu", "example", "Example", setup.example, choices=examples, info=about)
    if setup.own_audio:
        yield _panel("mixture", f"{origin}-file", "mixture-input", origin=origin)
    if setup.is_live:
        scenes, scene = [(each.title, name) for name, each in SCENES.items()], SCENES[setup.scene]
        yield field_control("menu", "scene", choices=scenes, info=scene.hint)
        if YOU in scene.sources and (setup.voices or setup.you != "speech"):
            voices = [("Not trained", "speech"), *((voice.name, voice.id) for voice in setup.voices)]
            yield field_control("menu", "you", choices=voices)
    if setup.file:
        hint = KINDS[setup.kind].hint if setup.kind else "The answer decides which model is used."
        kinds = [(kind.title, name) for name, kind in KINDS.items()]
        yield field_control("menu" if setup.kind else "list", "kind", choices=kinds, info=hint)
    if setup.counts_people:
        counts = [(str(count or "Count them"), count) for count in range(MAX_SPEAKERS + 1)]
        yield field_control("pills", "people", choices=counts)
    if setup.counts_people and setup.file:
        backgrounds = [(name.capitalize(), name) for name in BACKGROUNDS]
        yield field_control("pills", "background", choices=[("None", ""), *backgrounds])
    if setup.file and setup.kind == "stems":
        yield _stems_input("mixture", setup, "estimates", "Add the other tool's stems")
    if setup.names_sources:
        names = inputs.mixable_sources(setup) if mixing else inputs.nameable_sources(setup)
        sources = [(inputs.title_of(setup, name), name) for name in names]
        for slot in SLOTS:
            yield field_control(
                "menu", slot, choices=[("None", ""), *sources] if slot == "third" else sources
            )
    if mixing and not all(map(setup.voice, setup.chosen)):
        yield field_control("slider", "take")
    if mixing or (setup.is_live and SCENES[setup.scene].played):
        yield field_control("slider", "ratio_db")
    if mixing or setup.snr_db:
        yield field_control(
            "pills", "snr_db", choices=[(f"{snr} dB" if snr else "None", snr) for snr in NOISE_LEVELS]
        )
    if origin in ("example", "mix"):
        yield field_control("slider", "level_db", "more")
        yield field_control("switch", "hide_truth", "more")
    if setup.file:
        place: Place = "mixture" if setup.references else "more"
        yield _stems_input(place, setup, "references", "Add the true sources, for scores")


def _stems_input(place: Place, setup: Setup, field: str, label: str) -> Control:
    name = f"{setup.recording}/{field}"
    return _panel(place, name, "stems-input", recording=setup.recording, field=field, label=label)


def method_controls(run: Run, used: dict[str, Any]) -> Iterator[Control]:
    """Yield the method's controls. `used` has the values that the filter chose, or None if unused."""
    setup, model, chosen = run.setup, run.effect.model, run.effect.filter
    usable = effect.usable_models(setup, run.sources)
    best = effect.better_than(model, setup, run.sources)
    first = (
        best_model(run.sources, conversation=effect.is_conversation(setup, run.sources)),
        effect.default_model(setup, run.sources),
    )
    in_view = [
        each
        for each in usable
        if each in (*first, model)
        or effect.is_vq(each)
        or effect.splits_songs(each)
        or each.needs == "references"
    ]
    about = model.summary + (f" {best.title} usually does better." if best else "")
    yield _control("model", "pills", "model", "Model", model.name, choices=_titled(in_view), info=about)
    if len(usable) > len(in_view):
        yield _control(
            "more", "menu", "any-model", "All models", model.name, choices=_titled(usable), gesture="model"
        )
    if model.for_songs:
        splits = [("Vocals and backing", 2), ("Four stems", 4)]
        gesture = f"{setup.recording}/stems"
        yield _control("method", "pills", "stems", "Stems", setup.stems, choices=splits, gesture=gesture)
    filters = _titled(each for name, each in FILTERS.items() if name in (*_FILTERS_IN_VIEW, chosen.name))
    filters.sort(key=lambda choice: choice[1] != "binary")
    yield _control(
        "method", "pills", "filter", "Mask or filter", chosen.name, choices=filters, info=chosen.summary
    )
    yield _control(
        "more",
        "menu",
        "any-filter",
        "All filters",
        chosen.name,
        choices=_titled(FILTERS.values()),
        gesture="filter",
    )
    values = run.request.values(run.mixture.rate) | used
    prior = used.get("follows_prior")
    for key, option in run.effect.options.items():
        if used.get(key, True) is not None and (control := _option_control(run, option, values[key])):
            yield control | ({"info": _WITH_A_PRIOR[key]} if prior and key in _WITH_A_PRIOR else {})
    if "monotone" in run.effect.options:
        yield _panel("more", "objective", "objective")


def _titled(methods: Iterable[Model | Filter]) -> list[tuple[str, str]]:
    return [(method.title, method.name) for method in methods]


def _option_control(run: Run, option: Option, value: Any) -> Control | None:
    key = option.key
    place = _PLACES.get(key, "method" if option.of_plugin else "more")
    if key == "size":
        return _sizes(run, option)
    if option.choices:
        choices = [(choice_title(choice), choice) for choice in option.choices]
        info = option.choices.get(str(value)) or option.help
        fixed = key == "decoding" and run.effect.settings.published
        return _control(place, "menu", key, option.label, value, choices=choices, info=info, disabled=fixed)
    if not option.slider:
        info = " ".join(run.request.published_changes()) if key == "published" else option.help
        return _control(place, "switch", key, option.label, bool(value), info=info)
    if key not in run.setup.options:
        value = float(f"{value:.3g}")  # one that the lab worked out
    slider = {"range": option.slider, "info": option.help, "resettable": key in run.setup.options}
    return _control(place, "slider", key, option.label, value, **slider)


def _sizes(run: Run, option: Option) -> Control | None:
    sizes: list[tuple[str, int | None]] = [(str(size), size) for size in effect.shared_sizes(run.sources)]
    if run.request.speakers or len({source.sizes[-1] for source in run.sources}) > 1:
        sizes.append(("Largest", None))
    value = run.effect.settings.size or sizes[-1][1]
    return _control("method", "pills", "size", option.label, value, choices=sizes) if len(sizes) > 1 else None
