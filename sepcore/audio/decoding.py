"""Decoding a user's file, block by block, within limits."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import NamedTuple

import av
import numpy as np
from av.format import Flags

from sepcore.audio.arrays import check_layout, check_samples
from sepcore.audio.chains import TAGS
from sepcore.audio.container import AudioFile, Opened, span_of, start_of
from sepcore.audio.framing import ends_in_zeros
from sepcore.audio.limits import Limits
from sepcore.audio.speakers import in_wav_order
from sepcore.audio.timeline import GAP_SECONDS, Events, Piece, follow_clock

_BLOCK_SAMPLES = 1 << 15
# These store each packet's time. For the others FFmpeg only counts.
_STAMPED = ("mov", "matroska", "ogg", "asf", "flv", "avi", "mpeg", "mpegts", "flac", "wv")
# These are recorded from the middle of a broadcast, or carry tags that FFmpeg takes for frames.
_RAGGED = ("mp3", "aac", "ac3", "eac3", "mpeg", "mpegts", "wav")
_CHECKSUMMED = ("flac", "ac3", "eac3", "wavpack", "ape")
# The samples that an encoder puts before the sound.
_DELAYS = {"aac": 1024, "mp3float": 1105, "mp2": 481, "mp2float": 481, "ac3": 256, "eac3": 256}
_LOST = bytes(32)  # no frame begins so, if it has a header


class Form(NamedTuple):
    rate: int
    channels: int
    speakers: tuple[str, ...]


Block = tuple[np.ndarray, Form]  # float32 (channels, samples)


def decode(audio: AudioFile, track: int, notes: list[str]) -> Generator[Block, None, None]:
    """Checked blocks, whose form may change from one to the next. `notes` is added to at the end."""
    seconds, events, is_abrupt, limits = 0.0, Events(), False, audio.limits
    for part in audio.parts:
        with audio.open(part) as opened:
            events.seconds = seconds
            decoder = _Decoder(opened, opened.stream(track), events)
            for block, form in _blocks(decoder.pieces(limits), audio.label):
                check_samples(block, form.rate, audio.label, start_seconds=seconds)
                seconds += block.shape[1] / form.rate
                limits.check(audio.label, seconds=seconds)
                yield block, form
            is_abrupt = part.fault == "abrupt" or decoder.is_abrupt
    notes += events.notes(audio.label)
    if any(part.fault == "stale" for part in audio.parts):
        notes.append(f"{audio.label} holds more than its header states; all {seconds:.2f} s were read.")
    if is_abrupt:
        notes.append(f"{audio.label} stops in the middle of a frame at {seconds:.2f} s; it may be cut short.")


@dataclass
class _Decoder:
    """One track of one part."""

    opened: Opened
    stream: av.AudioStream
    events: Events
    is_abrupt: bool = False
    lost_start: float = 0  # seconds of packets before the first that decodes

    def pieces(self, limits: Limits) -> Iterator[Piece]:
        opened, frames = self.opened, self._frames()
        if (first := next(frames, None)) is None:
            return
        start, lead = first.time or 0, self._lead(first)
        if self.lost_start:
            self.events.gaps.append((self.events.seconds, self.lost_start))
        self.events.seconds += lead / first.rate
        pieces = follow_clock(
            chain([first], frames),
            start,
            self.events,
            # FFmpeg takes a late start of Ogg FLAC for a gap after its first page.
            least_gap=0.1
            if (opened.format, self.stream.codec_context.name) == ("ogg", "flac")
            else GAP_SECONDS,
            has_picture=opened.picture_start is not None,
            spliced=bool(opened.container.format.flags & Flags.ts_discont.value),  # type: ignore[operator]
        )
        stated_end = start_of(self.stream) + opened.stated_seconds(self.stream)
        for piece in pieces:
            limits.check(opened.label, seconds=self.events.seconds)  # before a long gap is filled
            if lead:
                piece, lead = replace(piece, shift=piece.shift + lead), 0
            if opened.format == "mov" and piece.frame.time is not None:
                # FFmpeg removes an MP4 encoder's delay, but not the padding that fills its last frame.
                left = round((stated_end - piece.frame.time) * piece.frame.rate)
                piece = replace(piece, keep=left) if 0 < left < piece.frame.samples else piece
            yield piece

    def _lead(self, first: av.AudioFrame) -> int:
        """Samples of silence from the file's start to the sound's, or below 0, of the encoder's delay."""
        opened, codec = self.opened, self.stream.codec_context.name
        delay = first.samples if self._is_ffmpeg_wma() else _DELAYS.get(codec, 0)
        if opened.picture_start is not None and first.time is not None:
            lead = round((first.time - opened.picture_start) * first.rate)
            # A container with no field for the delay records it by starting the picture that much later.
            if abs(lead + delay) <= first.rate / 1000:
                return -delay
            return lead if lead > first.rate / 1000 else 0
        earliest = min(
            start_of(each)
            for each in opened.container.streams.audio
            if each.start_time is not None or each is self.stream
        )
        # AC-3's delay is the same whoever encodes it. A short first frame has lost it already.
        is_certain = self._is_ffmpeg_wma() or (codec.endswith("ac3") and first.samples % 1536 == 0)
        return round((start_of(self.stream) + self.lost_start - earliest) * first.rate) - delay * is_certain

    def _is_ffmpeg_wma(self) -> bool:
        """FFmpeg's encoder adds one frame, but its decoder removes the two that Microsoft's adds."""
        tags = {key.lower(): text for key, text in self.opened.container.metadata.items()}
        is_wma = self.stream.codec_context.name in ("wmav1", "wmav2")
        return is_wma and tags.get("encoder", "").startswith("Lavf")

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Refuse what does not decode, but for junk at the ends of a broadcast, and what falls short."""
        opened, codec = self.opened, self.stream.codec_context
        # In CAF the last ALAC frame is short already, and FFmpeg would trim it again.
        if self._is_ffmpeg_wma() or (opened.format == "caf" and codec.name == "alac"):
            codec.options["flags2"] = "+skip_manual"
        if codec.name in _CHECKSUMMED:
            codec.options["err_detect"] = "crccheck+explode"
        has_headers = "pcm" not in codec.name and not codec.name.startswith("wma")
        before, seconds, end, failures = self.events.seconds, 0.0, start_of(self.stream), 0
        for packet in opened.packets(self.stream):
            head = bytes(memoryview(packet)[: len(_LOST)]) if packet.size else b""
            try:
                frames = None if has_headers and head == _LOST else self.stream.decode(packet)
            except av.FFmpegError:
                frames = None
            if frames is None:
                failures += not head.startswith(TAGS)
                continue
            for number, frame in enumerate(frames):
                if failures and (seconds or opened.format not in _RAGGED + _STAMPED):
                    raise opened.damaged(before + seconds)
                if failures and opened.format not in _RAGGED:
                    self.lost_start = max(0, (frame.time or 0) - start_of(self.stream))
                if number or opened.format not in _STAMPED:
                    frame.pts = None
                failures, seconds = 0, seconds + frame.samples / frame.rate
                end = (end if frame.time is None else frame.time) + frame.samples / frame.rate
                yield frame
            if packet.size and packet.pts is not None and not failures:
                # A recording that was paused gives its last packet the length of the pause.
                end = max(end, sum(span_of(packet)))
        stated = opened.stated_seconds(self.stream)
        # An MP4's header rounds its length, and a browser's counts the encoder's delay.
        falls_short = end < start_of(self.stream) + stated - (0.2 if opened.format == "mov" else 0.001)
        is_judged = stated or opened.part.intact
        if (
            (stated and falls_short)
            or (failures and opened.format not in _RAGGED and (failures > 1 or falls_short))
            or (failures and not seconds)
            or (has_headers and not is_judged and ends_in_zeros(opened.file))
        ):
            raise opened.incomplete(before + seconds)
        self.is_abrupt = bool(failures) and opened.format != "mp3"


def _blocks(pieces: Iterator[Piece], label: str) -> Iterator[Block]:
    """Gather frames into float32 blocks, with their silences and cuts."""
    runs = groupby(pieces, lambda piece: (piece.frame.rate, piece.frame.layout.name, piece.frame.format.name))
    for (rate, _, _), run in runs:
        first = next(run)
        names = [channel.name for channel in first.frame.layout.channels]
        check_layout(rate, len(names), label)
        form = Form(rate, len(names), in_wav_order(names))
        order = [names.index(name) for name in form.speakers] or slice(None)
        gathered: list[np.ndarray] = []
        count = 0
        for samples in _samples(chain([first], run), form.channels):
            gathered.append(samples)
            count += len(samples)
            if count >= _BLOCK_SAMPLES:
                yield np.concatenate(gathered).T[order], form
                gathered, count = [], 0
        if count:
            yield np.concatenate(gathered).T[order], form


def _samples(pieces: Iterator[Piece], channels: int) -> Iterator[np.ndarray]:
    """(samples, channels) of frames that share one form."""
    converter, cut = av.AudioResampler("flt"), 0
    for piece in pieces:
        for done in range(0, piece.shift, _BLOCK_SAMPLES):
            yield np.zeros((min(_BLOCK_SAMPLES, piece.shift - done), channels), np.float32)
        cut += max(0, -piece.shift)
        piece.frame.pts = None
        for converted in converter.resample(piece.frame):
            samples = np.frombuffer(converted.planes[0], np.float32, converted.samples * channels)  # type: ignore[call-overload]
            yield samples.reshape(-1, channels)[cut : piece.keep]
            cut = max(0, cut - converted.samples)
