"""The answer to a gesture: the new set-up, the state of every control, and the result."""

from collections.abc import Iterable
from typing import Any

from sepcore.errors import SepcoreError
from sepcore.ui.lab import form, results
from sepcore.ui.lab.lab import Lab, Run
from sepcore.ui.state import planning
from sepcore.ui.state.changes import apply_change, settle
from sepcore.ui.state.setups import Setup


def answer(
    lab: Lab, visitor: str, setup: Setup, changes: Iterable[tuple[str, Any]] = ()
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The message and its files. If nothing can be separated, a notice says why."""
    setup = settle(setup)
    for control, value in changes:
        setup = apply_change(setup, control, value)
    run = Run(lab, visitor, setup)
    shown = notice = mixture = None
    try:
        if setup.file or not setup.own_audio:
            mixture = run.mixture
        if needed := planning.still_needed(setup):
            notice = {"kind": "prompt", "text": needed}
            shown = results.show_mixture(run) if mixture else None
        else:
            shown = results.show(run)
    except SepcoreError as error:
        notice = {"kind": "error", "text": str(error)}
    message = {
        "setup": setup.model_dump(mode="json", exclude={"voices"}),
        "link": setup.link(),
        "form": form.describe(run, mixture, shown.kappa if shown else None),
        "notice": notice,
        "result": shown.result if shown else None,
    }
    return message, shown.files if shown else {}
