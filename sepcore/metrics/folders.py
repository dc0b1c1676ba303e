"""Finding a data set's files: one folder a mixture, among the true sources and among the stems."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sepcore.audio import find_audio, safe_name
from sepcore.metrics.matching import plain_name

_MIXTURE_NAMES = ("mixture", "mix", "linear mixture")
_BACKING_PARTS = {"drums", "bass", "other"}


@dataclass(frozen=True)
class MixtureFiles:
    """These files are scored together. `name` is their folder's, or None if they were named singly."""

    name: str | None
    references: Sequence[Path]
    estimates: Sequence[Path]
    mixture: Path | None = None
    noise: Path | None = None


def find_mixtures(references: Path, estimates: Path) -> list[MixtureFiles]:
    """Pair the folders of audio under two roots by their paths. One side may be left with no files."""
    truths, stems = _by_folder(references), _by_folder(estimates)
    return [
        _assign_roles(name or references.resolve().name, truths.get(name, []), stems.get(name, []))
        for name in sorted({*truths, *stems}, key=_natural_key)
    ]


def _by_folder(root: Path) -> dict[str, list[Path]]:
    folders = defaultdict(list)
    for file in sorted(find_audio([root]), key=lambda file: _natural_key(file.name)):
        # Spelt as `sepcore separate` spells a mixture's folder.
        folders["/".join(map(safe_name, file.parent.relative_to(root).parts))].append(file)
    return folders


def _natural_key(name: str) -> list[int | str]:
    """Return a sort key that puts 2 before 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def _assign_roles(name: str, references: list[Path], estimates: list[Path]) -> MixtureFiles:
    mixture = next(iter(_named(references, *_MIXTURE_NAMES)), None)
    references, estimates = _sources(references), _sources(estimates)
    # Noise that no stem was meant to hold is not a part of anyone's true source.
    spare = len(references) > len(estimates) and not _named(estimates, "noise")
    noise = next(iter(_named(references, "noise")), None) if spare else None
    return MixtureFiles(name, [file for file in references if file != noise], estimates, mixture, noise)


def _sources(files: list[Path]) -> list[Path]:
    """Leave out the mixture, and a backing that is only the sum of other files."""
    has_parts = {plain_name(file.stem) for file in files} >= _BACKING_PARTS
    sums = _named(files, *_MIXTURE_NAMES, *(["backing"] if has_parts else []))
    return [file for file in files if file not in sums]


def _named(files: list[Path], *names: str) -> list[Path]:
    return [file for file in files if plain_name(file.stem) in names]
