"""A packet holds a message with its sounds and pictures, so that a gesture costs one round trip."""

import io
import json
from collections.abc import Mapping
from typing import Any


def pack(message: dict[str, Any], files: Mapping[str, bytes]) -> bytes:
    return join(message | {"sizes": {key: len(file) for key, file in files.items()}}, *files.values())


def join(message: dict[str, Any], *files: bytes) -> bytes:
    """Join the JSON's length in four bytes, the JSON, and the files."""
    text = json.dumps(message).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *files])


def split(packet: bytes) -> tuple[bytes, bytes]:
    """Return a packet's JSON, and all that follows it."""
    end = 4 + int.from_bytes(packet[:4], "little")
    return packet[4:end], packet[end:]


def unpack(packet: bytes) -> tuple[dict[str, Any], dict[str, bytes]]:
    text, files = split(packet)
    message, stream = json.loads(text), io.BytesIO(files)
    return message, {key: stream.read(size) for key, size in message.pop("sizes").items()}
