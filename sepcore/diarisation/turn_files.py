"""The files of turns that lie beside a conversation's stems."""

import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from sepcore.audio import atomic_write
from sepcore.diarisation.turns import Turn, as_labels, as_rttm, read_turns
from sepcore.errors import SepcoreError

TURN_FILES = ("turns.rttm", "turns.txt")


def write_turns(folder: Path, turns: Sequence[Turn], *, source: Path | None = None) -> list[Path]:
    """Write both files, but never over `source`, the file that fixed the turns.

    People correct these files in place, so a pair that no longer agrees is first copied aside.
    """
    paths = [folder / name for name in TURN_FILES]
    replaced = [path for path in paths if not (source and path.exists() and path.samefile(source))]
    if len({_contents(path) for path in paths}) > 1:
        for path in filter(Path.exists, replaced):
            spare = next(
                name for n in count(1) if not (name := path.with_stem(f"turns-earlier-{n}")).exists()
            )
            shutil.copy2(path, spare)
    for path, text in zip(paths, (as_rttm(turns, folder.name), as_labels(turns)), strict=True):
        if path in replaced:
            with atomic_write(path) as partial:
                partial.write_text(text, "utf-8")
    return paths


def _contents(path: Path) -> str | Path:
    if not path.exists() or not path.stat().st_size:
        return ""
    try:
        return as_rttm(read_turns(path), "")
    except SepcoreError:
        return path
