"""Decoding a file into blocks: all the sound that FFmpeg can decode, each frame at its own time."""

from collections.abc import Generator, Iterator, Sequence
from itertools import chain, groupby

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from sepcore.audio.arrays import check_samples
from sepcore.audio.container import AudioFile, format_of, start_seconds
from sepcore.audio.frames import TrackDecoder, is_ffmpeg_wma
from sepcore.audio.limits import Limits
from sepcore.audio.metadata import audio_stream
from sepcore.audio.parts import Part
from sepcore.audio.timeline import MIN_GAP_SECONDS, AudioFormat, Frame, Timeline
from sepcore.errors import SepcoreError

_BLOCK_SAMPLES = 1 << 15
# The samples that each codec's usual encoder puts before the sound.
_ENCODER_DELAYS = {"aac": 1024, "mp3float": 1105, "mp2": 481, "mp2float": 481, "ac3": 256, "eac3": 256}

Block = tuple[np.ndarray, AudioFormat]  # the samples are float32 (channels, samples)


def decode(
    file: AudioFile, parts: Sequence[Part], track: int, limits: Limits, notes: list[str]
) -> Generator[Block, None, None]:
    """Yield a sound track in blocks, whose format may change. Then add to `notes` what was missing."""
    timeline, seconds, cuts = Timeline(), 0.0, []
    for part in parts:
        with file.open(part.segments(), part.format) as container:
            stream = audio_stream(container, track, file.label)
            decoder = TrackDecoder(container, stream, file.label, lost_start=part.lost_start)
            placed = _place(container, stream, decoder, timeline)
            for block, format in _blocks(_within_limit(placed, timeline, limits, file.label)):
                check_samples(block, format.rate, file.label, start_seconds=seconds)
                seconds += block.shape[1] / format.rate
                yield block, format
        if part.is_cut_short or decoder.is_cut_short:
            cuts.append(seconds)
    if cuts and not seconds:
        raise SepcoreError(f"{file.label} is damaged or cut short: none of its sound can be decoded.")
    notes += timeline.notes(file.label)
    if any(part.extent.is_stale for part in parts):
        notes.append(f"{file.label} holds more than its header states; all {seconds:.2f} s were read.")
    if cuts:
        notes.append(f"{file.label} seems to be cut short or damaged: its sound ends at {cuts[0]:.2f} s.")


def _place(
    container: InputContainer, stream: av.AudioStream, decoder: TrackDecoder, timeline: Timeline
) -> Iterator[tuple[int, Frame]]:
    """Do `Timeline.place` for one part, whose sound starts in step with its picture or its other tracks."""
    frames = iter(decoder)
    if (first := next(frames, None)) is None:
        return
    videos = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
    video_start = min((start_seconds(each) for each in videos if each.start_time is not None), default=None)
    lead = _lead(container, stream, first, decoder.origin, video_start)
    timeline.seconds += lead / first.format.rate
    # FFmpeg takes a late start of Ogg FLAC for a gap after its first page.
    is_ogg_flac = (format_of(container), stream.codec_context.name) == ("ogg", "flac")
    for shift, frame in timeline.place(
        chain([first], frames),
        decoder.origin,
        min_gap=0.1 if is_ogg_flac else MIN_GAP_SECONDS,
        has_video=video_start is not None,
        may_jump=bool(container.format.flags & Flags.ts_discont.value),  # type: ignore[operator]
    ):
        yield shift + lead, frame
        lead = 0


def _lead(
    container: InputContainer, stream: av.AudioStream, first: Frame, origin: float, video_start: float | None
) -> int:
    """Return the samples from the file's start to its sound's, or if negative, the encoder's delay."""
    rate, codec, is_wma = first.format.rate, stream.codec_context.name, is_ffmpeg_wma(container, stream)
    delay = len(first.samples) if is_wma else _ENCODER_DELAYS.get(codec, 0)
    if video_start is not None:
        lead = round((origin - video_start) * rate)
        # A container with no field for the delay records it by starting the picture that much later.
        if abs(lead + delay) <= rate / 1000:
            return -delay
        return lead if lead > rate / 1000 else 0
    starts = [start_seconds(each) for each in container.streams.audio if each.start_time is not None]
    # AC-3's delay is the same whoever encodes it. A short first frame has lost it already.
    is_known = is_wma or (codec.endswith("ac3") and len(first.samples) % 1536 == 0)
    return round(max(0, start_seconds(stream) - min(starts, default=0)) * rate) - delay * is_known


def _within_limit(
    placed: Iterator[tuple[int, Frame]], timeline: Timeline, limits: Limits, label: str
) -> Iterator[tuple[int, Frame]]:
    for each in placed:
        limits.check(label, seconds=timeline.seconds)  # before a long gap is filled
        yield each


def _blocks(placed: Iterator[tuple[int, Frame]]) -> Iterator[Block]:
    """Gather frames into blocks of one format, with their silences and cuts."""
    for format, run in groupby(placed, lambda each: each[1].format):
        gathered: list[np.ndarray] = []
        count = 0
        for samples in _samples(run):
            gathered.append(samples)
            count += len(samples)
            if count >= _BLOCK_SAMPLES:
                yield np.concatenate(gathered).T, format
                gathered, count = [], 0
        if count:
            yield np.concatenate(gathered).T, format


def _samples(placed: Iterator[tuple[int, Frame]]) -> Iterator[np.ndarray]:
    cut = 0
    for shift, frame in placed:
        for done in range(0, shift, _BLOCK_SAMPLES):
            yield np.zeros((min(_BLOCK_SAMPLES, shift - done), frame.format.channels), np.float32)
        cut += max(0, -shift)
        yield frame.samples[cut:]
        cut = max(0, cut - len(frame.samples))
