"""A quick pass over a file's packets, to refuse one that is too long and to split files that were joined."""

import re
from contextlib import suppress
from dataclasses import replace

import av

from sepcore.audio.container import AudioFile, demux
from sepcore.audio.limits import Limits
from sepcore.errors import SepcoreError

RESTART_SECONDS = 0.5  # time stamps that go back by more have started again
_MAX_PARTS = 1000
_MAX_INDEX_BYTES = 1 << 24  # an index and tags may lie between one file's sound and the next file
_NOT_SAMPLES = re.compile(rb"\0?(ID3|[\w ]{4}.{,9}\0)|.{,1024}\Z|\0*\Z", re.DOTALL)  # a tag, or padding
_MP3_HEADER = re.compile(rb"\xff[\xe2-\xfb]....\0+(Xing|Info)", re.DOTALL)  # it states the encoder's delay
_FILE_START = rb"RIFF....WAVE|FORM....AIF|OggS\0\x02|" + _MP3_HEADER.pattern
_SIZED = ("wav", "aiff", "caf", "w64")


def find_parts(file: AudioFile, track: int, limits: Limits, notes: list[str]) -> list[AudioFile]:
    """Return the files that were joined to make this one, which is mostly just itself. Add to `notes`."""
    parts, seconds = [], 0.0
    for _ in range(_MAX_PARTS):
        part, read_to, time, end, restarts = replace(file), file.start, -float("inf"), 0.0, False
        with (scanned := replace(file)).open() as container:
            stream, format = container.streams.audio[track - 1], container.format.name
            for packet in demux(container):
                tick = float(packet.time_base or 0)
                stamp, duration = (packet.pts or 0) * tick, (packet.duration or 0) * tick
                end = max(end, stamp + duration)
                if packet.stream is not stream or packet.pts is None:
                    continue
                if restarts := stamp < time - RESTART_SECONDS:
                    break
                # FFmpeg reads on from an MP3 into any file that follows.
                if (
                    format == "mp3"
                    and read_to > file.start
                    and (restarts := bool(re.search(_FILE_START, bytes(packet), re.DOTALL)))
                ):
                    break
                if format == "mp3" and not stream.start_time and read_to == file.start:
                    header = _MP3_HEADER.search(file.peek(file.start, (packet.pos or 0) + 64))
                    part.start += header.start() if header else 0  # stray bytes hid it from FFmpeg
                time, read_to = stamp, max(read_to, file.start + (packet.pos or 0) + packet.size)
                seconds += duration if duration < 60 and not packet.is_discard else 0  # or it is a pause
                limits.check(file.label, seconds=seconds)
            stated = _stated_seconds(part, format, stream.codec_context.bit_rate)
        rest, unread = file.peek(read_to, _MAX_INDEX_BYTES), 0 if restarts else file.stop - read_to
        if following := _next_file(file, track, read_to, rest):
            parts.append(replace(part, stop=following.start))
            file = following
            continue
        if format in _SIZED and not _NOT_SAMPLES.match(rest):
            part = part.to_the_end()
            notes.append(f"{file.label} holds more than its header states; all of it was read.")
        elif not restarts and end < 0.98 * stated - 0.5:  # web apps take a length from a stopwatch
            notes.append(f"{file.label} is cut short or damaged: it has {end:.2f} s of {stated:.2f} s.")
        elif min(unread, file.stop - file.start - scanned.bytes_read) > file.stop / 10:
            notes.append(f"{file.label} has {unread:,} bytes after {seconds:.2f} s that were not read.")
        return [*parts, part]
    raise SepcoreError(f"{file.label} is too many files joined together.")


def _stated_seconds(file: AudioFile, format: str, bit_rate: int | None) -> float:
    """Return the length in a file's header, or 0 if there is none."""
    # FFmpeg guesses a missing length from the file's size, so an absurd size makes a guess plain to see.
    absurd = replace(file, claimed_size=1 if format == "mp3" else 2**44)
    with suppress(av.FFmpegError), absurd.open() as container:
        seconds = (container.duration or 0) / av.time_base
        size = seconds * (bit_rate or 64_000) / 8
        return seconds if size < 2e9 else 0  # a recorder that writes to a pipe also states 2 GB or more
    return 0


def _next_file(file: AudioFile, track: int, offset: int, rest: bytes) -> AudioFile | None:
    """Return the next file in `rest`, the bytes from `offset`. It is in a common format, or in this one's."""
    head = file.peek(file.start, 12)
    alike = re.escape(head[:4]) + b"...." + re.escape(head[8:])  # the same first bytes, but for a size
    if found := re.search(alike + b"|" + _FILE_START, rest, re.DOTALL):
        following = AudioFile(file.raw, file.label, offset + found.start(), file.stop)
        with suppress(av.FFmpegError, IndexError), following.open() as container:
            stream = container.streams.audio[track - 1]
            if following.start > file.start and stream.codec_context and any(container.decode(stream)):
                return following
    return None
