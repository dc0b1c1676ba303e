"""The result that the page opens on. As a program, this writes it to its output for server/starting.py."""

import pickle
import sys
from pathlib import Path
from typing import IO

from sepcore.ui.lab import results
from sepcore.ui.lab.lab import Lab, Run
from sepcore.ui.server.quotas import LOCAL
from sepcore.ui.state.state import State


def opening_run(lab: Lab) -> Run:
    return Run(lab, "", State().setup)


def receive(pipe: IO[bytes], lab: Lab) -> None:
    """Cache that program's result, or else work it out. A visitor who asks meanwhile waits for it."""
    run = opening_run(lab)

    def read() -> results.Shown | None:
        try:
            shown = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            return None
        return shown if shown.result["key"] == run.key else None

    results.show(run, read)


if __name__ == "__main__":
    pickle.dump(results.show(opening_run(Lab(Path(sys.argv[1]), LOCAL))), sys.stdout.buffer)
    sys.stdout.flush()
