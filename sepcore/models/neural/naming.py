"""Two named sources who take turns are diarised as any two people are, and only then given their names."""

from collections.abc import Mapping, Sequence

import numpy as np

from sepcore.diarisation import tuning
from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation
from sepcore.models.base import Enrolment, Prepared, WholeRecording
from sepcore.models.neural.conversation import enrol
from sepcore.models.neural.guided import Guide
from sepcore.networks.speech import predict_masks
from sepcore.sources.source import Source

_CLEAR_CONTRAST = 0.3  # between the two voices' mean masks in the woman's output
_CLEAR_LIKENESS = 0.15  # a smaller difference is mostly one person, recorded in two ways


def is_woman_and_man(sources: Sequence[Source]) -> bool:
    return sorted(_names(sources)) == ["female", "male"] and all(source.bundled for source in sources)


def prepare_by_sex(whole: WholeRecording) -> Prepared:
    """Without two speakers who each have clear turns, the network alone tells the sexes apart."""
    if not (diarisation := _clear_turns(whole)):
        return Prepared(whole.sources)
    if diarisation.notes:
        note = "A woman and a man could not both be found, so one person may be spread over both stems."
        return Prepared(whole.sources, notes=(note,))
    enrolments = enrol(whole, diarisation)
    contrast = _contrast(enrolments[0].sample, enrolments[1].sample)
    in_order = (contrast > 0) == (_names(whole.sources)[0] == "female")
    note = "The two voices differ little in whether they sound like a woman's, so their names may be swapped."
    return _named(
        whole, diarisation, enrolments, in_order, (note,) if abs(contrast) < _CLEAR_CONTRAST else ()
    )


def prepare_by_voice(whole: WholeRecording) -> Prepared:
    """Without two speakers who each have clear turns and resemble one source, the `Guide` does it all."""
    guide = Guide(whole.sources)
    if guide.has_two_voices and (diarisation := _clear_turns(whole)) and not diarisation.notes:
        first, second = guide.likeness(diarisation.embeddings.T)
        if abs(first - second) > _CLEAR_LIKENESS:
            return _named(whole, diarisation, enrol(whole, diarisation), first > second)
    return Prepared(whole.sources)


def _clear_turns(whole: WholeRecording) -> Diarisation | None:
    if whole.audio.shape[1] < tuning.SHORT_CLIP_SECONDS * whole.rate:
        return None
    diarisation = whole.diarise(SpeakerRequest(2))
    return diarisation if diarisation.has_clear_turns else None


def _names(sources: Sequence[Source]) -> list[str]:
    return [source.name for source in sources if not source.is_background]


def _named(
    whole: WholeRecording,
    diarisation: Diarisation,
    enrolments: Mapping[int, Enrolment],
    in_order: bool,
    notes: tuple[str, ...] = (),
) -> Prepared:
    order = [0, 1] if in_order else [1, 0]
    by_stem = {stem: enrolments[speaker] for stem, speaker in enumerate(order)}
    return Prepared(whole.sources, diarisation.relabelled(order, _names(whole.sources)), by_stem, notes)


def _contrast(first: np.ndarray, second: np.ndarray) -> float:
    """Return how much more of the first sample than of the second goes to the woman's output."""
    if not (first.any() and second.any()):
        return 0
    first, second = first / first.mean(), second / second.mean()
    hers = np.split(predict_masks(np.concatenate([first, second]), ("female", "male"))[0], [len(first)])
    return float(np.average(hers[0], weights=first) - np.average(hers[1], weights=second))
