"""Reading turns from text: RTTM, Audacity's labels, tables with a header, and WebVTT or SRT transcripts."""

import csv
import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sepcore.errors import SepcoreError

# Seconds with a point or a comma, perhaps after minutes and hours.
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?|[.,]\d+)")
_COMMENT = re.compile(r"(^|\s);;.*|^\s*#\s.*")

_RTTM_LINE = re.compile(r"\s*SPEAKER(\s+\S+){7}", re.IGNORECASE)
_RTTM_RECORD_TYPE = re.compile(r"[A-Z][A-Z_/-]+")
_RTTM_EMPTY = "<NA>"
_SPEAKER_ID = re.compile(r"([A-Z]+|[a-z]+)_\d+")  # such as pyannote's SPEAKER_00, which never had a space

_LABEL_START = re.compile(rf'"?(?:{_TIME.pattern})"?(?: *(?P<separator>[\t;,])| )')

_MAX_TITLE_LINES = 20
# The headings of each column, the best first.
_HEADINGS = {
    "start": ("start", "begin", "onset", "from", "tmin"),
    "end": ("end", "stop", "offset", "to", "tmax"),
    "duration": ("duration", "dur", "length"),
    "speaker": ("speaker", "speakername", "speakerlabel", "speakerid", "person", "who", "name", "label"),
}
_HEADING_UNIT = re.compile(r"[ _]?time(stamp)?\b|[ _]?time(?=_)|[ _]*[(\[_ ](s|secs?|seconds)\b[)\]]?")

_SPEAKER_PREFIX = re.compile(r"\[?([^:\[\]\n]{1,60})\]?:\s")  # "Ada: Hello", or "[Ada]: Hello"


class Entry(NamedTuple):
    """A turn as a file gives it, in seconds and not yet checked, with the words that say where it stands."""

    start: float
    end: float
    person: str
    where: str


def read_entries(lines: Sequence[str], title: str) -> Iterator[Entry]:
    """Yield the entries of a text in any of the formats. `title` names its file in messages."""
    first, second, *_ = *filter(str.strip, lines), "", ""
    if first.startswith("WEBVTT"):
        return _transcript(lines, title, "vtt")
    if first.strip().isdigit() and "-->" in second:
        return _transcript(lines, title, "srt")
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        if _LABEL_START.match(line.strip()):
            break
        if header := _header(line):
            return _table(lines, title, number, *header)
    return _rttm(lines, title) if any(map(_RTTM_LINE.match, lines)) else _labels(lines, title)


def _numbered(lines: Sequence[str], title: str) -> Iterator[tuple[str, str]]:
    """Yield each line that is not blank or a comment, and the words that name it."""
    for number, line in enumerate(lines, 1):
        text = _COMMENT.sub("", line).strip()
        if text.strip(",;\x1a"):
            yield text, f"Line {number} of {title}"


def _seconds(text: str, where: str) -> float:
    if not (time := _TIME.fullmatch(text.strip())):
        raise SepcoreError(f"{where} has {text[:30]!r} where a time in seconds belongs.")
    return 3600 * float(time[1] or 0) + 60 * float(time[2] or 0) + float(time[3].replace(",", "."))


def _rttm(lines: Sequence[str], title: str) -> Iterator[Entry]:
    """Read `SPEAKER recording channel start duration <NA> <NA> name <NA> <NA>`, and skip other records."""
    first_recording = None
    for line, where in _numbered(lines, title):
        words = line.split()
        if not _RTTM_LINE.match(line):
            is_other_record = _RTTM_RECORD_TYPE.fullmatch(words[0]) and words[0] != "SPEAKER"
            if is_other_record or (first_recording is None and not re.search(r"\d", line)):
                continue
            raise SepcoreError(f"{where} should be a record of RTTM, not {line[:60]!r}.")
        # The recording's name may have spaces, so the times are found from the empty field that follows them.
        after = words.index(_RTTM_EMPTY, 5) if _RTTM_EMPTY in words[5:-2] else 5
        recording = " ".join(words[1 : after - 3])
        first_recording = first_recording or recording
        if recording != first_recording:
            raise SepcoreError(
                f"{where} is about another recording, {recording[:60]!r}. Keep the lines of one."
            )
        start, duration = (_seconds(word, where) for word in words[after - 2 : after])
        yield Entry(start, start + duration, _rttm_name(words[after + 2 :]), where)


def _rttm_name(words: list[str]) -> str:
    """Return the name from a record's last fields, which may end in a confidence and a look-ahead time."""
    for _ in range(2):
        if len(words) > 1 and (words[-1] == _RTTM_EMPTY or _TIME.fullmatch(words[-1])):
            words.pop()
    name = " ".join(word for word in words if word != _RTTM_EMPTY)
    return name if _SPEAKER_ID.fullmatch(name) else name.replace("_", " ")


