"""Finding audio files, and naming them in messages and on disk."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from sepcore.errors import SepcoreError, check_type, each_of

StrPath = str | os.PathLike[str]

# These only pick files out of a folder. Decoding goes by content.
_SUFFIXES = re.compile(
    r"\.(wav|wave|bwf|rf64|w64|flac|mp[234]|m4[abv]|aac|e?ac3|og[agv]|opus|web[am]|mk[av]|aif[fc]?|caf|au|sph"
    r"|wv|ape|wm[av]|amr|3gp|mov|avi|mpe?g|flv|m2?ts|ts)",
    re.IGNORECASE,
)
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_NAME_BYTES = 200  # file systems allow 255, and callers add a number and an extension


def check_path(path: StrPath, name: str = "path") -> Path:
    check_type(name, path, str | os.PathLike, "a file's name or a Path")
    if "\0" in os.fsdecode(path):
        raise SepcoreError(f"{name} must not hold a zero byte.")
    return Path(os.fsdecode(path))


def find_audio(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """Return each file as given, and the audio files under each folder, sorted and without hidden ones."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else each_of("paths", paths):
        path = check_path(given, "Each of paths")
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            file
            for file in path.rglob("*")
            if _SUFFIXES.fullmatch(file.suffix)
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.is_file()
        )
        if not inside:
            raise SepcoreError(f"The folder {quoted(path)} has no audio files.")
        found += inside
    return list(dict.fromkeys(found))


def quoted(path: StrPath) -> str:
    """Return a file's name for a message: one printable line, without the folders of an absolute path."""
    return repr(Path(path).name if Path(path).is_absolute() and Path(path).name else os.fspath(path))


def safe_name(text: str) -> str:
    """Turn a user's text into a file name that is valid on any system. Letters of every script are kept."""
    check_type("text", text, str, "a string")
    name = re.sub(r'[<>:"/\\|?*]', "_", unicodedata.normalize("NFC", text))
    name = "".join(char if char.isprintable() else " " if char.isspace() else "_" for char in name)
    name = name.encode()[:_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if _WINDOWS_DEVICE.fullmatch(name) else name or "untitled"
