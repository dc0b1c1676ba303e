"""Reading turns from text: RTTM, Audacity's labels, tables with a header, and WebVTT or SRT transcripts."""

import csv
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from sepcore.errors import SepcoreError

# Seconds with a point or a comma, perhaps after minutes and hours.
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?|[.,]\d+)")
_COMMENT = re.compile(r"(^|\s);;.*|^\s*#\s.*")

_RTTM_LINE = re.compile(r"SPEAKER(\s+\S+){7}", re.IGNORECASE)
_RTTM_EMPTY = "<NA>"
_SPEAKER_ID = re.compile(r"([A-Z]+|[a-z]+)_\d+")  # such as pyannote's SPEAKER_00, which never had a space
_FIRST_CELL = re.compile(rf'"?(?:{_TIME.pattern})"?(?: *(?P<separator>[\t;,])| )')
_MAX_TITLE_LINES = 20
# The headings of each column, the best first.
_HEADINGS = {
    "start": ("start", "begin", "onset", "from", "tmin"),
    "end": ("end", "stop", "offset", "to", "tmax"),
    "duration": ("duration", "dur", "length"),
    "speaker": ("speaker", "speakername", "speakerlabel", "speakerid", "person", "who", "name", "label"),
}
_HEADING_NOISE = re.compile(r"time(stamp)?|[ _(\[](s|secs?|seconds)\b|[\W_]")  # as in "Start Time (s)"
_SPEAKER_PREFIX = re.compile(r"\[?([^:\[\]\n]{1,60})\]?:\s")  # "Ada: Hello", or "[Ada]: Hello"


class Entry(NamedTuple):
    """A turn as a file gives it, in seconds and not yet checked, with the words that say where it stands."""

    start: float
    end: float
    person: str
    where: str


def read_entries(lines: Sequence[str], title: str) -> Iterator[Entry]:
    """Yield the entries of a text in any of the formats. `title` names its file in messages."""
    texts = [_COMMENT.sub("", line).strip() for line in lines]
    numbered = [(f"Line {n} of {title}", text) for n, text in enumerate(texts, 1) if text.strip(",;\x1a")]
    first, second, *_ = *(text for _, text in numbered[:2]), "", ""
    if first.startswith("WEBVTT") or "-->" in second:
        return _transcript(lines, title, "vtt" if first.startswith("WEBVTT") else "srt")
    if any(map(_RTTM_LINE.match, texts)):
        return _rttm(numbered)
    for _, line in takewhile(lambda each: not _FIRST_CELL.match(each[1]), numbered[:_MAX_TITLE_LINES]):
        separator = next((each for each in "\t;," if each in line), " ")
        headings = [_HEADING_NOISE.sub("", cell.casefold()) for cell in _cells(line, separator)]
        names = {each.removesuffix("ms") for each in headings}
        if names & {*_HEADINGS["start"]} and names & {*_HEADINGS["end"], *_HEADINGS["duration"]}:
            return _table(lines, title, texts.index(line), separator, headings)
    return _labels(numbered)


def _seconds(text: str, where: str) -> float:
    if not (time := _TIME.fullmatch(text.strip())):
        raise SepcoreError(f"{where} has {text[:30]!r} where a time in seconds belongs.")
    return 3600 * float(time[1] or 0) + 60 * float(time[2] or 0) + float(time[3].replace(",", "."))


def _rttm(lines: Iterable[tuple[str, str]]) -> Iterator[Entry]:
    """Read `SPEAKER recording channel start duration <NA> <NA> name <NA> <NA>`, and skip other records."""
    first_recording = None
    for where, line in lines:
        if (words := line.split())[0].upper() != "SPEAKER":
            continue
        if not _RTTM_LINE.match(line):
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


def _labels(lines: Iterable[tuple[str, str]]) -> Iterator[Entry]:
    """Read a start, an end and a name from each line. Whatever follows the start separates the three."""
    has_begun = False
    for where, line in lines:
        # Audacity puts a label's range of frequencies on the next line, after a backslash.
        if line.startswith("\\") or not (has_begun or re.search(r"\d", line)):
            continue
        has_begun, found = True, _FIRST_CELL.match(line)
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


def _table(
    lines: Sequence[str], title: str, first: int, separator: str, headings: list[str]
) -> Iterator[Entry]:
    """Read the rows under the header at index `first`, and find each column by its heading."""
    names = [each.removesuffix("ms") for each in headings]
    columns = {
        key: names.index(each) for key, known in _HEADINGS.items() for each in known[::-1] if each in names
    }
    if len(names) == 3 and len(columns) == 2:  # the third column is the speaker's, whatever it is called
        columns.setdefault("speaker", ({0, 1, 2} - {*columns.values()}).pop())
    last = "end" if "end" in columns else "duration"
    if "speaker" not in columns:
        raise SepcoreError(f"Line {first + 1} of {title} needs a column called `speaker`.")
    body = ("" if _COMMENT.match(line) else line for line in lines[first + 1 :])
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    for row in filter(lambda row: "".join(row).strip(" \t\x1a"), rows):
        where = f"Line {first + 1 + rows.line_num} of {title}"
        if separator == " ":  # the last column keeps its spaces
            row[len(names) - 1 :] = [" ".join(row[len(names) - 1 :])]
        row += [""] * (len(names) - len(row))
        if any(row[len(names) :]) and _TIME.fullmatch(row[columns["speaker"]]):
            raise _too_many_numbers(where)
        start, end = (
            _seconds(row[index], where) / (1000 if headings[index].endswith("ms") else 1)
            for index in (columns["start"], columns[last])
        )
        yield Entry(start, end if last == "end" else start + end, row[columns["speaker"]], where)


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
