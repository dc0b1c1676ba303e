"""Decoding a user's file, block by block, within limits."""

from collections.abc import Iterator
from itertools import chain, groupby

import av
import numpy as np

from sepcore.audio.arrays import check_layout, check_samples
from sepcore.audio.container import Track, open_track
from sepcore.audio.limits import Limits
from sepcore.audio.names import StrPath
from sepcore.errors import SepcoreError

Block = tuple[np.ndarray, int]  # float32 (channels, samples), and the rate

_BLOCK_SAMPLES = 1 << 15
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # these lie between the frames of MP3 files that were joined


def decode(path: StrPath, limits: Limits) -> Iterator[Block]:
    """Yield at least one checked block. The rate and the channels may change from one to the next."""
    seconds = 0.0
    with open_track(path, limits) as track:
        runs = groupby(_frames(track), lambda frame: (frame.rate, frame.layout.name, frame.format.name))
        for (rate, _, _), run in runs:
            first = next(run)
            channels = first.layout.nb_channels
            check_layout(rate, channels, track.label)
            converter = av.AudioResampler("flt", frame_size=_BLOCK_SAMPLES)
            for frame in chain([first], run, [None]):
                for converted in converter.resample(frame):
                    block = converted.to_ndarray().reshape(-1, channels).T
                    check_samples(block, rate, track.label, start_seconds=seconds)
                    seconds += block.shape[1] / rate
                    limits.check(track.label, seconds=seconds)
                    yield block, rate
        if not seconds:
            raise SepcoreError(f"{track.label} is too short: it has no samples.")


def _frames(track: Track) -> Iterator[av.AudioFrame]:
    """Junk before the first frame or after the last is passed over. Between two frames it is damage."""
    if track.format == "caf" and track.stream.codec_context.name == "alac":
        # The last frame is short already, and FFmpeg would trim it again.
        track.stream.codec_context.options["flags2"] = "+skip_manual"
    seconds, failure = 0.0, None
    for packet in track.packets(track.stream):
        try:
            frames = track.stream.decode(packet)
        except av.FFmpegError as error:
            if not bytes(packet).startswith(_TAGS):
                failure = error
            continue
        for frame in frames:
            if failure and seconds:
                raise SepcoreError(f"{track.label} is damaged at {seconds:.2f} s.") from failure
            failure, seconds = None, seconds + frame.samples / frame.rate
            left = track.stated_end - (frame.time or 0)
            frame.pts = None  # samples simply follow one another, whatever the clock did
            yield _without_padding(frame, left) if track.format == "mov" else frame
    if failure and not seconds:
        raise failure


def _without_padding(frame: av.AudioFrame, seconds_left: float) -> av.AudioFrame:
    """FFmpeg removes an MP4 encoder's delay, but not the padding that fills its last frame."""
    samples = round(seconds_left * frame.rate)
    if not 0 < samples < frame.samples:
        return frame
    queue = av.AudioFifo()
    queue.write(frame)
    return queue.read(samples) or frame
