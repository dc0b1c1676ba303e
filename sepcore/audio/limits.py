"""How much audio one file may hold."""

import math
from dataclasses import dataclass
from numbers import Real

from sepcore.errors import SepcoreError, check_type

_PADDING_SECONDS = 0.1  # an encoder's padding must not put a file that was cut to the limit over it


@dataclass(frozen=True)
class Limits:
    """The most that one file may hold.

    Attributes:
        seconds: The longest duration, with any gaps.
        bytes: The largest size on disk.
        decoded_bytes: The largest size as 32-bit samples, which can be thousands of times that on disk.
    """

    seconds: float
    bytes: int
    decoded_bytes: float = math.inf

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_type(name, value, Real, "a number")

    @property
    def duration(self) -> str:
        return f"{self.seconds / 60:g} minutes" if self.seconds >= 120 else f"{self.seconds:g} s"

    @property
    def size(self) -> str:
        return _format_bytes(self.bytes)

    def check(self, label: str, *, seconds: float = 0, size: int = 0, decoded_size: int = 0) -> None:
        if seconds > self.seconds + _PADDING_SECONDS:
            raise SepcoreError(f"{label} is longer than the limit of {self.duration}.")
        if size > self.bytes:
            raise SepcoreError(f"{label} is larger than the limit of {self.size}.")
        if decoded_size > self.decoded_bytes:
            raise SepcoreError(
                f"{label} decodes to more than the limit of {_format_bytes(self.decoded_bytes)}: "
                "shorten it, or save it with fewer channels or at a lower rate."
            )


def _format_bytes(count: float) -> str:
    return f"{count / 1e9:g} GB" if count >= 1e9 else f"{count / 1e6:g} MB"


LOCAL_LIMITS = Limits(seconds=120 * 60, bytes=4_000_000_000)
# The decoded size leaves room for the full 10 minutes in stereo at 48 kHz.
HOSTED_LIMITS = Limits(seconds=10 * 60, bytes=100_000_000, decoded_bytes=250_000_000)
