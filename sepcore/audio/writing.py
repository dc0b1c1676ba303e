"""Writing audio as WAV, FLAC or MP3."""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Disposition
from numpy.typing import ArrayLike

from sepcore._numerics.spool import open_spool
from sepcore.audio.arrays import check_audio
from sepcore.audio.atomic import atomic_write_all, cannot_write
from sepcore.audio.channels import check_channel_layout, default_layout
from sepcore.audio.details import Cover, Details
from sepcore.audio.metadata import id3_size
from sepcore.audio.names import StrPath, check_path
from sepcore.errors import SepcoreError, check_type

_WAV_BYTES = 2**32 - (1 << 17)  # RIFF counts in 32 bits, its header and tags included
_BLOCK_SAMPLES = 1 << 16
_ID3_HEADER_BYTES = 10
_MP3_RATES = (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)


@dataclass(frozen=True)
class Format:
    """A file format to write. `bits` is its bit depth, or None if its encoder takes floats."""

    name: str
    title: str
    extension: str
    codec: str
    bits: int | None = None

    def gain_db(self, peak: float) -> float:
        """Return the gain that keeps this peak from clipping, in whole tenths of a dB. It is 0 or less."""
        return 0.0 if self.name == "wav" or peak <= 1 else -math.ceil(200 * math.log10(peak) + 0.01) / 10

    def rate_for(self, rate: int) -> int:
        """Return the sample rate, in Hz, at which this format stores audio of the given rate."""
        if self.name != "mp3":
            return rate
        return next((each for each in _MP3_RATES if each >= rate), 44_100 if rate % 44_100 == 0 else 48_000)

    def check_channels(self, channels: int, label: str = "the audio") -> None:
        if self.name == "mp3" and channels > 2:
            raise SepcoreError(
                f"MP3 holds two channels at most, and {label} has {channels}: choose FLAC or WAV."
            )


FORMATS = {
    each.name: each
    for each in (
        Format("wav", "WAV, 32-bit float", "wav", "pcm_f32le"),
        Format("wav16", "WAV, 16-bit", "wav", "pcm_s16le", 16),
        Format("flac", "FLAC, 24-bit", "flac", "flac", 24),
        Format("mp3", "MP3", "mp3", "libmp3lame"),
    )
}


def get_format(name: str) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        raise SepcoreError(f"Unknown format {name!r}: choose from {', '.join(FORMATS)}.")
    return FORMATS[name]


def write_stems(
    paths: Sequence[Path],
    blocks: Iterable[np.ndarray],
    rate: int,
    shape: tuple[int, ...],
    *,
    format: str = "wav",
    details: Details | None = None,
    before_replace: Callable[[], None] | None = None,
) -> float:
    """Write each stem to its own file, and return the gain in dB that all were given so that none clips.

    Either all the files are replaced, or none is.

    Args:
        blocks: Consecutive pieces (stems, channels, samples), which make up `shape`, (channels, samples).
        details: The channel layout, tags and cover to write.
        before_replace: A function that is called just before the files appear, and may raise.
    """
    file_format, gain_db = get_format(format), 0.0
    file_format.check_channels(shape[0])
    with atomic_write_all(paths) as partials:
        with ExitStack() as stack:
            if file_format.name != "wav":
                # The peak may come last, so the blocks wait on the disk until the gain is known.
                spool, peak = stack.enter_context(open_spool()), 0.0
                for block in blocks:
                    spool.append(block)
                    peak = max(peak, float(block.max()), -float(block.min()))
                blocks, gain_db = spool, file_format.gain_db(peak)
            encoders = [
                stack.enter_context(_encoder(path, file_format, rate, shape, details or Details()))
                for path in partials
            ]
            samples = 0
            for block in blocks:
                samples += block.shape[-1]
                for encode, stem in zip(encoders, block, strict=True):
                    encode(stem * np.float32(10 ** (gain_db / 20)) if gain_db else stem)
        if samples != shape[1]:
            raise cannot_write(paths[0], f"it got {samples:,} of {shape[1]:,} samples")
        if before_replace:
            before_replace()
    return gain_db


