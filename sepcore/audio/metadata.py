"""Reading a file's sound tracks, tags and cover from FFmpeg."""

import re

from av.container import InputContainer
from av.stream import Disposition

from sepcore.audio.container import demux
from sepcore.audio.details import Cover, Track
from sepcore.errors import SepcoreError

# These stay true of a stem. Loudness and encoder tags do not, and a phone's location is private.
_KEPT_TAGS = {"title", "artist", "album", "album_artist", "composer", "performer", "genre", "date", "track"}
_KEPT_TAGS |= {"disc", "comment", "copyright", "publisher", "time_reference", "lyrics"}
_LYRICS_TAG = re.compile(r"^(unsynced ?|wm/)?lyrics(-.*)?$")  # ID3's has its language in its name
_MAX_TAG_LENGTH = 20_000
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


def read_tags(container: InputContainer, track: int) -> dict[str, str]:
    """Return the tags that a stem keeps, by their lower-case names."""
    # Only Ogg keeps a file's tags with its track; elsewhere a track's title is "Stereo" or "Microphone".
    found = (container.streams.audio[track - 1] if container.format.name == "ogg" else container).metadata
    tags = {_LYRICS_TAG.sub("lyrics", key.lower()): text for key, text in found.items()}
    return {name: text[:_MAX_TAG_LENGTH] for name, text in tags.items() if name in _KEPT_TAGS}


def read_cover(container: InputContainer) -> Cover | None:
    """Return the front cover, or else the first picture, if it is a JPEG or a PNG."""
    pictures = [each for each in container.streams.video if each.disposition & Disposition.attached_pic]
    for stream in sorted(pictures, key=lambda each: each.metadata.get("comment") != "Cover (front)"):
        if (codec := stream.codec_context) and codec.name in ("mjpeg", "png") and codec.width:
            data = bytes(next(demux(container, stream), b""))
            cover = Cover(data, codec.name, codec.width, codec.height)
            return cover if 0 < len(data) <= _MAX_COVER_BYTES else None
    return None


def id3_size(header: bytes) -> int:
    """Return the size in bytes of the ID3v2 tag that begins with this header."""
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:10])))
