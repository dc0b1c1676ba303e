"""Choosing each recording's folder, so that no input and no other recording's stems are replaced."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path

from sepcore.audio import Recording, safe_name
from sepcore.audio.names import quoted
from sepcore.errors import SepcoreError
from sepcore.pipeline.delivery import Delivery, FolderTakenError, is_free_for


class Folders:
    """This names the folders of one run: each as its mixture, or else with -2, -3 and so on."""

    def __init__(
        self, out: Path, mixtures: Sequence[Path], others: Sequence[Path], *, overwrite: bool
    ) -> None:
        self._out, self._overwrite = out, overwrite
        self._inputs = {_identity(path) for path in (*mixtures, *others) if path.exists()}
        self._reserved = {_key(safe_name(path.stem)) for path in mixtures}
        self._taken: set[str] = set()

    def write(
        self, path: Path, mixture: Recording, files: Sequence[str], deliver: Callable[[Path], Delivery]
    ) -> tuple[Delivery, list[str]]:
        """Call `deliver` with the first folder that is free for `files`. Return its result, and any note."""
        own = safe_name(path.stem)
        numbered = (f"{own}-{number}" for number in count(2))
        names = chain([own], (name for name in numbered if _key(name) not in self._reserved))
        folders = (self._out / name for name in names if _key(name) not in self._taken)
        first = folder = next(folders)
        while not (delivery := self._try(mixture, folder, files, deliver)):
            folder = next(folders)
        self._taken.add(_key(folder.name))
        note = (
            f"{str(first)!r} holds stems that are not known to be from {quoted(path)}, so these go to "
            f"{str(folder)!r}. --overwrite would replace them."
        )
        return delivery, [note] if folder != first and first.is_dir() else []

    def _try(
        self, mixture: Recording, folder: Path, files: Sequence[str], deliver: Callable[[Path], Delivery]
    ) -> Delivery | None:
        stems = [folder / name for name in files]
        # A recording with no extension has its folder's name.
        if folder.is_file() or not (self._overwrite or is_free_for(mixture, stems)):
            return None
        for stem in stems:
            if stem.exists() and _identity(stem) in self._inputs:
                raise SepcoreError(f"The stem {str(stem)!r} would replace an input. Choose another --out.")
        try:
            return deliver(folder)
        except FolderTakenError:  # another command finished first
            return None


def _key(name: str) -> str:
    """Normalise a name as some disks do, which ignore case and the form of accents."""
    return unicodedata.normalize("NFD", name).casefold()


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
