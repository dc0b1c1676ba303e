"""Channel layouts, which say which loudspeaker each channel is for, and mixing from one to another."""

from collections.abc import Sequence

import numpy as np

from sepcore.audio.arrays import as_channels
from sepcore.errors import SepcoreError

_MINUS_3_DB = 0.5**0.5
# Each loudspeaker, in WAV's order, with its left and right gains in a downmix (ITU-R BS.775). The standard
# drops the LFE channel; here it stays, so that all of a stem can be heard.
_STEREO_GAINS = {
    "FL": (1, 0),
    "FR": (0, 1),
    "FC": (_MINUS_3_DB, _MINUS_3_DB),
    "LFE": (0.5, 0.5),
    "BL": (_MINUS_3_DB, 0),
    "BR": (0, _MINUS_3_DB),
    "FLC": (0.92, 0.38),
    "FRC": (0.38, 0.92),
    "BC": (0.5, 0.5),
    "SL": (_MINUS_3_DB, 0),
    "SR": (0, _MINUS_3_DB),
    "TC": (0.5, 0.5),
    "TFL": (_MINUS_3_DB, 0),
    "TFC": (0.5, 0.5),
    "TFR": (0, _MINUS_3_DB),
    "TBL": (_MINUS_3_DB, 0),
    "TBC": (0.5, 0.5),
    "TBR": (0, _MINUS_3_DB),
}
_DEFAULT_LAYOUTS = (
    "FC",
    "FL FR",
    "FL FR FC",
    "FL FR BL BR",
    "FL FR FC BL BR",
    "FL FR FC LFE BL BR",
    "FL FR FC LFE BC SL SR",
    "FL FR FC LFE BL BR SL SR",
)


def default_layout(channels: int) -> tuple[str, ...]:
    """Return the layout that players assume when a file states none."""
    return tuple(_DEFAULT_LAYOUTS[channels - 1].split())


def in_wav_order(names: Sequence[str]) -> tuple[str, ...]:
    """Return these loudspeakers in the order of WAV and FLAC, or () if those formats lack one of them."""
    known = tuple(name for name in _STEREO_GAINS if name in names)
    return known if len(known) == len(names) else ()


def mixing_matrix(layout: Sequence[str], onto: Sequence[str]) -> np.ndarray:
    """Return gains (len(onto), len(layout)). A channel keeps its loudspeaker, or goes to the front pair."""
    if len(layout) == 1 and not (len(onto) > 2 and "FC" in onto):
        return np.ones((len(onto), 1), np.float32)
    gains = np.zeros((len(onto), len(layout)), np.float32)
    for channel, name in enumerate(layout):
        if name in onto:
            gains[onto.index(name), channel] = 1
        else:
            gains[:2, channel] = _STEREO_GAINS[name][: len(onto)]
    return gains


def downmix(audio: np.ndarray, speakers: Sequence[str] = ()) -> np.ndarray:
    """Mix (channels, samples) down to (2, samples), with the centre in the middle. Mono stays mono.

    The gains are fixed, so stems still add up to their mixture, and the result may pass full scale.

    Args:
        speakers: A recording's `details.speakers`. The default is the usual layout of that many channels.
    """
    audio = as_channels(audio, "The audio")
    if len(audio) <= 2:
        return audio
    return (
        mixing_matrix(check_channel_layout(speakers, len(audio)) or default_layout(len(audio)), ("FL", "FR"))
        @ audio
    )


def check_channel_layout(speakers: Sequence[str], channels: int) -> tuple[str, ...]:
    """Refuse a layout that does not name this many loudspeakers in WAV's order. An empty one passes."""
    if not isinstance(speakers, list | tuple) or (
        speakers and (len(speakers) != channels or in_wav_order(speakers) != tuple(speakers))
    ):
        raise SepcoreError(f"speakers must name {channels} of {', '.join(_STEREO_GAINS)}, in that order.")
    return tuple(speakers)
