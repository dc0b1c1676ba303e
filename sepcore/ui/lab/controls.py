"""These functions list the controls that have an effect on a set-up. static/panels/controls.js draws them."""

import math
from collections.abc import Iterator
from typing import Any, Literal

from sepcore.diarisation.request import MAX_SPEAKERS
from sepcore.filters import FILTERS
from sepcore.filters.anisotropic.prior import NEUTRAL_KAPPA
from sepcore.models.base import Model
from sepcore.options import Option
from sepcore.sources.examples import EXAMPLES
from sepcore.sources.source import BACKGROUNDS
from sepcore.ui.lab import mixtures
from sepcore.ui.lab.run import Run
from sepcore.ui.state import effect, inputs
from sepcore.ui.state.asked import MASKS
from sepcore.ui.state.holdings import NOISE_LEVELS, RANGES, SLOTS, Holding
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.state import Setup

Control = dict[str, Any]
Place = Literal["mixture", "method", "more", "inside", "player"]
Widget = Literal["pills", "list", "menu", "slider", "switch", "panel"]

_ORIGINS = [("Example", "example"), ("Mix", "mix"), ("Upload", "upload"), ("Record", "record")]
# Any other option lies under More, unless it is a plug-in's.
_PLACES: dict[str, Place] = {"size": "method", "kappa": "method", "tau": "method", "power_error_db": "inside"}
_WITH_ITS_PHASES = "The anisotropic filter, on the model's own phases. A mask keeps the mixture's."
_WITH_A_PRIOR = {
    "kappa": f"How far to trust the model's phases. 0 is the continuous mask, {NEUTRAL_KAPPA:g} takes the "
    "model at its word, and more is surer than the model.",
    "tau": "How far to trust steady sinusoids instead. 0 leaves the model's phases as they are.",
}
_CHOICE_TITLES = {"hmm": "HMM"}


def choice_title(choice: str) -> str:
    return _CHOICE_TITLES.get(choice, choice.replace("-", " ").capitalize())


def _control(place: Place, widget: Widget, name: str, label: str, value: Any, **more: Any) -> Control:
    """Describe a control. `more` may hold `choices`, `range`, `info`, `disabled`, `resettable`, `gesture`."""
    return {"place": place, "widget": widget, "name": name, "label": label, "value": value, **more}


def _panel(place: Place, name: str, element: str, **attributes: str) -> Control:
    """Describe a custom element, <sep-ELEMENT>, among the controls."""
    return _control(place, "panel", name, "", None, element=element, attributes=attributes)


def mixture_controls(setup: Setup, mixture: mixtures.Mixture | None) -> Iterator[Control]:
    """Yield the controls that choose the mixture, which is None if there is none yet."""

    def field_control(widget: Widget, name: str, place: Place = "mixture", **more: Any) -> Control:
        more = ({"range": RANGES[name]} if name in RANGES else {}) | {"gesture": f"{origin}.{name}"} | more
        return _control(place, widget, name, Holding.label(name), getattr(setup, name), **more)

    origin, mixing = setup.origin, setup.origin == "mix"
    yield _control("mixture", "pills", "origin", "Mixture", origin, choices=_ORIGINS)
    if origin == "example":
        examples = [(example.title, name) for name, example in EXAMPLES.items()]
        yield field_control("menu", "example", choices=examples, info=EXAMPLES[setup.example].summary)
    if setup.own_audio:
        yield _panel("mixture", f"{origin}.file", "mixture-input", origin=origin)
    if setup.file:
        hint = KINDS[setup.kind].hint if setup.kind else "The answer decides which model is used."
        yield field_control(
            "list", "kind", choices=[(kind.title, name) for name, kind in KINDS.items()], info=hint
        )
    if setup.counts_people:
        counts = [(str(count or "Count them"), count) for count in range(MAX_SPEAKERS + 1)]
        yield field_control("pills", "people", choices=counts)
    if setup.counts_people and setup.file:
        backgrounds = [(name.capitalize(), name) for name in BACKGROUNDS]
        yield field_control("pills", "background", choices=[("None", ""), *backgrounds])
    if setup.file and setup.kind == "stems":
        yield _stems_input("mixture", setup, "estimates", "Add the other tool's stems")
    if mixing or (setup.own_audio and setup.kind == "known"):
        names = inputs.mixable_sources(setup) if mixing else inputs.nameable_sources(setup)
        sources = [(inputs.title_of(setup, name), name) for name in names]
        for slot in SLOTS:
            yield field_control(
                "menu", slot, choices=[("None", ""), *sources] if slot == "third" else sources
            )
    if mixing and not all(map(setup.voice, setup.chosen)):
        yield field_control("slider", "take")
    if mixing:
        yield field_control("slider", "ratio_db")
    if mixing or setup.snr_db:
        yield field_control(
            "pills", "snr_db", choices=[(f"{snr} dB" if snr else "None", snr) for snr in NOISE_LEVELS]
        )
    if mixture and (room := math.ceil(2 * (mixture.total - mixture.seconds)) / 2):
        yield field_control("slider", "start", range=(0, room, 0.5)) | {"value": min(setup.start, room)}
    if not setup.own_audio:
        yield field_control("slider", "level_db", "more")
        yield field_control(
            "switch", "hide_truth", "more", info="As on an upload: no ceiling, and estimated scores."
        )
    if setup.file:
        yield _stems_input("more", setup, "references", "Add the true sources, for scores")