@contextmanager
def _encoder(
    path: Path, file_format: Format, rate: int, shape: tuple[int, ...], details: Details
) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that appends (channels, samples) to a new file."""
    channels, samples = shape
    is_known = details.speakers or channels <= 2 or file_format.name == "flac"
    names = default_layout(channels) if channels <= 2 or not details.speakers else details.speakers
    layout = "+".join(names) if is_known else f"{channels}C"
    tags, options, lyrics = dict(details.tags), {}, b""
    if file_format.name == "mp3":
        lyrics = _lyrics_frame(tags.pop("lyrics")) if "lyrics" in tags else b""
        # Windows shows no later version of ID3.
        options = {"id3v2_version": "3", "metadata_header_padding": str(len(lyrics) + _ID3_HEADER_BYTES)}
    if file_format.extension == "wav":
        is_large = (file_format.bits or 32) // 8 * channels * samples > _WAV_BYTES
        is_broadcast = "time_reference" in details.tags
        options = {"rf64": "always" if is_large else "never", "write_bext": str(int(is_broadcast))}
        options["fflags"] = "+bitexact"  # no tag that names FFmpeg
    # An absolute path cannot be taken for a protocol.
    output = av.open(str(path.absolute()), "w", file_format.extension, container_options=options)
    try:
        output.metadata.update(tags)
        sample_format = {None: "flt", 16: "s16", 24: "s32"}[file_format.bits]
        stream = output.add_stream(file_format.codec, file_format.rate_for(rate), layout=layout)
        assert isinstance(stream, av.AudioStream)
        if file_format.name == "mp3":
            per_channel = 128_000 if rate >= 32_000 else 80_000 if rate >= 16_000 else 32_000
            stream.codec_context.bit_rate = channels * per_channel
        else:
            stream.codec_context.format = av.AudioFormat(sample_format)
        if details.cover and file_format.extension != "wav":
            _add_cover(output, details.cover)
        done = 0

        def mux(packets: list[av.Packet]) -> None:
            output.mux([*map(_with_whole_delay, packets)] if file_format.name == "mp3" else packets)

        def encode(audio: np.ndarray) -> None:
            nonlocal done
            for start in range(0, audio.shape[1], _BLOCK_SAMPLES):
                part = audio[:, start : start + _BLOCK_SAMPLES]
                frame = av.AudioFrame(sample_format, layout, part.shape[1])
                frame.planes[0].update(_quantised(part.T, file_format.bits).tobytes())
                frame.rate, frame.pts = rate, done
                done += part.shape[1]
                mux(stream.encode(frame))

        yield encode
        mux(stream.encode(None))
    except BaseException:
        with suppress(av.FFmpegError):
            output.close()
        raise
    output.close()
    if lyrics:
        _put_in_id3_padding(path, lyrics)


def _with_whole_delay(packet: av.Packet) -> av.Packet:
    """Put all that is left of the encoder's delay on a packet, as MP3 records only the first packet's."""
    if (packet.pts or 0) < 0 and packet.has_sidedata("skip_samples"):
        skip = packet.get_sidedata("skip_samples")
        skip.update(struct.pack("<I", -(packet.pts or 0)) + bytes(skip)[4:])
        packet.set_sidedata(skip)
    return packet


def _add_cover(output: OutputContainer, cover: Cover) -> None:
    stream = output.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
    stream.disposition = Disposition.attached_pic
    stream.metadata["comment"] = "Cover (front)"
    packet = av.Packet(cover.data)
    packet.stream, packet.time_base, packet.pts = stream, Fraction(1), 0
    output.mux(packet)


def _lyrics_frame(text: str) -> bytes:
    """Return ID3's frame for lyrics, USLT. FFmpeg 8 would write a custom tag, which players ignore."""
    body = b"\x01XXX" + "\0".encode("utf-16") + text.encode("utf-16", "replace")  # no language, no title
    return b"USLT" + struct.pack(">IH", len(body), 0) + body


def _put_in_id3_padding(path: Path, frame: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(id3_size(file.read(_ID3_HEADER_BYTES)) - _ID3_HEADER_BYTES - len(frame))
        file.write(frame)


def _quantised(audio: np.ndarray, bits: int | None) -> np.ndarray:
    if bits is None:
        return audio.astype(np.float32, copy=False)
    full_scale = 2 ** (bits - 1)
    steps = np.rint(audio * full_scale).clip(-full_scale, full_scale - 1)
    return steps.astype(np.int16) if bits == 16 else steps.astype(np.int32) << (32 - bits)


def write_audio(
    path: StrPath, audio: ArrayLike, rate: int, *, format: str | None = None, details: Details | None = None
) -> None:
    """Write (samples,) or (channels, samples) to a file at its own level. Audio that would clip is refused.

    Args:
        rate: The sample rate in Hz.
        format: "wav" (32-bit float), "wav16", "flac" or "mp3". The default is the name's extension.
        details: A recording's `details`, to keep its channel layout, tags and cover.

    Example:
        >>> sepcore.write_audio("mixture.flac", mixed.mixture, rate)
    """
    target, checked = check_path(path), check_audio(audio, rate)
    check_type("details", details, Details | None, "a recording's details")
    check_channel_layout(details.speakers if details else (), len(checked))
    extension = target.suffix.lower().removeprefix(".")
    file_format = FORMATS.get(extension) if format is None else get_format(format)
    if file_format is None or file_format.extension != extension:
        raise cannot_write(
            path, f"the name must end in .{file_format.extension if file_format else 'wav, .flac or .mp3'}"
        )
    if gain_db := file_format.gain_db(float(np.abs(checked).max())):
        raise cannot_write(path, f"it would clip. Lower it by {-gain_db:.1f} dB, or save it as float WAV")
    write_stems([target], [checked[None]], int(rate), checked.shape, format=file_format.name, details=details)
