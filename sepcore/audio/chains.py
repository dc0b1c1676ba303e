"""How each container chains its units: its chunks, pages, boxes or frames."""

import io
import math
import re
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Literal

from sepcore.lazy import cached_property

Fault = Literal["missing", "abrupt", "stale"]

TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN", b"LIST", b"id3 ")

SLACK = 128  # some writers count the header into the size that it states
PADDING = 4096  # more zero bytes than this at the end are a stopped download
# A recorder that writes to a pipe states a size of 0, or one just under 2 or 4 GB, or all ones.
_PLACEHOLDERS = (range(0x7E00_0000, 0x8000_1000), range(0xFFFF_0000, 2**32), range(2**62, 2**64))
_NAME = re.compile(rb"[\w \xa9-]{4}")
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class TooManyUnits(Exception):
    """Following the chain would take longer than any file within the limits needs."""


class Bytes:
    """A file, read at any offset."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self.size = file, size
        self.reads_left = math.inf

    def read(self, offset: int, count: int) -> bytes:
        self.reads_left -= 1
        if self.reads_left < 0:
            raise TooManyUnits
        self._file.seek(min(offset, self.size))
        return self._file.read(count)

    def number(self, offset: int, count: int, order: Literal["big", "little"] = "big") -> int:
        return int.from_bytes(self.read(offset, count), order)

    @cached_property
    def zeros_from(self) -> int:
        """Where the zero bytes at the end of the file begin."""
        for stop in range(self.size, 0, -(1 << 16)):
            start = max(0, stop - (1 << 16))
            if content := self.read(start, stop - start).rstrip(b"\0"):
                return start + len(content)
        return 0


@dataclass
class Chain:
    """Where a chain stops, how far its headers say that it runs, and whether anything may follow it."""

    end: int
    promised: int = 0
    closed: bool = False
    corrections: dict[int, bytes] = field(default_factory=dict)
    fault: Fault | None = None


def past_tags(file: Bytes, at: int) -> int:
    while (head := file.read(at, 10)).startswith((b"ID3", b"TAG")):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
        at += 128 if head.startswith(b"TAG") else 10 + size
    return at


def _is_placeholder(size: int) -> bool:
    return any(size in sizes for sizes in _PLACEHOLDERS)


def _sound_chunk(file: Bytes, start: int, *, form: str, first: int, name: int = 4, align: int = 2) -> Chain:
    """WAV and its kin: chunks of a name and a size, one of which holds all the sound."""
    header = name + struct.calcsize(form)
    counted = header if name > 4 else 0  # Wave64 counts a chunk's header in its size
    at, sound = start + first, None
    while len(head := file.read(at, header)) == header:
        size = max(0, struct.unpack(form, head[name:])[0] - counted)
        if not sound and head.startswith((b"data", b"SSND")):
            where = (start + 28, "<Q") if file.read(start, 4) in (b"RF64", b"BW64") else (at + name, form)
            sound = _sound(file, at + header, *where, counted)
            if sound.corrections or sound.end >= file.size:
                break
            size = sound.end - at - header
        elif not _NAME.match(head) or (sound and follower(file, at)):
            break
        at += header + size + -size % align
    if not sound:
        return Chain(file.size, closed=True)  # FFmpeg is the judge
    if sound.corrections and file.read(start, 4) == b"FORM":
        sound.corrections[start + 4] = (file.size - start - 8).to_bytes(4)
    sound.end = min(file.size, max(sound.end, at))
    return sound


def _sound(file: Bytes, start: int, size_at: int, form: str, counted: int = 0) -> Chain:
    """Sound whose size is stated. A recorder that died never updated it, and then the rest is sound too."""
    stated = struct.unpack(form, file.read(size_at, 8).ljust(8)[: struct.calcsize(form)])[0]
    end = start + max(0, stated - counted)
    if end > file.size + SLACK and not _is_placeholder(stated):
        return Chain(file.size, end)
    if end <= file.size and (
        file.size - end < 16 or start < end >= file.zeros_from or _is_chunk(file, end, form)
    ):
        return Chain(end, closed=True)
    size = min(file.size - start + counted, 256 ** struct.calcsize(form) - 1)
    fault: Fault | None = "stale" if start + 8 < end < file.size else None
    return Chain(file.size, corrections={size_at: struct.pack(form, size)}, fault=fault)


def _is_chunk(file: Bytes, at: int, form: str) -> bool:
    """Whether a tag or a chunk begins here, or after a few bytes of padding."""
    head = file.read(at, 40)
    head = head[min(7, len(head) - len(head.lstrip(b"\0"))) :].ljust(24, b"\xff")
    sizes = (form[0] + "I", 4), (form, 4), (form, 16 if form == "<Q" else 4)
    fits = any(struct.unpack_from(each, head, offset)[0] <= file.size - at for each, offset in sizes)
    return head.startswith(TAGS) or bool(_NAME.match(head) and fits)


def _au(file: Bytes, start: int) -> Chain:
    return _sound(file, start + file.number(start + 4, 4), start + 8, ">I")


def _ogg(file: Bytes, at: int) -> Chain:
    opening, closed = True, False
    while len(head := file.read(at, 27)) == 27 and head.startswith(b"OggS"):
        if head[5] & 2 and not opening:
            break
        lacing = file.read(at + 27, head[26])
        end = at + 27 + head[26] + sum(lacing)
        page = head[:22] + bytes(4) + file.read(at + 26, end - at - 26)
        # Ogg's checksum is zlib's with the bits the other way round.
        checksum = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
        if checksum.to_bytes(4).translate(_REVERSED_BITS) != head[22:26]:
            return Chain(at, end + SLACK)
        at, opening, closed = end, bool(head[5] & 2), bool(head[5] & 4)
    return Chain(at, closed=closed and at >= file.zeros_from)


def _mp4(file: Bytes, start: int) -> Chain:
    at, names = start, set()
    while _NAME.match(name := file.read(at + 4, 4)) and (at == start or name != b"ftyp"):
        size = file.number(at, 4)
        size = file.number(at + 8, 8) if size == 1 else size or file.size - at
        if size < 8 or (at + size > file.size and name not in (b"mdat", b"moof", b"moov")):
            break
        at += size
        names.add(name)
    # Cameras append data of their own, which does no harm once the index has been read.
    return Chain(at, at, closed=b"moof" not in names)


def _matroska(file: Bytes, start: int) -> Chain:
    at, promised = start, 0
    while (head := file.read(at, 12)) and head[0] >= 0x10 and not at >= promised > 0:
        name = head[: 9 - head[0].bit_length()]
        width = 9 - int.from_bytes(head[len(name) : len(name) + 1]).bit_length()
        if width > 8 or (name == b"\x1aE\xdf\xa3" and at > start):
            break
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(head[len(name) : len(name) + width]) & unknown
        at += len(name) + width
        if name == b"\x18S\x80g":  # the segment, which holds the rest
            promised = 0 if size in (0, unknown) else at + size
        elif name != b"\x1fC\xb6u":  # a cluster, which holds the packets
            at += size
    return Chain(at, promised, closed=bool(promised))


def _avi(file: Bytes, start: int) -> Chain:
    at, promised = start, 0
    while _NAME.match(head := file.read(at, 12)) and (at == start or head[8:] != b"AVI "):
        size = int.from_bytes(head[4:8], "little")
        if head.startswith(b"RIFF"):
            promised = at + 8 + size if size and not _is_placeholder(size) else 0
        elif at >= promised > 0 and at + 8 + size > file.size:
            break
        elif head.startswith(b"idx1") and bytes(16) in file.read(at + 8, min(size, 1 << 24)):
            return Chain(at, at + size + SLACK)  # FFmpeg would skip the packets whose entries are lost
        is_list = head.startswith(b"RIFF") or (head.startswith(b"LIST") and head[8:] in (b"movi", b"rec "))
        at += 12 if is_list else 8 + size + size % 2
    return Chain(at, promised, closed=bool(promised))


def _asf(file: Bytes, start: int) -> Chain:
    data = start + file.number(start + 16, 8, "little")
    properties = file.read(start, min(data - start, 1 << 24)).partition(b"\xa1\xdc\xab\x8cG\xa9\xcf\x11")[2]
    packet = int.from_bytes(properties[84:88], "little")
    if packet < 32:
        return Chain(file.size)
    is_live = properties[80] & 1
    at, promised = data + 50, 0 if is_live else data + file.number(data + 16, 8, "little")
    is_closed = promised > data + 50
    while not (is_closed and at >= promised) and _is_asf_packet(file.read(at, min(packet, 1 << 16))):
        at += packet
    return Chain(at, promised, closed=is_closed or file.read(at, 2) == b"$E")  # a stream's end mark


def _is_asf_packet(packet: bytes) -> bool:
    """Whether each of its payloads names a stream. Two bits of a flag byte give each field's width."""
    fields = io.BytesIO(packet)

    def number(code: int = 1) -> int:
        return int.from_bytes(fields.read((0, 1, 2, 4)[code & 3]), "little")

    if (flags := number()) & 0x80:  # error correction comes first
        fields.read(flags & 0xF)
        flags = number()
    widths = number()
    for code in (flags >> 5, flags >> 1, flags >> 3, 3, 2):
        number(code)
    payloads = number() if flags & 1 else 1
    for _ in range(payloads & 0x3F):
        if not number() & 0x7F:
            return False
        number(widths >> 4), number(widths >> 2)
        fields.read(number(widths))
        fields.read(number(payloads >> 6))
    return bool(payloads & 0x3F)


