"""Notes on a run that worked, but perhaps not as its user meant."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sepcore.audio import Recording
from sepcore.audio.names import quoted
from sepcore.pipeline import Job, Request
from sepcore.pipeline.delivery import is_stem

_PUBLISHED_LEVEL_TOLERANCE_DB = 6


def on_request(request: Request) -> Iterator[str]:
    settings = request.settings
    for option in request.unused():
        yield f"{option.flag} has no effect with --model {settings.model} --filter {settings.filter}."
    yield from request.notes


def on_published_level(path: Path, mixture: Recording, job: Job) -> Iterator[str]:
    if not (job.settings.published and "input_gain_db" in job.model.options):
        return
    if variance := mixture[:, : 60 * mixture.rate].var():
        needed = 10 * np.log10(len(job.names) / variance)
        if abs(needed - job.settings.input_gain_db) > _PUBLISHED_LEVEL_TOLERANCE_DB:
            yield (
                f"The published method expects sources of unit variance; for {quoted(path)} that takes "
                f"--input-gain-db {needed:.0f}."
            )


def on_older_stems(paths: Sequence[Path]) -> Iterator[str]:
    folder = paths[0].parent
    # Compared as files, because some disks change a name's case or accents.
    older = [
        file for file in sorted(folder.iterdir()) if is_stem(file) and not any(map(file.samefile, paths))
    ]
    if older:
        names = ", ".join(repr(file.name) for file in older)
        yield f"{str(folder)!r} also holds stems of an earlier run: {names}."
