"""What moving a control does to the set-up."""

from typing import Any

from sepcore.filters.anisotropic.filters import EM_PRESETS
from sepcore.sources.bundled import SOURCES
from sepcore.ui.lab.mixtures import mixture_key, reference_names, source_names
from sepcore.ui.state.setups import Setup

# These controls are other views of a field.
_ALIASES = {"powers": "model", "mask": "filter"}
_PHASE_DEFAULTS = {"kappa": None, "tau": None, "iterations": None}
_FRESH_START = {
    "model": None,
    "filter": "continuous",
    "published": False,
    "consistent": False,
    "power_error_db": 0,
}
_STRANGER = "speech"


def mixable(setup: Setup) -> list[str]:
    """The sources that have test audio to mix."""
    bundled = [info.name for info in SOURCES.values() if info.kind == "voice"]
    return [*(voice.id for voice in setup.voices if voice.kept), *bundled]


def nameable(setup: Setup) -> list[str]:
    """The sources that can be named as being in a recording."""
    bundled = sorted(SOURCES, key=lambda name: SOURCES[name].kind)
    return [*(voice.id for voice in setup.voices), *bundled]


def settle(setup: Setup) -> Setup:
    """Replace sources that cannot be used here. A recording never gets one person's codebook unasked."""
    if setup.origin == "mix":
        allowed, fallbacks = mixable(setup), [Setup().first, Setup().second, ""]
    elif setup.content == "known":
        allowed, fallbacks = nameable(setup), [_STRANGER, _STRANGER, ""]
    else:
        return setup
    slots = zip(("first", "second", "third"), fallbacks, strict=True)
    return setup.but(**{slot: other for slot, other in slots if getattr(setup, slot) not in allowed})


def apply_change(setup: Setup, control: str, value: Any) -> Setup:
    if control == "voices":  # the new list came with the set-up
        changed = setup
    elif control == "method":
        changed = _choose_method(setup, value)
    elif control == "auto_phase":
        changed = setup.but(auto_phase=value, kappa=None)
        if not changed.auto_phase:
            fixed = EM_PRESETS.default
            changed = changed.but(kappa=fixed.kappa)
    else:
        name = _ALIASES.get(control, control)
        changed = setup.but(**{name: value})
        changed = changed.but(**_consequences(setup, changed, name))
    changed = settle(changed)
    if changed.filter != setup.filter:
        changed = changed.but(**_PHASE_DEFAULTS)
    # Strokes belong to one picture and one set of stems.
    if setup.strokes and _canvas(changed) != _canvas(setup):
        changed = changed.but(strokes=())
    return changed


def _canvas(setup: Setup) -> object:
    return (
        setup.origin,
        mixture_key(setup.but(snr_db=0, level_db=0, ratio_db=0)),
        source_names(setup),
        setup.content,
    )


def _choose_method(setup: Setup, method: Any) -> Setup:
    """The page offers the anisotropic filter as a third model, starting on true powers as the talk does."""
    if method == "anisotropic":
        return setup.but(filter=method, model="oracle" if len(reference_names(setup)) >= 2 else setup.model)
    return setup.but(model=method, filter="continuous" if setup.filter == "anisotropic" else setup.filter)


def _consequences(before: Setup, after: Setup, name: str) -> dict[str, Any]:
    if getattr(before, name) == getattr(after, name):
        return {}
    if name == "origin":
        own = {"content": None, "references": (), "estimates": (), "start": 0, "snr_db": 0}
        return own | _FRESH_START if before.own_audio or after.own_audio else {"snr_db": 0}
    if name in ("upload", "recording"):
        # Voices that were trained for the purpose hold for another take; any other answer is asked for again.
        holds = after.content == "known" and (
            None in (getattr(before, name), getattr(after, name)) or name == "recording"
        )
        return {"start": 0, "references": (), "estimates": (), "content": "known" if holds else None}
    if name == "content":
        first, second, *_ = [*(voice.id for voice in after.voices), _STRANGER, _STRANGER]
        return _FRESH_START | (
            {"first": first, "second": second, "third": ""} if after.content == "known" else {}
        )
    return {}
