"""What FFmpeg does not report about a header: how one begins, and what size it states.

That is enough to find files that were joined, a file that was cut short, and a WAV whose recorder stopped
before it could update the header.
"""

import re
import struct
from typing import NamedTuple

from sepcore.audio.container import AudioFile

_CONTAINERS = (
    rb"RIFF....(?:WAVE|AVI )|RF64....WAVE|BW64....WAVE|riff\.\x91\xcf\x11|FORM....AIF[FC]|caff\0\x01"
    rb"|\.snd\0\0|OggS\0\x02|\0\0\0.ftyp|\x1aE\xdf\xa3.{1,8}B[\x82\x86]|0&\xb2u\x8ef\xcf\x11"
    rb"|FLV\x01.\0\0\0|wvpk.{5}\x04.{6}\0{4}"
)
# An MP3 begins with a silent frame that states its length and its encoder's delay.
_MP3_HEADER = rb"\xff[\xe2-\xfb]....\0{7,32}(?:Xing|Info)\0"
CONTAINER_SIGNATURE = re.compile(_CONTAINERS, re.DOTALL)
ANY_SIGNATURE = re.compile(_CONTAINERS + b"|" + _MP3_HEADER, re.DOTALL)
MP4_SIGNATURE = re.compile(rb"\0\0\0.ftyp", re.DOTALL)
SIGNATURE_BYTES = 48

_SLACK_BYTES = 128  # some writers count the header into the size that it states
# A recorder that writes to a pipe states a size just under 2 or 4 GB, or all ones.
_PLACEHOLDERS = (range(0x7E00_0000, 0x8000_1000), range(0xFFFF_0000, 2**32), range(2**56 - 1, 2**64))
_MAX_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[\w \xa9-]{4}")
_TAG_MARKS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN", b"LIST", b"id3 ")
# How a file that states its size in bytes begins, up to that number, and the number's `struct` format.
_FILE_SIZES = (
    (rb"RIFF(....)AVI ", "<I"),
    (rb"0&\xb2u.*?\xa1\xdc\xab\x8cG\xa9\xcf\x11.{32}(.{8})", "<Q"),  # ASF
    (rb"FLV.*?\x08filesize\0(.{8})", ">d"),
    (rb"\x1aE\xdf\xa3.{,80}?\x18S\x80g\x01(.{7})", ">Q"),  # Matroska
    (_MP3_HEADER + rb"\0\0[\x03\x07\x0b\x0f]....(....)", ">I"),
)
# For WAV and its kin: how the file begins, the offset of its first chunk, the length of a chunk's name,
# the `struct` format of a chunk's size, and the multiple of bytes to which a chunk is padded.
_CHUNK_LAYOUTS = (
    (rb"(RIFF|RF64|BW64)....WAVE", 12, 4, "<I", 2),
    (rb"FORM....AIF[FC]", 12, 4, ">I", 2),
    (rb"caff", 8, 4, ">Q", 1),
    (rb"riff", 40, 16, "<Q", 8),  # Wave64
)


class Extent(NamedTuple):
    """What a header says about where its file's sound ends.

    Attributes:
        end: The offset at which the sound ends, or None if the header does not say.
        is_cut_short: Whether the file ends before that.
        corrections: The bytes that put a header right, by their offset, if it needs any.
        is_stale: Whether the header states some of the sound, but not all.
    """

    end: int | None = None
    is_cut_short: bool = False
    corrections: tuple[tuple[int, bytes], ...] = ()
    is_stale: bool = False


def stated_extent(file: AudioFile, start: int) -> Extent:
    """Read the size that is stated by the header at offset `start`, after any tags."""
    is_tagged, start = file.read(start, 3) == b"ID3", skip_tags(file, start)
    head = file.read(start, 1 << 16)
    if is_tagged and (found := ANY_SIGNATURE.search(head, 0, 4096)) and found.start() and found[0][0] == 0xFF:
        # A tagger left stray bytes before an MP3, and FFmpeg could take them for another format.
        return Extent(corrections=((start, bytes(found.start())),))
    if head.startswith(b".snd"):
        return _sound_extent(file, start + int.from_bytes(head[4:8]), start + 8, ">I")
    for pattern, *layout in _CHUNK_LAYOUTS:
        if re.match(pattern, head, re.DOTALL):
            return _chunk_extent(file, start, *layout)  # type: ignore[arg-type]
    for pattern, number in _FILE_SIZES:
        if found := re.match(pattern, head, re.DOTALL):
            [size] = struct.unpack(number, found[1].rjust(struct.calcsize(number), b"\0"))
            if _SLACK_BYTES < size < 2**48 and not _is_placeholder(int(size)):
                return Extent(start + int(size), start + size > file.size + _SLACK_BYTES)
    return Extent()


