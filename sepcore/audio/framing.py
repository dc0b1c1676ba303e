"""Whether a file's bytes are all there.

A container is a chain of units that each state their size. FFmpeg passes over a break in the chain, and stops
at a stale header, without a word. So one rule is applied first: the chain must run unbroken to the end of the
file, and as far as its headers promise. `chains` says how long each container's units are.
"""

import math
from dataclasses import dataclass, field

from sepcore.audio.chains import (
    PADDING,
    SLACK,
    TAGS,
    Bytes,
    Fault,
    first_mp3_frame,
    follow_mp3,
    follower,
    past_tags,
)

_READS_A_SECOND = 1000  # a video at 240 frames a second, with the shortest Opus packets, needs 640


@dataclass
class Part:
    """One of the files that were joined to make this one; most often the whole.

    Attributes:
        corrections: Bytes to read in place of a stale header's, by offset in the file.
        fault: "missing" if bytes were lost, "abrupt" if it promises no length and stops within a unit,
            and "stale" if it holds more than its header states.
        intact: The offset up to which the chain holds.
    """

    start: int
    stop: int
    corrections: dict[int, bytes] = field(default_factory=dict)
    fault: Fault | None = None
    intact: int = 0


def find_parts(file: Bytes, seconds: float) -> list[Part]:
    """The parts in order, as far as the first that has lost bytes, of a file that may last `seconds`."""
    file.reads_left = _READS_A_SECOND * (seconds + 60)
    try:
        return _parts(file) or [Part(0, file.size)]
    finally:
        file.reads_left = math.inf


def _parts(file: Bytes) -> list[Part]:
    parts: list[Part] = []
    tags_end = past_tags(file, 0)
    if (body := _first_unit(file, tags_end)) is None:
        return [Part(0, file.size, fault="missing")]
    start, corrections = 0 if tags_end else body, {}
    if 0 < tags_end < body:
        # Count the stray bytes into the tag, or FFmpeg would miss the MP3 header that records the delay.
        size = bytes((body - 10) >> shift & 0x7F for shift in (21, 14, 7, 0))
        corrections = {5: bytes([file.number(5, 1) & ~0x10]) + size}
    while follow := follower(file, body):
        chain = follow(file, body)
        file.reads_left -= _READS_A_SECOND / 2  # FFmpeg is slow to open a part
        parts.append(part := Part(start, file.size, corrections | chain.corrections, chain.fault, chain.end))
        start, body = chain.end, past_tags(file, max(chain.end, body + 1))
        if chain.promised > chain.end + SLACK or chain.promised > file.size + SLACK:
            part.fault = "missing"
        elif follower(file, body):
            part.stop, start = start, body
            continue
        elif chain.end > file.size:
            part.fault = "abrupt"
        elif not (chain.closed or body >= file.size or file.read(chain.end, 16).startswith(TAGS)):
            left = file.size - chain.end
            part.fault = "abrupt" if left < (PADDING if chain.end >= file.zeros_from else 32) else "missing"
        break
    return parts


def _first_unit(file: Bytes, at: int) -> int | None:
    """Past the padding or junk that a tagger left. None if zeros end within a unit, and so replaced sound."""
    if follower(file, at):
        return at
    if not any(file.read(at, 32)):
        padding = file.read(at, 1 << 20)
        at += len(padding) - len(padding.lstrip(b"\0"))
        return at if follower(file, at) is follow_mp3 else None
    return (at and first_mp3_frame(file, at)) or at


def ends_in_zeros(file: Bytes) -> bool:
    return file.size - file.zeros_from > PADDING
