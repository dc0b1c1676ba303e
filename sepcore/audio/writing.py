"""Writing files so that each is whole or absent."""

import errno
import math
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import ArrayLike

from sepcore._numerics.spool import open_spool
from sepcore.audio.arrays import check_audio
from sepcore.audio.details import Details
from sepcore.audio.names import StrPath, check_path
from sepcore.audio.speakers import check_speakers, usual_speakers
from sepcore.errors import SepcoreError, check_type

_WAV_BYTES = 2**32 - (1 << 17)  # RIFF counts in 32 bits, its header and tags included
_BLOCK_SAMPLES = 1 << 16
_MP3_RATES = (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)


@dataclass(frozen=True)
class Format:
    """A kind of file to write. `bits` is the size of its integers, or None if it is given floats."""

    name: str
    title: str
    extension: str
    codec: str
    bits: int | None = None

    def gain_db(self, peak: float) -> float:
        """0, or the gain that keeps this peak from clipping. It is whole tenths, so easily undone."""
        return 0.0 if self.name == "wav" or peak <= 1 else -math.ceil(200 * math.log10(peak) + 0.01) / 10

    def rate_for(self, rate: int) -> int:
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


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Give a hidden, empty file with the same extension to fill; it replaces `path` if nothing is raised."""
    target = check_path(path)
    partial = target.parent / f".partial-{secrets.token_hex(6)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch(exist_ok=False)
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise _cannot_write(path, "one of its folders is a file") from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EFBIG)
        cause = "the disk is full, or takes no file this large" if is_full else error.strerror
        raise _cannot_write(path, cause) from error


def _cannot_write(path: StrPath, cause: str | None) -> SepcoreError:
    return SepcoreError(f"Cannot write {os.fspath(path)!r}: {cause}.")


def write_together(
    paths: Sequence[Path],
    blocks: Iterable[np.ndarray],
    rate: int,
    shape: tuple[int, ...],
    *,
    format: str = "wav",
    details: Details | None = None,
    last_check: Callable[[], None] | None = None,
) -> float:
    """Write one file a stem, and return the gain in dB that all needed not to clip.

    No file appears until all are complete.

    Args:
        blocks: Consecutive pieces (stems, channels, samples), which make up `shape`, (channels, samples).
        details: For its speakers and tags.
        last_check: Called just before the files appear; it may refuse.
    """
    form, gain_db = get_format(format), 0.0
    form.check_channels(shape[0])
    with ExitStack() as files:
        partials = [files.enter_context(atomic_write(path)) for path in paths]
        with ExitStack() as stack:
            if form.name != "wav":
                # The loudest may come last, so all wait on the disk.
                spool, peak = stack.enter_context(open_spool()), 0.0
                for block in blocks:
                    spool.append(block)
                    peak = max(peak, float(block.max()), -float(block.min()))
                blocks, gain_db = spool, form.gain_db(peak)
            encoders = [
                stack.enter_context(_encoder(path, form, rate, shape, details or Details()))
                for path in partials
            ]
            samples = 0
            for block in blocks:
                samples += block.shape[-1]
                for encode, stem in zip(encoders, block, strict=True):
                    encode(stem * np.float32(10 ** (gain_db / 20)) if gain_db else stem)
        if samples != shape[1]:
            raise _cannot_write(paths[0], f"it got {samples:,} of {shape[1]:,} samples")
        if last_check:
            last_check()
    return gain_db


@contextmanager
def _encoder(
    path: Path, form: Format, rate: int, shape: tuple[int, ...], details: Details
) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that appends (channels, samples)."""
    channels, samples = shape
    is_known = details.speakers or channels <= 2 or form.name == "flac"
    speakers = usual_speakers(channels) if channels <= 2 or not details.speakers else details.speakers
    layout = "+".join(speakers) if is_known else f"{channels}C"
    options = {"id3v2_version": "3"}  # Windows shows no later tags
    if form.extension == "wav":
        is_large = (form.bits or 32) // 8 * channels * samples > _WAV_BYTES
        is_broadcast = "time_reference" in details.tags
        options = {"rf64": "always" if is_large else "never", "write_bext": str(int(is_broadcast))}
        options["fflags"] = "+bitexact"  # no tag that names FFmpeg
    # An absolute path cannot be taken for a protocol.
    output = av.open(str(path.absolute()), "w", form.extension, container_options=options)
    try:
        output.metadata.update(details.tags)
        kind = {None: "flt", 16: "s16", 24: "s32"}[form.bits]
        stream = output.add_stream(form.codec, form.rate_for(rate), layout=layout)
        assert isinstance(stream, av.AudioStream)
        if form.name == "mp3":
            stream.bit_rate = channels * (128_000 if rate >= 32_000 else 80_000 if rate >= 16_000 else 32_000)
        else:
            stream.format = av.AudioFormat(kind)
        done = 0

        def encode(audio: np.ndarray) -> None:
            nonlocal done
            for start in range(0, audio.shape[1], _BLOCK_SAMPLES):
                part = audio[:, start : start + _BLOCK_SAMPLES]
                frame = av.AudioFrame(kind, layout, part.shape[1])
                frame.planes[0].update(_quantised(part.T, form.bits).tobytes())
                frame.rate, frame.pts = rate, done
                done += part.shape[1]
                output.mux(stream.encode(frame))

        yield encode
        output.mux(stream.encode(None))
    except BaseException:
        with suppress(av.FFmpegError):
            output.close()
        raise
    output.close()


def _quantised(audio: np.ndarray, bits: int | None) -> np.ndarray:
    if bits is None:
        return audio.astype(np.float32, copy=False)
    full_scale = 2 ** (bits - 1)
    steps = np.rint(audio * full_scale).clip(-full_scale, full_scale - 1)
    return steps.astype(np.int16) if bits == 16 else steps.astype(np.int32) << (32 - bits)


def write_audio(
    path: StrPath, audio: ArrayLike, rate: int, *, format: str | None = None, details: Details | None = None
) -> None:
    """Write (samples,) or (channels, samples). The level is never changed, so what would clip is refused.

    Args:
        format: "wav" (32-bit float), "wav16", "flac" or "mp3". By default the name's extension.
        details: A recording's, to keep its speakers and tags.
    """
    target, checked = check_path(path), check_audio(audio, rate)
    check_type("details", details, Details | None, "a recording's details")
    check_speakers(details.speakers if details else (), len(checked))
    extension = target.suffix.lower().removeprefix(".")
    form = FORMATS.get(extension) if format is None else get_format(format)
    if form is None or form.extension != extension:
        raise _cannot_write(path, f"the name must end in .{form.extension if form else 'wav, .flac or .mp3'}")
    if gain_db := form.gain_db(float(np.abs(checked).max())):
        raise _cannot_write(path, f"it would clip. Lower it by {-gain_db:.1f} dB, or save it as float WAV")
    write_together([target], [checked[None]], int(rate), checked.shape, format=form.name, details=details)