def _flv(file: Bytes, start: int) -> Chain:
    at = start + file.number(start + 5, 4) + 4
    stated = file.read(at, 1024).partition(b"\x08filesize\0")[2][:8].ljust(8, b"\0")
    while (head := file.read(at, 4)) and head[0] & 0x1F in (8, 9, 18):
        at += 15 + int.from_bytes(head[1:])
    [size] = struct.unpack(">d", stated)
    return Chain(at, start + int(size) if 0 < size < 2**48 else 0)


def _transport_stream(file: Bytes, at: int, *, packet: int) -> Chain:
    while marks := file.read(at, 4096 * packet)[packet - 188 :: packet]:
        whole = len(marks) - len(marks.lstrip(b"G"))
        at += whole * packet
        if whole < len(marks):
            break
    return Chain(at)


def _program_stream(file: Bytes, at: int) -> Chain:
    # A video CD has 20 zero bytes after some packets.
    while found := re.match(rb"(?s)\0{2,22}\x01([\xb9-\xff])(.{10})", file.read(at, 34).ljust(34, b"\xff")):
        code, rest = found[1], found[2]
        pack = 10 + (rest[9] & 7) if rest[0] >> 6 == 1 else 8
        at += found.start(2) + {b"\xb9": 0, b"\xba": pack}.get(code, 2 + int.from_bytes(rest[:2]))
    return Chain(at)


