"""Putting each decoded frame at its time stamp, with silence in the gaps."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

MIN_GAP_SECONDS = 0.01  # less than any lost frame, and more than the rounding of a time stamp
_ROUNDING_SECONDS = 0.0015  # many containers count in milliseconds
_LOOK_AHEAD_FRAMES = 24  # a browser's and Vorbis's stamps stray and come back; after a gap they stay late
_LIP_SYNC_SECONDS = 0.045  # the threshold of detection in ITU-R BT.1359
_RESTART_SECONDS = 0.5
_SPLICE_SECONDS = 10  # FFmpeg's own bound, past which it closes up a broadcast's picture too

# The note for each way in which the sound can depart from its frames laid end to end.
MISSING = "has no sound for {}; silence stands there"
UNDECODABLE = "has {} that cannot be decoded; silence stands there"
PAUSE = ""  # a speech codec sends no sound while nobody speaks, and nothing is lost
_OVERLAP = "has sound that overlaps by {}; that was left out, to keep in step with the picture"
_SPLICE = "has time stamps that jump by {}; the parts were joined"


class AudioFormat(NamedTuple):
    """A sample rate in Hz, a number of channels, and their loudspeakers if the file names them."""

    rate: int
    channels: int
    channel_layout: tuple[str, ...]


@dataclass(slots=True)
class Frame:
    """A few milliseconds of decoded sound.

    Attributes:
        samples: float32 (samples, channels).
        time: Its time stamp in seconds, or None if it simply follows the frame before.
        gap_note: What to say if there is a gap before it.
    """

    samples: np.ndarray
    format: AudioFormat
    time: float | None
    gap_note: str = MISSING

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.format.rate


class Timeline:
    """The `seconds` of a recording that are decoded so far, and the gaps and cuts in them."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._events: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def notes(self, label: str) -> Iterator[str]:
        for note, events in self._events.items():
            if note != PAUSE:
                total = sum(seconds for _, seconds in events)
                where = "at" if len(events) == 1 else f"in {len(events)} places, the first at"
                yield f"{label} {note.format(f'{total:.2f} s {where} {events[0][0]:.2f} s')}."

    def place(
        self, frames: Iterator[Frame], origin: float, *, min_gap: float, has_video: bool, may_jump: bool
    ) -> Iterator[tuple[int, Frame]]:
        """Pair each frame with the samples of silence that go before it, or if negative, to cut from it.

        Stamps that drift slowly are ignored, unless there is a picture to keep in step with. Stamps that go
        back have started again, as in broadcasts that were joined.

        Args:
            origin: The time stamp at which the sound starts, in seconds.
            min_gap: The shortest step that is a gap and not drift, in seconds.
            may_jump: Whether the container's stamps can jump ahead where no time has passed.
        """
        drift = shifted = 0.0
        for frame, offsets in _with_offsets(frames, origin):
            shift, rate = 0.0, frame.format.rate
            if frame.time is not None:
                step = offsets[0] - shifted - drift
                if abs(step) > min_gap:  # count only as much of it as the next frames share
                    step = max(0, min(offsets) - shifted - drift) + min(0, max(offsets) - shifted - drift)
                if step < -_RESTART_SECONDS:
                    shifted += step
                elif may_jump and step > _SPLICE_SECONDS and frame.gap_note == MISSING:
                    shifted += step
                    self._events[_SPLICE].append((self.seconds, step))
                elif step > min_gap:
                    shift = _whole_frames(step, frame)
                else:
                    drift += step
                    if has_video and abs(drift) > _LIP_SYNC_SECONDS:
                        shift, drift = drift, 0
            if samples := round(shift * rate):
                self._events[frame.gap_note if shift > 0 else _OVERLAP].append((self.seconds, abs(shift)))
            shifted += samples / rate
            self.seconds += samples / rate + frame.seconds
            yield samples, frame


def _with_offsets(frames: Iterator[Frame], origin: float) -> Iterator[tuple[Frame, deque[float]]]:
    """Pair each frame with the seconds by which it and the next few are stamped later than end to end."""
    waiting: deque[Frame] = deque()
    offsets: deque[float] = deque()
    end_to_end, offset = origin, 0.0
    for frame in chain(frames, [None]):
        if frame is not None:
            offset = offset if frame.time is None else frame.time - end_to_end
            end_to_end += frame.seconds
            waiting.append(frame)
            offsets.append(offset)
        while len(waiting) > (0 if frame is None else _LOOK_AHEAD_FRAMES):
            yield waiting.popleft(), offsets
            offsets.popleft()


def _whole_frames(seconds: float, frame: Frame) -> float:
    """Round a gap to a whole number of frames, if only the rounding of its stamps keeps it from being one."""
    whole = round(seconds / frame.seconds) * frame.seconds if frame.seconds else seconds
    return whole if abs(whole - seconds) < _ROUNDING_SECONDS else seconds
