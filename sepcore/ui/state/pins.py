"""A pin keeps a way of separating a recording, to compare the current one with."""

from sepcore.errors import SepcoreError
from sepcore.ui.state import inputs
from sepcore.ui.state.checking import updated
from sepcore.ui.state.holdings import SLOTS, Holding
from sepcore.ui.state.state import Pin, Setup, State

# The other fields, such as the excerpt, the true sources and the names, are shared with the current result.
_PINNED = (*SLOTS, "kind", "stems", "people", "background", "marks", "painting")


def pin_of(state: State) -> Pin:
    if (setup := state.setup).is_live:
        raise SepcoreError(inputs.NEEDS_A_RECORDING)
    return Pin(
        asked=updated(state.asked, show="estimate"),
        holding=Holding(**{name: getattr(setup, name) for name in (*_PINNED, "file")}),
        sound=inputs.sound_key(setup),
        subject=inputs.subject(setup),
    )


def pinned_setup(state: State) -> Setup | None:
    """Return the pin's set-up on the current excerpt, or None if another mixture is on screen."""
    setup, pin = state.setup, state.pin
    if not pin or pin.sound != inputs.sound_key(setup):
        return None
    held = {name: getattr(pin.holding, name) for name in _PINNED}
    return updated(setup, **held, **dict(pin.asked) | {"show": setup.show})
