"""Putting each decoded frame at the time that its file gives it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import av

GAP_SECONDS = 0.01  # less than any lost frame, and more than a stamp's rounding
_ROUNDING_SECONDS = 0.0015  # many containers count in milliseconds
_LOOK_AHEAD = 24  # frames. A browser's and Vorbis's stamps stray and come back; after a gap they stay late
_LIP_SYNC_SECONDS = 0.045  # ITU-R BT.1359's threshold of detection
_RESTART_SECONDS = 0.5
_SPLICE_SECONDS = 10  # FFmpeg's own bound, past which it closes up a broadcast's picture too


@dataclass(frozen=True)
class Piece:
    """A frame, the samples of silence that go before it (or, below 0, to cut), and its samples to keep."""

    frame: av.AudioFrame
    shift: int = 0
    keep: int | None = None


@dataclass
class Events:
    """Where the sound departs from its frames laid end to end: (when, how long), in seconds."""

    gaps: list[tuple[float, float]] = field(default_factory=list)
    overlaps: list[tuple[float, float]] = field(default_factory=list)
    splices: list[tuple[float, float]] = field(default_factory=list)
    seconds: float = 0

    def notes(self, label: str) -> Iterator[str]:
        for events, what in (
            (self.gaps, "has no sound for {}; silence stands there"),
            (
                self.overlaps,
                "has sound that overlaps by {}; that was left out, to keep in step with the picture",
            ),
            (self.splices, "has a clock that jumps by {}; the parts were joined"),
        ):
            if events:
                total = sum(seconds for _, seconds in events)
                where = "at" if len(events) == 1 else f"in {len(events)} places, the first at"
                yield f"{label} {what.format(f'{total:.2f} s {where} {events[0][0]:.2f} s')}."


def follow_clock(
    frames: Iterator[av.AudioFrame],
    origin: float,
    events: Events,
    *,
    least_gap: float,
    has_picture: bool,
    spliced: bool,
) -> Iterator[Piece]:
    """Lay frames end to end from `origin` on their clock, but for where their stamps leave a gap.

    A clock that drifts slowly is ignored, unless there is a picture to keep in step with. One that goes back
    has started again, as in files that were joined.

    Args:
        least_gap: In seconds. A smaller step counts as drift.
        spliced: Whether the container's clock may also jump ahead where no time has passed.
    """
    drift = shifted = 0.0
    for frame, lateness in _with_lateness(frames, origin):
        shift = 0.0
        if frame.time is not None:
            late = lateness[0] - shifted
            step = late - drift
            if abs(step) > least_gap:
                # Only as much of it as lasts.
                steps = [each - shifted - drift for each in lateness]
                step = max(0, min(steps)) + min(0, max(steps))
            if step < -_RESTART_SECONDS or (spliced and step > _SPLICE_SECONDS):
                shifted += step
                if step > 0:
                    events.splices.append((events.seconds, step))
            elif step > least_gap:
                shift = _whole_frames(step, frame)
            else:
                drift += step
                if has_picture and abs(drift) > _LIP_SYNC_SECONDS:
                    shift, drift = drift, 0
        samples = round(shift * frame.rate)
        if samples:
            (events.gaps if shift > 0 else events.overlaps).append((events.seconds, abs(shift)))
        shifted += samples / frame.rate
        events.seconds += (samples + frame.samples) / frame.rate
        yield Piece(frame, samples)


def _with_lateness(
    frames: Iterator[av.AudioFrame], origin: float
) -> Iterator[tuple[av.AudioFrame, deque[float]]]:
    """Each frame, and how much later than their place end to end it and the next few are stamped."""
    waiting: deque[av.AudioFrame] = deque()
    lateness: deque[float] = deque()
    place, late = origin, 0.0
    for frame in chain(frames, [None]):
        if frame is not None:
            late = late if frame.time is None else frame.time - place
            place += frame.samples / frame.rate
            waiting.append(frame)
            lateness.append(late)
        while len(waiting) > (0 if frame is None else _LOOK_AHEAD):
            yield waiting.popleft(), lateness
            lateness.popleft()


def _whole_frames(seconds: float, frame: av.AudioFrame) -> float:
    """A gap that is a whole number of frames but for its stamps' rounding is exactly that."""
    length = frame.samples / frame.rate
    whole = round(seconds / length) * length
    is_rounded = float(frame.time_base or 0) * frame.rate > 1
    return whole if is_rounded and abs(whole - seconds) < _ROUNDING_SECONDS else seconds