def _chunk_extent(
    file: AudioFile, start: int, first: int, name_length: int, number: str, multiple: int
) -> Extent:
    kind, header, offset = file.read(start, 4), name_length + struct.calcsize(number), start + first
    counted = header if kind == b"riff" else 0  # Wave64 counts a chunk's header into its size
    for _ in range(_MAX_CHUNKS):
        if file.read(offset, 4) in (b"data", b"SSND"):
            if kind in (b"RF64", b"BW64"):
                return _sound_extent(file, offset + header, start + 28, "<Q")
            extent = _sound_extent(file, offset + header, offset + name_length, number, counted)
            if extent.corrections and kind == b"FORM":  # FFmpeg heeds AIFF's outer size too
                outer = (start + 4, struct.pack(">I", min(file.size - start - 8, 2**32 - 1)))
                return extent._replace(corrections=(outer, *extent.corrections))
            return extent
        size = max(0, _read_number(file, offset + name_length, number) - counted)
        offset += header + size + -size % multiple
    return Extent()


def _sound_extent(file: AudioFile, start: int, size_offset: int, number: str, counted: int = 0) -> Extent:
    """Compare the stated size of the samples that begin at `start` with what the file holds."""
    stated = _read_number(file, size_offset, number)
    end = start + max(0, stated - counted)
    if end > file.size + _SLACK_BYTES and not _is_placeholder(stated):
        return Extent(end, is_cut_short=True)
    if end <= file.size and not _is_more_sound(file, end, number, is_empty=end == start):
        return Extent(end)
    size = min(file.size - start + counted, 256 ** struct.calcsize(number) - 1)
    return Extent(file.size, False, ((size_offset, struct.pack(number, size)),), start + 8 < end < file.size)


def _is_more_sound(file: AudioFile, offset: int, number: str, *, is_empty: bool) -> bool:
    """Return whether the rest of the file is samples, and not padding, a tag, a chunk or another file."""
    if file.size - offset < 16:
        return False
    if not any(file.read(at, 1 << 16).strip(b"\0") for at in range(offset, file.size, 1 << 16)):
        return is_empty
    head = file.read(offset, 40)
    head = head[min(7, len(head) - len(head.lstrip(b"\0"))) :].ljust(24, b"\xff")
    sizes = (number[0] + "I", 4), (number, 4), (number, 16 if number == "<Q" else 4)
    fits = any(struct.unpack_from(each, head, at)[0] <= file.size - offset for each, at in sizes)
    is_file = ANY_SIGNATURE.match(file.read(offset, SIGNATURE_BYTES))
    return not (is_file or head.startswith(_TAG_MARKS) or (fits and _CHUNK_NAME.match(head)))


def _read_number(file: AudioFile, offset: int, number: str) -> int:
    return int(struct.unpack_from(number, file.read(offset, 8).ljust(8, b"\0"))[0])


def _is_placeholder(size: int) -> bool:
    return any(size in sizes for sizes in _PLACEHOLDERS)


def id3_size(header: bytes) -> int:
    """Return the size in bytes of the ID3v2 tag that begins with this header."""
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:10])))


def skip_tags(file: AudioFile, offset: int) -> int:
    """Return the offset that follows any ID3 and APE tags at this one."""
    while (head := file.read(offset, 16)).startswith((b"ID3", b"TAG", b"APETAGEX")):
        if head.startswith(b"ID3"):
            offset += id3_size(head)
        else:
            offset += 128 if head.startswith(b"TAG") else 32 + int.from_bytes(head[12:], "little")
    return min(offset, file.size)


def is_fragmented_mp4(file: AudioFile, start: int) -> bool:
    """Return whether the file at offset `start` is an MP4 in fragments, as recorders and streams write."""
    head = file.read(start, 1 << 16)
    return head[4:8] == b"ftyp" and b"\0\0\0 trex" in head


def last_ogg_page(file: AudioFile, stop: int) -> tuple[range, bool]:
    """Return the offsets of the last Ogg page that begins before `stop`, and whether it ends its stream."""
    start = max(0, stop - (1 << 16))
    tail = file.read(start, stop - start)
    at = max(0, tail.rfind(b"OggS\0"))
    page = tail[at:].ljust(27, b"\0")
    size = 27 + page[26] + sum(page[27 : 27 + page[26]])
    return range(start + at, start + at + size), page.startswith(b"OggS") and bool(page[5] & 4)


def follows_lost_ogg_page(file: AudioFile, offset: int) -> bool:
    """Return whether anything but a page of headers comes before the first page that FFmpeg could read."""
    page, _ = last_ogg_page(file, offset)
    granule_position = int.from_bytes(file.read(page.start + 6, 8), "little", signed=True)
    return granule_position > 0 or page.stop + 1024 < offset
