"""These wrappers read a request's body within limits of size and time."""

import asyncio
import json
from typing import Any

from starlette.types import Message, Receive

from sepcore.errors import SepcoreError

SLOWEST_BYTES_PER_SECOND = 4000


def with_size_limit(receive: Receive, max_bytes: int, refusal: str) -> Receive:
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise SepcoreError(refusal)
        return message

    return counting


def with_stall_timeout(receive: Receive, seconds: float) -> Receive:
    """Give up on a body that falls `seconds` behind the slowest rate, whether it stops or trickles."""
    allowance, arriving = seconds, True

    async def timed() -> Message:
        nonlocal allowance, arriving
        if not arriving:  # from here on, the caller only waits for a disconnect
            return await receive()
        clock = asyncio.get_running_loop().time
        deadline = clock() + allowance
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise SepcoreError(
                f"The upload stalled for {seconds:g} s, and was dropped. Check the connection and try again."
            ) from None
        earned = len(message.get("body", b"")) / SLOWEST_BYTES_PER_SECOND
        allowance = min(seconds, max(0, deadline - clock()) + earned)
        arriving = message.get("more_body", False)
        return message

    return timed


def parse_json(body: bytes) -> Any:
    """Parse strict JSON. Python also reads NaN, 1e999 and lone surrogates, which no answer could quote."""
    try:
        value = json.loads(body)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise SepcoreError("The request is not valid JSON with finite numbers.") from error
    return value


def replayed(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
