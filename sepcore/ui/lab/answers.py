"""An answer holds the new state, the controls that have an effect, and the result."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.ui.lab import controls, results
from sepcore.ui.lab.lab import Lab
from sepcore.ui.lab.run import NotPrepared, Run
from sepcore.ui.runtime.queues import FAILURE
from sepcore.ui.runtime.store import MissingFile
from sepcore.ui.state import effect, inputs, links, pins
from sepcore.ui.state.checking import updated
from sepcore.ui.state.gestures import Gesture, apply_all, on_step
from sepcore.ui.state.state import read_state


def answer(
    lab: Lab,
    visitor: str,
    held: Mapping[str, Any],
    gestures: Iterable[Gesture] = (),
    lost: Collection[str] = (),
    seconds: float | None = None,
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Apply gestures, and return the message and its files. If nothing can be separated, a notice says why.

    `MissingFile` asks the browser to send a file again, unless it has said that this one is `lost`.
    `seconds` asks for a shorter excerpt, which is ready sooner.
    """
    state, unread = read_state(held)
    state, refused = apply_all(state, gestures)
    setup = state.setup.replace(seconds=seconds)
    run, needed = Run(lab, visitor, setup), effect.missing_input(setup)
    shown = pinned = mixture = failure = unprepared = None
    try:
        if setup.file or not needed:
            mixture = run.mixture
            shown = results.show_mixture(run) if needed else results.show(run)
        if not needed and run.people[1] != setup.speakers:
            met = updated(state.holding(setup.recording), speakers=run.people[1])
            state = state.with_holding(setup.recording, met)
        if not needed and (earlier := pins.pinned_setup(state)):
            with suppress(SepcoreError):  # such as a voice that has been deleted since
                pinned = results.show(Run(lab, visitor, earlier.replace(seconds=seconds)))
    except NotPrepared as waiting:
        shown, needed, unprepared = results.show_mixture(run), str(waiting), waiting.key
    except MissingFile as error:
        if error.file_id not in lost:
            raise
        name = inputs.private_files(setup)[error.file_id]
        failure = f"“{name}” is no longer on the server, which deletes unused files. Add it again."
    except SepcoreError as error:
        failure = str(error)
    except Exception:
        # Such as a plug-in's own fault. The visitor needs the controls, to choose something else.
        logging.getLogger(__name__).exception("A separation failed")
        failure = FAILURE

    form = list(controls.mixture_controls(setup))
    differences = []
    if mixture and not needed:
        with suppress(SepcoreError):
            form += controls.method_controls(run, shown.used if shown else {})
            differences = run.effect.differences
    errors = " ".join([*unread, *refused, *([failure] if failure else [])])
    notice = {"kind": "error", "text": errors} if errors else needed and {"kind": "prompt", "text": needed}
    message = {
        "state": state.model_dump(mode="json", exclude={"voices"}),
        "recording": setup.recording,
        "link": links.write(setup),
        "onStep": on_step(state),
        "controls": {control["name"]: control for control in form},
        "notice": notice,
        "differences": differences,
        "unprepared": unprepared,
        "result": shown.result if shown else None,
        "pinned": pinned.result if pinned else None,
    }
    return message, {key: file for each in (shown, pinned) if each for key, file in each.files.items()}
