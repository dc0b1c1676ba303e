"""A woman and a man who take turns are diarised as any two people are, and only then told apart by sex."""

from collections.abc import Sequence

import numpy as np

from sepcore.diarisation import tuning
from sepcore.diarisation.request import SpeakerRequest
from sepcore.models.base import Prepared, WholeRecording
from sepcore.models.neural.conversation import enrol
from sepcore.networks.speech import predict_masks
from sepcore.sources.source import Source

_CLEAR_CONTRAST = 0.3  # between the two voices' mean masks in the woman's output


def is_woman_and_man(sources: Sequence[Source]) -> bool:
    people = sorted(source.name for source in sources if not source.is_background)
    return people == ["female", "male"] and all(source.bundled for source in sources)


def prepare_by_sex(whole: WholeRecording) -> Prepared:
    """Without two speakers who each have clear turns, the network alone tells the sexes apart."""
    if whole.audio.shape[1] < tuning.SHORT_CLIP_SECONDS * whole.rate:
        return Prepared(whole.sources)
    diarisation = whole.diarise(SpeakerRequest(2))
    if not diarisation.has_clear_turns:
        return Prepared(whole.sources)
    if diarisation.notes:
        note = "A woman and a man could not both be found, so one person may be spread over both stems."
        return Prepared(whole.sources, notes=(note,))
    enrolments = enrol(whole, diarisation)
    contrast = _contrast(enrolments[0].sample, enrolments[1].sample)
    names = [source.name for source in whole.sources if not source.is_background]
    order = [0, 1] if (contrast > 0) == (names[0] == "female") else [1, 0]
    note = "The two voices differ little in whether they sound like a woman's, so their names may be swapped."
    return Prepared(
        whole.sources,
        diarisation.relabelled(order, names),
        {stem: enrolments[speaker] for stem, speaker in enumerate(order)},
        (note,) if abs(contrast) < _CLEAR_CONTRAST else (),
    )


def _contrast(first: np.ndarray, second: np.ndarray) -> float:
    """Return how much more of the first sample than of the second goes to the woman's output."""
    if not (first.any() and second.any()):
        return 0
    first, second = first / first.mean(), second / second.mean()
    hers = np.split(predict_masks(np.concatenate([first, second]), ("female", "male"))[0], [len(first)])
    return float(np.average(hers[0], weights=first) - np.average(hers[1], weights=second))
