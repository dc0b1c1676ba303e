"""The audio files that a command's arguments stand for."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from sepcore.errors import SepcoreError

TrackOption = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="Which sound track. By default the file's own choice, unless it is silent."
    ),
]


def audio_files(arguments: Sequence[Path], *, out: Path | None = None) -> list[Path]:
    """Expand files, patterns and folders into files, without the stems that an earlier run put in `out`."""
    from sepcore.audio import find_audio
    from sepcore.pipeline.delivery import is_stem

    def is_earlier_stem(file: Path, given: Path) -> bool:
        is_in_out = out is not None and is_stem(file) and file.resolve().parent.parent == out.resolve()
        return is_in_out and given not in (file, file.parent)

    found = (
        file
        for argument in arguments
        for given in _expanded(argument)
        for file in find_audio([given])
        if not is_earlier_stem(file, given)
    )
    if not (files := list(dict.fromkeys(found))):
        raise SepcoreError(f"There is no audio here but the stems in {str(out)!r}.")
    return files


def _expanded(argument: Path) -> list[Path]:
    """Expand * and ?, which Windows shells leave to the program. Brackets are common in names, so stay."""
    pattern = str(argument)
    if not {"*", "?"} & set(pattern) or argument.exists():
        return [argument]
    found = glob.glob(pattern.replace("[", "[[]"), recursive=True)  # noqa: PTH207
    return sorted(map(Path, found)) or [argument]
