"""Running the network along a recording, window by window, while each voice stays in its stem.

The network puts strangers in any order, which is known as the permutation problem. So a short, clear sample
of each stem is played to it in front of every window, and the output that takes a sample is that sample's
voice. Unlike matching the windows where they overlap, this survives turn-taking and pauses of any length.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sepcore.diarisation.features import read_power
from sepcore.models.base import Enrolment, WholeRecording
from sepcore.models.neural.roles import allowed_orders
from sepcore.networks.speech import predict_masks
from sepcore.stft import model_transform

# In frames of 16 ms.
WINDOW = 640
OVERLAP = 32
SAMPLE = 96

_ENROLMENT_WINDOWS = 3
_FAINT = 0.15  # of the best sample's clarity: below it, a sample is leakage from another voice
_CLEARER = 1.2  # how much clearer a new sample must be to replace the one held


def enrol_by_tracking(
    whole: WholeRecording, roles: Sequence[str], *, denoised: bool = False
) -> dict[int, Enrolment]:
    """Sample each voice in the loudest windows, which settles the stems' order for every block."""
    length = WINDOW * model_transform(whole.rate).hop
    enrolments: dict[int, Enrolment] = {}
    if whole.audio.shape[1] > length and len(allowed_orders(roles)) > 1:
        levels = np.array(
            [_energy(whole.audio[:, at : at + length]) for at in range(0, whole.audio.shape[1], length)]
        )
        for window in np.argsort(-levels)[: min(_ENROLMENT_WINDOWS, len(levels) // 2)].tolist():
            power = read_power(
                whole.audio, whole.rate, window * WINDOW, (window + 1) * WINDOW, denoised=denoised
            )
            _window_masks(power, roles, enrolments)
    return enrolments


def track(
    power: np.ndarray, roles: Sequence[str], enrolments: Mapping[int, Enrolment] | None = None
) -> np.ndarray:
    """Return masks (roles, frames, bins) for a mixture's power (frames, bins) of any length."""
    clearest = dict(enrolments or {})
    return in_windows(len(power), WINDOW, lambda span: _window_masks(power[span], roles, clearest))


def in_windows(frames: int, longest: int, masks_in: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Join the masks (stems, frames, bins) of equal windows, each of which fades into the next."""
    count = max(1, -(-(frames - OVERLAP) // (longest - OVERLAP)))
    edges = [(frames - OVERLAP) * number // count for number in range(count + 1)]
    fade = np.linspace(0, 1, OVERLAP, dtype=np.float32)[:, None]
    pieces: list[np.ndarray] = []
    for start, following in itertools.pairwise(edges):
        masks = masks_in(slice(start, following + OVERLAP))
        if pieces:
            pieces[-1], before = np.split(pieces[-1], [-OVERLAP], axis=1)
            masks[:, :OVERLAP] = before + fade * (masks[:, :OVERLAP] - before)
        pieces.append(masks)
    return np.concatenate(pieces, axis=1)


def _energy(audio: np.ndarray) -> float:
    return float(audio.var()) * audio.size


def _window_masks(window: np.ndarray, roles: Sequence[str], enrolments: dict[int, Enrolment]) -> np.ndarray:
    """Return the masks in the order of `enrolments`, which gains any clearer sample that the window has."""
    orders = allowed_orders(roles)
    if len(orders) == 1:
        return predict_masks(window, roles)
    clearest = max((each.clarity for each in enrolments.values()), default=0)
    known = {stem: each for stem, each in enrolments.items() if each.clarity > _FAINT * clearest}
    masks = predict_masks(np.concatenate([*(each.sample for each in known.values()), window]), roles)
    affinity = np.zeros((len(roles), len(roles)))  # (stem, output)
    for stem, each in known.items():
        over_sample, masks = np.split(masks, [len(each.sample)], axis=1)
        affinity[stem] = np.tensordot(over_sample, each.sample) / each.sample.sum() * each.clarity / clearest
    masks = masks[max(orders, key=lambda order: affinity[:, order].trace())]
    _keep_clearest(window, masks, roles, enrolments)
    return masks


def _keep_clearest(
    window: np.ndarray, masks: np.ndarray, roles: Sequence[str], enrolments: dict[int, Enrolment]
) -> None:
    energy = np.vecdot(masks**2, window)
    purity = energy / (np.vecdot(masks, window) + np.float32(1e-30))
    for stem, role in enumerate(roles):
        clarity = np.convolve(
            np.sqrt(energy[stem]) * purity[stem] ** 4, np.ones(min(SAMPLE, len(window))), "valid"
        )
        held = enrolments[stem].clarity if stem in enrolments else 0
        if role != "background" and clarity.max() > _CLEARER * held:
            span = slice(clarity.argmax(), clarity.argmax() + SAMPLE)
            enrolments[stem] = Enrolment(window[span] * masks[stem, span] ** 2, clarity=float(clarity.max()))
