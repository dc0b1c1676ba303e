"""Quotas say how much a server grants its visitors."""

from dataclasses import dataclass

from sepcore.audio import HOSTED_LIMITS, LOCAL_LIMITS, Limits


@dataclass(frozen=True, kw_only=True)
class Quotas:
    """These are the limits on one file, and on the server as a whole.

    Attributes:
        lifetime: Seconds for which an unused file or result is kept.
        memory: Bytes of cached results.
        disk: Bytes of visitors' files on the page, and as many again through the API.
        privacy: What the page tells a visitor about their audio.
        stall: Seconds after which an upload that has stopped, or only trickles, is dropped.
        live_visitors: How many may be live at once.
    """

    limits: Limits
    lifetime: float
    memory: int
    disk: int
    privacy: str
    stall: float = 30
    live_visitors: int = 4


LOCAL = Quotas(
    limits=LOCAL_LIMITS,
    lifetime=12 * 3600,
    memory=1_000_000_000,
    disk=64_000_000_000,
    stall=600,
    privacy="Audio stays on this computer. Working copies are deleted after 12 hours unused, or on quitting.",
)

HOSTED = Quotas(
    limits=HOSTED_LIMITS,
    lifetime=30 * 60,
    memory=300_000_000,
    disk=4_000_000_000,
    privacy="Only this browser can reach your audio. The server deletes it 30 minutes after its last use.",
)