def _stems_input(place: Place, setup: Setup, field: str, label: str) -> Control:
    return _panel(
        place, f"{setup.origin}.{field}", "stems-input", origin=setup.origin, field=field, label=label
    )


def method_controls(run: Run, used: dict[str, Any]) -> Iterator[Control]:
    """Yield the method's controls. `used` has the values that the filter chose, or None if unused."""
    model, chosen = run.effect.model, run.effect.filter
    usable = effect.usable_models(run.setup, run.sources)
    models = [(each.title, each.name) for each in usable]
    anisotropic = run.setup.filter == "anisotropic"
    yield _method(run, usable, anisotropic)
    if anisotropic:
        yield _control(
            "method", "menu", "powers", "Powers from", model.name, choices=models, info=model.summary
        )
    else:
        yield _control("more", "menu", "model", "Any model", model.name, choices=models)
    if model.for_songs:
        splits = [("Vocals and backing", 2), ("Four stems", 4)]
        gesture = f"{run.setup.origin}.stems"
        yield _control("method", "pills", "stems", "Stems", run.setup.stems, choices=splits, gesture=gesture)
    if run.setup.filter in (*MASKS, None):
        masks: list[tuple[str, str | None]] = [(FILTERS[name].title, name) for name in MASKS]
        if model.gives_phase:
            masks.append(("With its phases", None))
        mask = chosen.name if chosen.name in MASKS else None
        info = _WITH_ITS_PHASES if model.gives_phase and mask is None else ""
        yield _control("method", "pills", "mask", "Mask", mask, choices=masks, info=info)
    filters = [(each.title, name) for name, each in FILTERS.items()]
    yield _control("more", "menu", "filter", "Any filter", chosen.name, choices=filters, info=chosen.summary)
    values = run.request.values(run.mixture.rate) | used
    prior = used.get("follows_prior")
    for key, option in run.effect.options.items():
        if used.get(key, True) is not None and (control := _option_control(run, option, values[key])):
            yield control | ({"info": _WITH_A_PRIOR[key]} if prior and key in _WITH_A_PRIOR else {})
    if "monotone" in run.effect.options:
        yield _panel("more", "objective", "objective")


def _method(run: Run, usable: list[Model], anisotropic: bool) -> Control:
    """Offer the papers' three methods or a song's, the model in use, and the default one."""
    setup, model = run.setup, run.effect.model
    choices = [(each.title, each.name) for each in usable if effect.is_vq(each) or effect.splits_songs(each)]
    choices.append((FILTERS["anisotropic"].title, "anisotropic"))
    for each in (effect.default_model(setup, run.sources), *([] if anisotropic else [model])):
        choices.append((each.title, each.name))
    about = FILTERS["anisotropic"].summary if anisotropic else model.summary
    if not anisotropic and (best := effect.better_than(model, setup, run.sources)):
        where = "" if (best.title, best.name) in choices else ", under More,"
        about += f" {best.title}{where} usually scores higher."
    value = "anisotropic" if anisotropic else model.name
    return _control(
        "method", "pills", "method", "Model", value, choices=list(dict.fromkeys(choices)), info=about
    )


def _option_control(run: Run, option: Option, value: Any) -> Control | None:
    key = option.key
    place = _PLACES.get(key, "method" if option.of_plugin else "more")
    if key in ("kappa", "tau") and run.setup.own_audio:
        place = "player"  # a file's own controls would push them off the screen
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
