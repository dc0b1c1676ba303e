"""Reading a file's sound tracks, tags and cover from FFmpeg."""

import re

import av
from av.container import InputContainer
from av.stream import Disposition

from sepcore.audio.container import demux, format_of, tick_seconds
from sepcore.audio.details import Cover, Track
from sepcore.errors import SepcoreError

# These stay true of a stem. Loudness and encoder tags do not, and a phone's location is private.
_KEPT_TAGS = (
    *("title", "artist", "album", "album_artist", "composer", "performer", "genre", "date", "track", "disc"),
    *("comment", "copyright", "publisher", "time_reference"),
)
_LYRICS_TAG = re.compile(r"(unsynced ?|wm/)?lyrics(-.*)?")  # ID3's has its language in its name
_MAX_TAG_LENGTH = 2000
_MAX_LYRICS_LENGTH = 20_000
_MAX_COVER_BYTES = 8_000_000


def read_tracks(container: InputContainer, label: str) -> list[Track]:
    """Return the sound tracks that FFmpeg has a decoder for, with the file's default one first."""
    if not (streams := container.streams.audio):
        raise SepcoreError(f"{label} has no sound track.")
    tracks = [
        Track(
            number,
            stream.codec_context.layout.nb_channels,
            (stream.metadata.get("title") or stream.metadata.get("name", ""))[:60],
            re.sub(r"^und$|[^\w-]", "", stream.language or "")[:12],
        )
        for number, stream in enumerate(streams, 1)
        if stream.codec_context is not None
    ]
    if not tracks:
        raise SepcoreError(f"{label} has its sound in an unknown codec: save it as WAV or FLAC.")
    return sorted(tracks, key=lambda each: not streams[each.number - 1].disposition & Disposition.default)


def audio_stream(container: InputContainer, track: int, label: str) -> av.AudioStream:
    """Return the stream of a sound track, which is numbered from 1."""
    if track not in [each.number for each in read_tracks(container, label)]:
        raise SepcoreError(f"{label} is several files joined, and not all have sound track {track}.")
    return container.streams.audio[track - 1]


def stated_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    """Return the duration that a file states for a track, or 0 where FFmpeg's figure may be a guess."""
    is_stated = format_of(container) in ("mov", "flac", "wv", "ape", "nistsphere")
    return (stream.duration or 0) * tick_seconds(stream) if is_stated else 0


def read_tags(container: InputContainer, stream: av.AudioStream) -> dict[str, str]:
    """Return the tags that a stem keeps, by their lower-case names."""
    # Only Ogg keeps a file's tags with its track; elsewhere a track's title is "Stereo" or "Microphone".
    found = stream.metadata if format_of(container) == "ogg" else container.metadata
    tags = {}
    for key, text in found.items():
        if key.lower() in _KEPT_TAGS:
            tags[key.lower()] = text[:_MAX_TAG_LENGTH]
        elif _LYRICS_TAG.fullmatch(key.lower()):
            tags.setdefault("lyrics", text[:_MAX_LYRICS_LENGTH])
    return tags


def read_cover(container: InputContainer) -> Cover | None:
    """Return the front cover, or else the first picture, if it is a JPEG or a PNG."""
    pictures = [
        stream
        for stream in container.streams.video
        if stream.disposition & Disposition.attached_pic
        and stream.codec_context is not None
        and stream.codec_context.name in ("mjpeg", "png")
        and stream.width
    ]
    if not pictures:
        return None
    stream = min(pictures, key=lambda each: each.metadata.get("comment") != "Cover (front)")
    packet = next(demux(container, stream), None)
    if packet is None or not 0 < packet.size <= _MAX_COVER_BYTES:
        return None
    return Cover(bytes(packet), stream.codec_context.name, stream.width, stream.height)
