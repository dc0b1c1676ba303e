"""Choosing each recording's folder, so that no input and no other recording's stems are replaced."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path

from sepcore.audio import Recording, safe_name
from sepcore.audio.names import quoted
from sepcore.errors import SepcoreError
from sepcore.pipeline.delivery import is_free_for


class Folders:
    """The folders of one run: a mixture's name, or else that name with -2, -3 and so on."""

    def __init__(
        self, out: Path, mixtures: Sequence[Path], others: Sequence[Path], *, overwrite: bool
    ) -> None:
        self._out, self._overwrite = out, overwrite
        self._inputs = {_identity(path) for path in (*mixtures, *others) if path.exists()}
        self._reserved = {_key(safe_name(path.stem)) for path in mixtures}
        self._taken: set[str] = set()

    def choose(
        self, path: Path, mixture: Recording, files: Sequence[str], say: Callable[[str], None]
    ) -> Path:
        """The folder in which to write `files`."""
        own = safe_name(path.stem)
        numbered = (f"{own}-{number}" for number in count(2))
        names = chain([own], (name for name in numbered if _key(name) not in self._reserved))
        untaken = (self._out / name for name in names if _key(name) not in self._taken)
        first = next(untaken)
        folder = next(
            folder
            for folder in chain([first], untaken)
            # A recording with no extension has its folder's name.
            if not folder.is_file()
            and (self._overwrite or is_free_for(mixture, [folder / name for name in files]))
        )
        for stem in (folder / name for name in files):
            if stem.exists() and _identity(stem) in self._inputs:
                raise SepcoreError(f"The stem {str(stem)!r} would replace an input. Choose another --out.")
        if folder != first and first.is_dir():
            say(
                f"{str(first)!r} holds stems that are not known to be from {quoted(path)}, so these go to "
                f"{str(folder)!r}. --overwrite would replace them."
            )
        self._taken.add(_key(folder.name))
        return folder


def _key(name: str) -> str:
    """Some disks ignore case, and the form of accents."""
    return unicodedata.normalize("NFD", name).casefold()


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
