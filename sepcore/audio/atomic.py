"""Replacing files so that each is whole or absent, and so that a set of them changes together."""

import errno
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sepcore.audio.names import StrPath, check_path
from sepcore.errors import SepcoreError


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Give a hidden, empty file with the same extension to fill. It replaces `path` if nothing is raised."""
    with atomic_write_all([check_path(path)]) as [partial]:
        yield partial


@contextmanager
def atomic_write_all(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Do `atomic_write` for several files. If one cannot be replaced, the others stay as they were."""
    partials = [_hidden_beside(path) for path in paths]
    with ExitStack() as cleanup:
        for path, partial in zip(paths, partials, strict=True):
            with _as_refusal(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.touch(exist_ok=False)
            cleanup.callback(partial.unlink, missing_ok=True)
        with _as_refusal(paths[0]):
            yield partials
        _replace_all(paths, partials)


def _replace_all(paths: Sequence[Path], partials: Sequence[Path]) -> None:
    """Move the old files aside before any new one appears. Windows refuses that for a file that is open."""
    backups = []
    with ExitStack() as undo:
        for path in paths if len(paths) > 1 else ():
            if path.is_file() or path.is_symlink():
                with _as_refusal(path):
                    backups.append(path.replace(_hidden_beside(path)))
                undo.callback(backups[-1].replace, path)
        for path, partial in zip(paths, partials, strict=True):
            with _as_refusal(path):
                partial.replace(path)
            undo.callback(path.unlink)
        undo.pop_all()
    for backup in backups:
        with suppress(OSError):  # the new files are in place, so this is no failure
            backup.unlink()


def _hidden_beside(path: Path) -> Path:
    return path.parent / f".partial-{secrets.token_hex(6)}{path.suffix}"


@contextmanager
def _as_refusal(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, NotADirectoryError) as error:
        raise cannot_write(path, "one of its folders is a file") from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EFBIG)
        cause = "the disk is full, or takes no file this large" if is_full else error.strerror
        raise cannot_write(path, cause) from error


def cannot_write(path: StrPath, cause: str | None) -> SepcoreError:
    return SepcoreError(f"Cannot write {os.fspath(path)!r}: {cause}.")