_AC3_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640)


def _ac3(file: Bytes, at: int) -> Chain:
    while len(head := file.read(at, 6)) == 6 and head.startswith(b"\x0bw"):
        rate, code = (48_000, 44_100, 32_000, 0)[head[4] >> 6], head[4] & 0x3F
        if head[5] >> 3 > 10:  # E-AC-3 states its size
            at += 2 * (int.from_bytes(head[2:4]) & 0x7FF) + 2
        elif rate and code < 2 * len(_AC3_KILOBITS):
            at += 2 * (96_000 * _AC3_KILOBITS[code // 2] // rate + code % 2 * (rate == 44_100))
        else:
            break
    return Chain(at)


def _aac(file: Bytes, at: int) -> Chain:
    while (head := file.number(at, 6)) >> 32 & 0xFFF6 == 0xFFF0 and (size := head >> 5 & 0x1FFF):
        at = past_tags(file, at + size)
    return Chain(at)


_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
# A first frame with no sound, which counts the others.
_MP3_LENGTH = re.compile(rb"(?s)\xff.{3,5}\0{7,32}(?:Xing|Info)\0\0\0[\1\3\5\7\t\x0b\r\x0f](....)")


def _mp3_frame_size(head: bytes) -> int:
    if len(head) < 4 or head[0] != 0xFF or head[1] & 0xE6 != 0xE2:
        return 0
    version = head[1] >> 3 & 3
    rate = (44_100, 48_000, 32_000, 0)[head[2] >> 2 & 3] >> (2, 2, 1, 0)[version]
    bits = 144_000 * _MPEG1_KILOBITS[head[2] >> 4] if version == 3 else 72_000 * _MPEG2_KILOBITS[head[2] >> 4]
    return bits // rate + (head[2] >> 1 & 1) if rate and bits else 0


def first_mp3_frame(file: Bytes, start: int) -> int | None:
    """The first offset nearby at which two frames follow one another."""
    for found in re.finditer(b"\xff", file.read(start, PADDING)):
        at = start + found.start()
        if (size := _mp3_frame_size(file.read(at, 4))) and _mp3_frame_size(file.read(at + size, 4)):
            return at
    return None


def follow_mp3(file: Bytes, start: int) -> Chain:
    stated = _MP3_LENGTH.match(file.read(start, 64))
    at, lacking = start, int.from_bytes(stated[1]) if stated else 0
    while (size := _mp3_frame_size(head := file.read(at, 64))) and (
        at == start or not _MP3_LENGTH.match(head)
    ):
        at, lacking = at + size, lacking - 1
    # Players pass over a little junk between frames, so the decoder is left to judge that.
    if at < file.size and any(head[4:20]) and not (size or head.startswith(TAGS)):
        return Chain(at, closed=True)
    return Chain(
        at, file.size + 2 * SLACK if lacking > 0 else 0, closed=bool(stated) and at >= file.zeros_from
    )


_Follow = Callable[[Bytes, int], Chain]
_CONTAINERS: list[tuple[bytes, _Follow]] = [
    (rb"(RIFF|RF64|BW64)....WAVE", partial(_sound_chunk, form="<I", first=12)),
    (rb"FORM....AIF[FC]", partial(_sound_chunk, form=">I", first=12)),
    (rb"caff\x00\x01", partial(_sound_chunk, form=">Q", first=8, align=1)),
    (rb"riff\.\x91\xcf\x11", partial(_sound_chunk, form="<Q", first=40, name=16, align=8)),
    (rb"\.snd", _au),
    (rb"OggS\x00\x02", _ogg),
    (rb"....ftyp", _mp4),
    (rb"\x1aE\xdf\xa3", _matroska),
    (rb"RIFF....AVI ", _avi),
    (rb"0&\xb2u\x8ef\xcf\x11", _asf),
    (rb"FLV\x01", _flv),
    (rb"G.{187}[G\x00]", partial(_transport_stream, packet=188)),
    (rb"....G.{191}G", partial(_transport_stream, packet=192)),
    (rb"\x00\x00\x01\xba", _program_stream),
    (rb"\x0bw", _ac3),
    (rb"\xff[\xf0\xf1\xf8\xf9]", _aac),
    (rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef]", follow_mp3),
]


def follower(file: Bytes, at: int) -> _Follow | None:
    """How to follow the chain of the file that begins here, if one does."""
    head = file.read(at, 256)
    return next((follow for opening, follow in _CONTAINERS if re.match(opening, head, re.DOTALL)), None)
