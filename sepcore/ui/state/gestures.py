"""A gesture changes the one part of the state that it names.

A gesture is a name and a value. A holding's field is named with its recording's id, as "mix/ratio_db", so
that a gesture reaches the recording that it was made on, whichever is on screen by then.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.filters.anisotropic.filters import EM_PRESETS
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.state import links, options, pins
from sepcore.ui.state.asked import Method
from sepcore.ui.state.checking import updated
from sepcore.ui.state.holdings import MAX_DABS, SLOTS, Holding
from sepcore.ui.state.lessons import LESSONS
from sepcore.ui.state.state import (
    FIRST_EXAMPLE,
    MAX_FILES,
    OWN_AUDIO,
    LessonProgress,
    State,
    fresh_holding,
)

Gesture = tuple[str, Any]

_STRANGER = "speech"
_WORK = ("painting", "marks", "speakers", "names")  # which neither a link nor a lesson's step takes away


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
    recording, _, field = name.rpartition("/")
    if field == "file":
        return _open_file(state, recording or state.origin, value)
    if field == "delete":
        return _delete_file(state, recording)
    if field in Holding.model_fields.keys() - {"speakers"}:
        return _update_holding(state, recording or state.recording, field, value)
    return _update_asked(state, options=state.asked.options | {name: value})


def _open_file(state: State, origin: str, given: Any) -> State:
    """Choose a file under Upload or Record. One that was open before comes back with its work."""
    if origin not in OWN_AUDIO or not (file := updated(Holding(), file=given).file):
        raise SepcoreError("A file belongs to an upload or a recording.")
    if not (holding := state.has.get(file.id)):
        if sum(each.file is not None for each in state.has.values()) >= MAX_FILES:
            raise SepcoreError(f"You have {MAX_FILES} recordings open already. Delete one first.")
        # The voices that were named hold for another take.
        before = state.holding(getattr(state, origin) or origin)
        named = {name: getattr(before, name) for name in (*SLOTS, "kind")}
        holding = Holding(**named if before.kind == "known" else {})
    return updated(state.with_holding(file.id, updated(holding, file=file)), **{origin: file.id})


def _delete_file(state: State, file_id: str) -> State:
    pinned = state.pin and state.pin.holding.file and state.pin.holding.file.id == file_id
    return updated(
        state,
        has={recording: holding for recording, holding in state.has.items() if recording != file_id},
        pin=None if pinned else state.pin,
        **{origin: None for origin in OWN_AUDIO if getattr(state, origin) == file_id},
    )


def _update_holding(state: State, recording: str, field: str, value: Any) -> State:
    before = state.holding(recording)
    is_own = before.file or recording in OWN_AUDIO
    if not (is_own or recording.rpartition(":")[2] in ("mix", "live", *EXAMPLES)):
        raise SepcoreError("That recording has been deleted.")
    if field in ("kind", "references", "estimates") and not is_own:
        raise SepcoreError(f"“{Holding.label(field)}” belongs to an upload or a recording.")
    after = updated(before, **{field: value})
    if field in ("kind", "scene") and value == "known" and not after.chosen:
        # A recording never gets a bundled person's codebook unasked.
        first, second, *_ = *(voice.id for voice in state.voices), _STRANGER, _STRANGER
        after = updated(after, first=first, second=second)
    state = state.with_holding(recording, after)
    if sum(len(stroke.points) for each in state.has.values() for stroke in each.painting) > MAX_DABS:
        raise SepcoreError("There is no room for more paint. Undo some strokes, or clear another painting.")
    return state


def _update_asked(state: State, **values: Any) -> State:
    return updated(state, asked=updated(state.asked, **values))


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
    state = updated(state, asked=Method(show=state.asked.show))
    for name, value in links.in_order(values):
        state = apply(state, name, value)
    return state


def _reset(state: State, origin: Any, example: Any) -> State:
    """Show a bundled recording with every setting at its default, and the work that was done on it."""
    state = updated(state, origin=origin, example=example, asked=Method())
    work = {name: getattr(state.holding(state.recording), name) for name in _WORK}
    return state.with_holding(state.recording, updated(fresh_holding(state.recording), **work))


def _open_link(state: State, query: Any) -> tuple[State, list[str]]:
    values = links.read(query)
    origin, example = values.pop("origin", "example"), values.pop("example", FIRST_EXAMPLE)
    refusals = [] if origin in links.MIXTURES else [f"“Audio” takes one of {', '.join(links.MIXTURES)}."]
    state, unknown = apply_all(_go_to_lesson(state, None), [("example", example)])
    state = _reset(state, "example" if refusals else origin, FIRST_EXAMPLE if unknown else example)
    state, refused = apply_all(state, links.in_order(values))
    every = refusals + unknown + refused
    return state, [f"The link was opened without one of its values. {each}" for each in every]


def _go_to_lesson(state: State, position: Any) -> State:
    """Go to a lesson's step, [number, step], or end the lesson with None."""
    if saved := state.lesson:
        is_lessons = ":" in state.recording
        origin = saved.origin if is_lessons else state.origin
        state = updated(state, origin=origin, example=saved.example, asked=saved.asked, lesson=None)
    if position is None:
        return state
    steps = [[number, step] for number, each in enumerate(LESSONS) for step in range(len(each.steps))]
    if position not in steps:
        raise SepcoreError("There is no such lesson.")
    number, step = steps[steps.index(position)]
    saved = LessonProgress(
        number=number, step=step, origin=state.origin, example=state.example, asked=state.asked
    )
    values = LESSONS[number].steps[step].setup
    state = _reset(
        updated(state, lesson=saved), values.get("origin", "example"), values.get("example", FIRST_EXAMPLE)
    )
    return _load_settings(state, values)


def on_step(state: State) -> bool:
    """Return whether the screen still shows the lesson's step, in any view and at any moment."""
    if not state.lesson:
        return False
    try:
        step = _go_to_lesson(state, [state.lesson.number, state.lesson.step]).setup
    except SepcoreError:
        return False
    free = {name: getattr(state.setup, name) for name in ("show", "start", "remix")}
    return step.replace(**free) == state.setup and not (step.painting or step.marks)


_HANDLERS: dict[str, Callable[[State, Any], State]] = {
    "origin": lambda state, origin: updated(state, origin=origin),
    "example": lambda state, example: updated(state, example=example),
    "model": lambda state, model: _update_asked(state, model=model),
    "filter": lambda state, name: _update_asked(state, filter=name),
    "show": lambda state, view: _update_asked(state, show=view),
    "auto_phase": _choose_kappa_automatically,
    "settings": _load_settings,
    "lesson": _go_to_lesson,
    "pin": lambda state, wanted: updated(state, pin=pins.pin_of(state) if wanted else None),
}
