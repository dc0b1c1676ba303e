"""A gesture changes the one part of the state that it names.

A gesture is a name and a value. A mixture's field may be named with its origin, as "upload.references", so
that an upload which ends late still reaches the mixture that it was meant for.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.filters.anisotropic.filters import EM_PRESETS
from sepcore.ui.state import links, options
from sepcore.ui.state.asked import MASKS, Asked
from sepcore.ui.state.checking import updated
from sepcore.ui.state.holdings import MAX_DABS, Holding
from sepcore.ui.state.lessons import LESSONS
from sepcore.ui.state.state import ORIGINS, OWN_AUDIO, Holdings, LessonProgress, Origin, State

Gesture = tuple[str, Any]

_STRANGER = "speech"


def apply_all(state: State, gestures: Iterable[Gesture]) -> tuple[State, list[str]]:
    """Return the state after these gestures, and why any was refused. The others still apply."""
    refusals = []
    for name, value in gestures:
        try:
            if name == "link":
                state, refused = _open_link(state, value)
                refusals += refused
            else:
                state = apply(state, name, value)
        except SepcoreError as error:
            refusals.append(str(error))
    return state, refusals


def apply(state: State, name: str, value: Any) -> State:
    if name in _HANDLERS:
        return _HANDLERS[name](state, value)
    prefix, _, field = name.rpartition(".")
    if field in (*Holding.model_fields, "strokes") and prefix in ("", *ORIGINS):
        origin = next((origin for origin in ORIGINS if origin == prefix), state.origin)
        return state.with_holding(origin, _update_holding(state, origin, field, value))
    return _update_asked(state, options=state.asked.options | {name: value})


def _update_holding(state: State, origin: Origin, field: str, value: Any) -> Holding:
    before = state.holding(origin)
    if field in ("file", "kind", "references", "estimates") and origin not in OWN_AUDIO:
        raise SepcoreError(f"“{Holding.label(field)}” belongs to an upload or a recording.")
    if field == "strokes":
        return _paint(state, origin, value)
    after = updated(before, **{field: value})
    if field == "file" and (after.file and after.file.id) != (before.file and before.file.id):
        # The voices that were named hold for another take; all else belonged to the earlier file.
        kind = "known" if before.kind == "known" else None
        return Holding(file=after.file, kind=kind, first=after.first, second=after.second, third=after.third)
    if field == "kind" and value == "known" and not after.chosen:
        # A recording never gets a bundled person's codebook unasked.
        first, second, *_ = *(voice.id for voice in state.voices), _STRANGER, _STRANGER
        return updated(after, first=first, second=second)
    return after


def _paint(state: State, origin: Origin, strokes: Any) -> Holding:
    holding, canvas = state.holding(origin), updated(state, origin=origin).setup.canvas
    paintings = updated(holding, paintings=holding.paintings | {canvas: strokes}).paintings
    holding = updated(holding, paintings={key: each for key, each in paintings.items() if each})
    every = [each for _, held in state.with_holding(origin, holding).has for each in held.paintings.values()]
    if sum(len(stroke.points) for each in every for stroke in each) > MAX_DABS:
        raise SepcoreError("There is no room for more paint. Undo some strokes, or clear another painting.")
    return holding


def _update_asked(state: State, **values: Any) -> State:
    return updated(state, asked=updated(state.asked, **values))


def _choose_method(state: State, method: Any) -> State:
    """Choose a model. The anisotropic filter counts as one here, and starts on the true powers."""
    asked = state.asked
    if method == "anisotropic":
        return _update_asked(state, filter=method, true_powers=asked.true_powers is not False)
    return _update_asked(state, model=method, filter=None if asked.filter == "anisotropic" else asked.filter)


def _choose_powers(state: State, model: Any) -> State:
    if model == "oracle":
        return _update_asked(state, true_powers=True)
    return _update_asked(state, model=model, true_powers=False)


def _choose_model(state: State, model: Any) -> State:
    hidden = state.asked.filter == "anisotropic" and state.asked.true_powers
    return _update_asked(state, model=model, **({"true_powers": False} if hidden else {}))


def _choose_filter(state: State, name: Any) -> State:
    return (
        _update_asked(state, filter=None, mask=name)
        if name in (*MASKS, None)
        else _update_asked(state, filter=name)
    )


def _choose_kappa_automatically(state: State, automatic: Any) -> State:
    if automatic is None or options.parse("auto_phase", automatic):
        return _update_asked(state, options=state.asked.options | {"auto_phase": automatic, "kappa": None})
    return _update_asked(
        state, options=state.asked.options | {"kappa": EM_PRESETS.default.kappa, "auto_phase": None}
    )


def _load_settings(state: State, values: Any) -> State:
    """Replace all that was asked with these values, such as those of a sweep's point."""
    if not isinstance(values, dict) or values.keys() & {"settings", "lesson"}:
        raise SepcoreError("Those are not settings.")
    state = updated(state, asked=Asked(show=state.asked.show))
    for name, value in links.in_order(values):
        state = apply(state, name, value)
    return state


def _open_link(state: State, query: Any) -> tuple[State, list[str]]:
    values = links.read(query)
    named = values.pop("origin", "example")
    origin: Origin = "mix" if named == "mix" else "example"
    refusals = [] if named == origin else ["“Mixture” takes one of example, mix."]
    state = _go_to_lesson(state, None)
    held = state.holding(origin)
    fresh = updated(getattr(Holdings(), origin), paintings=held.paintings, marks=held.marks, names=held.names)
    state = updated(state.with_holding(origin, fresh), origin=origin, asked=Asked())
    state, refused = apply_all(state, links.in_order(values))
    return state, [f"The link was opened without one of its values. {each}" for each in refusals + refused]


def _go_to_lesson(state: State, position: Any) -> State:
    """Go to a lesson's step, [number, step], or end the lesson with None."""
    if saved := state.lesson:
        paintings = state.has.example.paintings | saved.example.paintings
        origin = saved.origin if state.origin == "example" else state.origin
        marked = saved.example if saved.example.marks or saved.example.names else state.has.example
        example = updated(saved.example, paintings=paintings, marks=marked.marks, names=marked.names)
        state = state.with_holding("example", example)
        state = updated(state, origin=origin, asked=saved.asked, lesson=None)
    if position is None:
        return state
    steps = [[number, step] for number, each in enumerate(LESSONS) for step in range(len(each.steps))]
    if position not in steps:
        raise SepcoreError("There is no such lesson.")
    number, step = steps[steps.index(position)]
    saved = LessonProgress(
        number=number, step=step, origin=state.origin, example=state.has.example, asked=state.asked
    )
    state = updated(
        state.with_holding("example", Holdings().example), origin="example", asked=Asked(), lesson=saved
    )
    return _load_settings(state, LESSONS[number].steps[step].setup)


def on_step(state: State) -> bool:
    """Return whether the screen still shows the lesson's step, in any view."""
    if not state.lesson:
        return False
    try:
        step = _go_to_lesson(state, [state.lesson.number, state.lesson.step])
    except SepcoreError:
        return False
    return step.setup.replace(show=state.asked.show, names=state.setup.names) == state.setup


_HANDLERS: dict[str, Callable[[State, Any], State]] = {
    "origin": lambda state, origin: updated(state, origin=origin),
    "method": _choose_method,
    "powers": _choose_powers,
    "model": _choose_model,
    "mask": _choose_filter,
    "filter": _choose_filter,
    "auto_phase": _choose_kappa_automatically,
    "show": lambda state, view: _update_asked(state, show=view),
    "settings": _load_settings,
    "lesson": _go_to_lesson,
}
