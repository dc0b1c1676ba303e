"""Which loudspeaker each channel is for."""

from collections.abc import Sequence

import numpy as np

from sepcore.audio.arrays import as_channels
from sepcore.errors import SepcoreError

_HALF = 0.5**0.5
# In WAV's order, with each one's share in the left and the right ear (ITU-R BS.775). That leaves out the
# LFE channel; here it stays, so that no part of a stem is beyond hearing.
_EARS = {
    "FL": (1, 0),
    "FR": (0, 1),
    "FC": (_HALF, _HALF),
    "LFE": (0.5, 0.5),
    "BL": (_HALF, 0),
    "BR": (0, _HALF),
    "FLC": (0.92, 0.38),
    "FRC": (0.38, 0.92),
    "BC": (0.5, 0.5),
    "SL": (_HALF, 0),
    "SR": (0, _HALF),
    "TC": (0.5, 0.5),
    "TFL": (_HALF, 0),
    "TFC": (0.5, 0.5),
    "TFR": (0, _HALF),
    "TBL": (_HALF, 0),
    "TBC": (0.5, 0.5),
    "TBR": (0, _HALF),
}
_USUAL = (
    "FC",
    "FL FR",
    "FL FR FC",
    "FL FR BL BR",
    "FL FR FC BL BR",
    "FL FR FC LFE BL BR",
    "FL FR FC LFE BC SL SR",
    "FL FR FC LFE BL BR SL SR",
)


def usual_speakers(channels: int) -> tuple[str, ...]:
    """What players assume when a file states no layout."""
    return tuple(_USUAL[channels - 1].split())


def in_wav_order(names: Sequence[str]) -> tuple[str, ...]:
    """These speakers in the order in which WAV and FLAC store them; none if those cannot name them all."""
    known = tuple(name for name in _EARS if name in names)
    return known if len(known) == len(names) else ()


def routing(speakers: Sequence[str], onto: Sequence[str]) -> np.ndarray:
    """(onto, speakers) gains. Each channel keeps its speaker, or else goes to the front pair."""
    if len(speakers) == 1 and not (len(onto) > 2 and "FC" in onto):
        return np.ones((len(onto), 1), np.float32)
    gains = np.zeros((len(onto), len(speakers)), np.float32)
    for channel, name in enumerate(speakers):
        if name in onto:
            gains[onto.index(name), channel] = 1
        else:
            gains[:2, channel] = _EARS[name][: len(onto)]
    return gains


def downmix(audio: np.ndarray, speakers: Sequence[str] = ()) -> np.ndarray:
    """(channels, samples) for two loudspeakers, with the centre in the middle. Mono and stereo stay as is.

    The gains are fixed, so stems still add up to their mixture, and the result may pass full scale.

    Args:
        speakers: A recording's `details.speakers`; by default the usual ones for that many channels.
    """
    audio = as_channels(audio, "The audio")
    if len(audio) <= 2:
        return audio
    return routing(check_speakers(speakers, len(audio)) or usual_speakers(len(audio)), ("FL", "FR")) @ audio


def check_speakers(speakers: Sequence[str], channels: int) -> tuple[str, ...]:
    if not isinstance(speakers, list | tuple) or (
        speakers and (len(speakers) != channels or in_wav_order(speakers) != tuple(speakers))
    ):
        raise SepcoreError(f"speakers must name {channels} of {', '.join(_EARS)}, in that order.")
    return tuple(speakers)
