"""Finding files in the corpora, so that a missing corpus is never taken for an empty one."""

from pathlib import Path


def corpus_files(folder: Path, pattern: str) -> list[Path]:
    """Return the sorted matches of a glob pattern, or stop if there are none."""
    if not (found := sorted(folder.glob(pattern))):
        raise SystemExit(f"Nothing matches {folder / pattern}. docs/development.md lists the corpora.")
    return found
