"""Lines on stderr about a run that worked, but perhaps not as its user meant."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sepcore.audio import Recording
from sepcore.audio.names import quoted
from sepcore.cli.output import report
from sepcore.delivery import is_stem
from sepcore.pipeline import Plan

_PUBLISHED_LEVEL_TOLERANCE_DB = 6


def unused_settings(request: Plan) -> None:
    settings = request.settings
    for option in request.unused():
        report(f"{option.flag} has no effect with --model {settings.model} --filter {settings.filter}.")


def published_level(path: Path, mixture: Recording, request: Plan) -> None:
    if not (request.settings.published and "input_gain_db" in request.model.options):
        return
    if variance := mixture[:, : 60 * mixture.rate].var():
        needed = 10 * np.log10(len(request.names) / variance)
        if abs(needed - request.settings.input_gain_db) > _PUBLISHED_LEVEL_TOLERANCE_DB:
            report(
                f"The published method expects sources of unit variance; for {quoted(path)} that takes "
                f"--input-gain-db {needed:.0f}."
            )


def older_stems(paths: Sequence[Path]) -> None:
    folder = paths[0].parent
    # Compared as files, because some disks change a name's case or accents.
    older = [
        file for file in sorted(folder.iterdir()) if is_stem(file) and not any(map(file.samefile, paths))
    ]
    if older:
        names = ", ".join(repr(file.name) for file in older)
        report(f"{str(folder)!r} also holds stems of an earlier run: {names}.")
