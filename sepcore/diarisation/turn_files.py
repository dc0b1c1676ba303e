"""Reading a file of turns, and writing the two that lie beside a conversation's stems."""

import csv
import io
import os
import shutil
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from sepcore.audio.atomic import atomic_write_all
from sepcore.diarisation.turn_formats import read_entries
from sepcore.diarisation.turns import Turn, check_turn, unify_names
from sepcore.errors import SepcoreError

TURN_FILES = ("turns.rttm", "turns.txt")
MAX_FILE_BYTES = 4_000_000
MAX_TURNS = 20_000  # nearly three a second, in the longest recording
MAX_NAMES = 100

_MAX_LINES = 5 * MAX_TURNS  # a transcript's cue takes four or five


def read_turns(path: str | os.PathLike[str]) -> tuple[Turn, ...]:
    """Return the turns in a file, with their times in seconds.

    The file is RTTM, Audacity's labels, a table with a header, or a WebVTT or SRT transcript with speakers'
    names. An entry that has no name or no length is skipped.

    Example:
        >>> with open("labels.txt", "w") as labels:
        ...     print("3.0 8.5 Ada", file=labels)
        ...     print("8.1 12.0 Grace", file=labels)
        >>> sepcore.read_turns("labels.txt")
        (Turn(start=3.0, end=8.5, person='Ada'), Turn(start=8.1, end=12.0, person='Grace'))
    """
    path = Path(path)
    if not path.is_file():
        raise SepcoreError(f"There is no file of turns at {str(path)!r}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SepcoreError(
            f"{path.name!r} is over {MAX_FILE_BYTES // 10**6} MB, too large for a file of turns."
        )
    return parse_turns(path.read_bytes(), repr(path.name))


def parse_turns(data: bytes, title: str) -> tuple[Turn, ...]:
    """Do `read_turns` on a file's bytes. `title` names the file in messages."""
    too_many = SepcoreError(f"{title} is too long: a file may hold at most {MAX_TURNS:,} turns.")
    if max(data.count(b"\n"), data.count(b"\r")) > _MAX_LINES or data.count(b"-->") > MAX_TURNS:
        raise too_many
    turns, names = [], set()
    try:
        for entry in read_entries(io.StringIO(_decode(data, title), newline=None).readlines(), title):
            if entry.person.strip() and entry.start != entry.end:
                turns.append(check_turn(*entry))
                names.add(turns[-1].person.casefold())
            if len(turns) > MAX_TURNS:
                raise too_many
            if len(names) > MAX_NAMES:
                raise SepcoreError(f"{title} names over {MAX_NAMES} people. Are those the speakers' names?")
    except csv.Error as error:
        raise SepcoreError(f"{title} cannot be read as a table: {error}. Check its quotes.") from error
    if not turns:
        raise SepcoreError(f"{title} holds no turns. Each needs a start, an end and a speaker's name.")
    return unify_names(turns)


def _decode(data: bytes, title: str) -> str:
    from charset_normalizer import from_bytes

    try:  # among so many digits, the library often takes valid UTF-8 for something else
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        if (text := from_bytes(data, threshold=1).best()) is None:
            raise SepcoreError(f"{title} is not text. Give RTTM, labels, a table or a transcript.") from None
        return str(text)


def as_rttm(turns: Iterable[Turn], recording: str) -> str:
    """Return turns as RTTM. Spaces separate its fields, so those in names become underscores."""
    return "".join(
        f"SPEAKER {'_'.join(recording.split()) or 'recording'} 1 {start:.3f} {end - start:.3f} <NA> <NA> "
        f"{person.replace(' ', '_')} <NA> <NA>\n"
        for start, end, person in turns
    )


def as_labels(turns: Iterable[Turn]) -> str:
    """Return turns as Audacity's labels: a start, an end and a name on each line, with tabs between."""
    return "".join(f"{start:.3f}\t{end:.3f}\t{person}\n" for start, end, person in turns)


def write_turns(folder: Path, turns: Sequence[Turn], *, source: Path | None = None) -> list[Path]:
    """Write `TURN_FILES` and return their paths, but never write over `source`, the user's own file.

    People correct these files in place, so a pair that no longer agrees is first copied aside.
    """
    paths = [folder / name for name in TURN_FILES]
    texts = dict(zip(paths, (as_rttm(turns, folder.name), as_labels(turns)), strict=True))
    replaced = [path for path in paths if not (source and path.exists() and path.samefile(source))]
    if len({_comparable(path) for path in paths}) > 1:
        for path in filter(Path.exists, replaced):
            spare = next(
                name for n in count(1) if not (name := path.with_stem(f"turns-earlier-{n}")).exists()
            )
            shutil.copy2(path, spare)
    with atomic_write_all(replaced) as partials:
        for path, partial in zip(replaced, partials, strict=True):
            partial.write_text(texts[path], "utf-8")
    return paths


def _comparable(path: Path) -> str | Path:
    """Return a value that is equal for two files only if they hold the same turns."""
    if not path.exists() or not path.stat().st_size:
        return ""
    try:
        return as_rttm(read_turns(path), "")
    except SepcoreError:
        return path