def _labels(lines: Sequence[str], title: str) -> Iterator[Entry]:
    """Read a start, an end and a name from each line. Whatever follows the start separates the three."""
    has_begun = False
    for line, where in _numbered(lines, title):
        # Audacity puts a label's range of frequencies on the next line, after a backslash.
        if line.startswith("\\") or not (has_begun or re.search(r"\d", line)):
            continue
        has_begun, found = True, _LABEL_START.match(line)
        separator = (found and found["separator"]) or " "
        if separator in " \t" and line.count("\t") < 2:  # typed by hand, with tabs and spaces alike
            line, separator = line.replace("\t", " "), " "
        start, end, *rest = [*filter(None, map(str.strip, _cells(line, separator))), "", ""]
        if not (_TIME.fullmatch(start) and _TIME.fullmatch(end)):
            raise SepcoreError(
                f"{where} should be a start and an end in seconds, then a name, not {line[:60]!r}."
            )
        if separator != " " and _TIME.fullmatch(rest[0]) and any(rest[1:]):
            raise _too_many_numbers(where)
        name = " ".join(rest) if separator == " " else rest[0]
        yield Entry(_seconds(start, where), _seconds(end, where), name, where)


def _too_many_numbers(where: str) -> SepcoreError:
    return SepcoreError(
        f"{where} has more numbers than a start and an end. Name each column in a header, such as "
        "start, end, speaker. If the times have decimal commas, put tabs between them."
    )


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _header(line: str) -> tuple[str, list[str]] | None:
    """Return the separator and the headings of a line, if it names a column of starts."""
    text = _HEADING_UNIT.sub("", line.casefold().lstrip("# ").rstrip())
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ",", " "]
    try:
        separator = sniffer.sniff(text[:1000], "\t;, ").delimiter
    except csv.Error:
        return None
    headings = [re.sub(r"[\W_]", "", cell) for cell in _cells(text, separator)]
    names = {each.removesuffix("ms") for each in headings}
    is_header = names & {*_HEADINGS["start"]} and names & {*_HEADINGS["end"], *_HEADINGS["duration"]}
    return (separator, headings) if is_header else None


def _table(
    lines: Sequence[str], title: str, first: int, separator: str, headings: list[str]
) -> Iterator[Entry]:
    """Read the rows under the header at index `first`, and find each column by its heading."""
    names = [each.removesuffix("ms") for each in headings]
    columns = {
        column: next(names.index(each) for each in known if each in names)
        for column, known in _HEADINGS.items()
        if any(each in names for each in known)
    }
    if "speaker" not in columns:
        others = [index for index, name in enumerate(names) if name and index not in columns.values()]
        if len(others) != 1:
            raise SepcoreError(
                f"Line {first + 1} of {title} names no column of speakers. Call one `speaker`."
            )
        columns["speaker"] = others[0]

    def seconds(row: list[str], column: str, where: str) -> float:
        return _seconds(row[columns[column]], where) / (
            1000 if headings[columns[column]].endswith("ms") else 1
        )

    rows = csv.reader(lines[first + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    for row in rows:
        where, line = f"Line {first + 1 + rows.line_num} of {title}", lines[first + rows.line_num]
        if not "".join(row).strip(" \t\x1a") or line == lines[first] or line.startswith("# "):
            continue
        if separator == " ":  # the last column keeps its spaces
            row[len(names) - 1 :] = [" ".join(row[len(names) - 1 :])]
        row += [""] * (len(names) - len(row))
        if any(row[len(names) :]) and _TIME.fullmatch(row[columns["speaker"]]):
            raise _too_many_numbers(where)
        start = seconds(row, "start", where)
        end = seconds(row, "end", where) if "end" in columns else start + seconds(row, "duration", where)
        yield Entry(start, end, row[columns["speaker"]], where)


def _transcript(lines: Sequence[str], title: str, format: str) -> Iterator[Entry]:
    """Read each cue's speaker from its voice tag, as Teams writes it, or else from "Name:", as Zoom does."""
    import webvtt

    try:
        cues = webvtt.from_buffer("".join(lines).strip().split("\n"), format).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise SepcoreError(f"{title} is not a valid transcript in WebVTT or SRT.") from error
    has_voices = any(cue.voice for cue in cues)
    for cue in cues:
        prefix = _SPEAKER_PREFIX.match(cue.text)
        name = cue.voice if has_voices else prefix and prefix[1]
        start, end = cue.start_time.in_milliseconds() / 1000, cue.end_time.in_milliseconds() / 1000
        yield Entry(start, end, html.unescape(name or ""), f"The cue at {cue.start} in {title}")
