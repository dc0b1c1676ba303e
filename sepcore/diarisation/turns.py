"""Who speaks when, and the two kinds of file that hold it: RTTM, and Audacity's labels."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sepcore.errors import SepcoreError

MAX_FILE_BYTES = 4_000_000
MAX_NAME_LENGTH = 60

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?|[.,]\d+)")
# Comments, the frequency range that Audacity adds under a label, and RTTM's other records.
_SKIPPED = re.compile(
    r"\s*(#\s|;;|\\|(SPKR-INFO|LEXEME|NON-LEX|NON-SPEECH|SEGMENT|NOSCORE|NO_RT_METADATA)\s)"
)


class Turn(NamedTuple):
    """One person speaking from `start` to `end`, in seconds. Turns may overlap."""

    start: float
    end: float
    person: str


def check_turns(turns: Iterable[Sequence[object]]) -> tuple[Turn, ...]:
    """Turns from any (start, end, person) triples."""
    try:
        triples = [(float(start), float(end), str(person)) for start, end, person in turns]  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise SepcoreError(
            "The turns must be a file, or (start, end, person) triples with times in seconds."
        ) from None
    return tuple(_turn(*triple, f"Turn {number}") for number, triple in enumerate(triples, 1))


def read_turns(path: str | os.PathLike[str]) -> tuple[Turn, ...]:
    """The turns in an RTTM file, or in a file of Audacity's labels: start, end and name on each line."""
    path = Path(path)
    if not path.is_file():
        raise SepcoreError(f"There is no file of turns at {str(path)!r}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SepcoreError(
            f"{path.name!r} is over {MAX_FILE_BYTES // 10**6} MB, too large for a file of turns."
        )
    return parse_turns(path.read_bytes(), repr(path.name))


def parse_turns(data: bytes, title: str) -> tuple[Turn, ...]:
    """As `read_turns`, from a file's bytes. `title` names it in a refusal."""
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise SepcoreError(f"{title} is not text. Give an RTTM file, or labels exported from Audacity.")
    turns, recordings = [], set()
    for number, line in enumerate(str(text).splitlines(), 1):
        where, words = f"Line {number} of {title}", line.split()
        if not line.strip(" \t,;\x1a") or not words or _SKIPPED.match(line):
            continue
        if words[0].upper() == "SPEAKER" and len(words) > 7:
            recordings.add(words[1])
            if len(recordings) > 1:
                raise SepcoreError(
                    f"{where} is about another recording, {words[1]!r}. Keep the lines of one."
                )
            start, length = (_seconds(word, where) for word in words[3:5])
            name = " ".join(word for word in words[7 : max(8, len(words) - 2)] if word != "<NA>")
            turns.append(_turn(start, start + length, name, where))
        elif turns or re.search(r"\d", line):  # else a heading
            turns.append(_label(line, where))
    if not turns:
        raise SepcoreError(f"{title} holds no turns. Each line needs a start, an end and a name.")
    return tuple(turns)


def _label(line: str, where: str) -> Turn:
    separators = ("\t",) if line.strip().count("\t") > 1 else ("\t", ";", r"(?<!,)\s+", ",")
    for cells in (re.split(rf"(?:{each})+", line.strip(), maxsplit=2) for each in separators):
        start, end, name = (cell.strip(' \t",;\xa0') for cell in [*cells, "", ""][:3])
        if _TIME.fullmatch(start) and _TIME.fullmatch(end):
            if _TIME.match(name) and re.match(r"\d+,\d+,\d+,", line.strip()):
                raise SepcoreError(
                    f"{where} has commas both in and between its times. Put tabs between them."
                )
            return _turn(_seconds(start, where), _seconds(end, where), name, where)
    raise SepcoreError(
        f"{where} should be a start and an end in seconds, then a name, not {line.strip()[:60]!r}."
    )


def _seconds(word: str, where: str) -> float:
    if not (time := _TIME.fullmatch(word)):
        raise SepcoreError(f"{where} has {word[:30]!r} where a time in seconds belongs.")
    return 3600 * float(time[1] or 0) + 60 * float(time[2] or 0) + float(time[3].replace(",", "."))


def _turn(start: float, end: float, person: str, where: str) -> Turn:
    if not (0 <= start < end and math.isfinite(end)):
        raise SepcoreError(
            f"{where} runs from {start:g} s to {end:g} s, but a turn must end after it starts, at 0 or later."
        )
    name = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", person)).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise SepcoreError(f"{where} needs the name of who speaks, in at most {MAX_NAME_LENGTH} characters.")
    return Turn(start, end, name)


def as_rttm(turns: Iterable[Turn], recording: str) -> str:
    """Spaces part RTTM's fields, so those in names become underscores."""
    return "".join(
        f"SPEAKER {'_'.join(recording.split()) or 'recording'} 1 {start:.3f} {end - start:.3f} <NA> <NA> "
        f"{person.replace(' ', '_')} <NA> <NA>\n"
        for start, end, person in turns
    )


def as_labels(turns: Iterable[Turn]) -> str:
    return "".join(f"{start:.3f}\t{end:.3f}\t{person}\n" for start, end, person in turns)


def activity(turns: Iterable[Turn], people: Sequence[str], times: np.ndarray) -> np.ndarray:
    """Whether each person is in a turn at each of the rising `times`: bool (times, people)."""
    active = np.zeros((len(times), len(people)), bool)
    for start, end, person in turns:
        active[slice(*np.searchsorted(times, (start, end))), people.index(person)] = True
    return active


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and the stop of each run of true values, (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
