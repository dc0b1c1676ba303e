"""Diarising a recording from its features, and saying when the result is doubtful."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sepcore.diarisation import tuning
from sepcore.diarisation.activity import as_turns, fill_pauses, smoothed, speaker_activity
from sepcore.diarisation.channels import activity_by_channel
from sepcore.diarisation.clustering import Clusters, cluster_speakers
from sepcore.diarisation.features import Features
from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation, is_anonymous
from sepcore.diarisation.turns import activity
from sepcore.errors import SepcoreError
from sepcore.networks.speech import SLOTS


def diarise(features: Features, request: SpeakerRequest) -> Diarisation:
    """Find who speaks when. This is quick, so it can run again whenever a user fixes a turn."""
    if late := [turn for turn in request.turns if turn.start >= features.seconds]:
        raise SepcoreError(
            f"A turn of {late[0].person!r} starts at {late[0].start:g} s, but the recording lasts "
            f"{features.seconds:.1f} s. Times must be in seconds, and from this recording."
        )
    named, count, is_speech = request.names, request.count, features.is_speech
    if is_speech.sum() * features.step_seconds < tuning.LEAST_SPEECH_SECONDS and not (count or named):
        raise SepcoreError("No speech was found in the recording, so there are no people to count.")
    fixed = activity(request.turns, named, features.times)
    all_fixed = is_speech[fixed.any(axis=1)].sum() >= tuning.FULL_COVERAGE * is_speech.sum()
    if named and all_fixed:
        count = count or len(named)

    found = _find_speakers(features, count, fixed)
    notes = []
    if isinstance(found, _Speakers):
        clusters, active = found
    else:
        count = found
        notes = _why_no_turns(count, features)
        clusters = Clusters(np.full((len(is_speech), count), 1 / count, np.float32), np.zeros((count, count)))
        active = np.tile(fill_pauses(is_speech)[:, None], count)

    fixed = np.pad(fixed, ((0, 0), (0, active.shape[1] - len(named))))
    active = np.where(fixed.any(axis=1, keepdims=True), fixed, active)
    first_steps = np.where(active.any(axis=0), active.argmax(axis=0), len(active))
    order = np.argsort(first_steps, kind="stable")
    speakers = _names(named, order)
    posteriors, active, fixed = (each[:, order] for each in (clusters.posteriors, active, fixed))
    if not (notes or all_fixed):
        notes = _doubts(
            speakers, clusters.distinctness[np.ix_(order, order)] < (0 if count else tuning.SURE_ODDS), active
        )
    if not count and clusters.boldest_merge > -tuning.SURE_ODDS:
        notes.append("Two voices that sound alike may have been taken for one. If so, say how many speak.")
    alone = active & (active.sum(axis=1, keepdims=True) == 1)
    if len(speakers) > SLOTS and not alone.any():  # without turns, the network has no output for the others
        raise SepcoreError(
            f"There is too little speech to tell {len(speakers)} people apart. Each must speak alone."
        )
    return Diarisation(
        speakers=speakers,
        turns=as_turns(speakers, active, features),
        notes=tuple(notes),
        stands_in=features.segmentation.stands_in,
        has_clear_turns=bool(alone.any()),
        times=features.times,
        speech=features.segmentation.speech,
        posteriors=posteriors,
        active=active,
        fixed=fixed,
        clarity=alone
        * posteriors
        * (features.segmentation.speech * (1 - features.segmentation.overlap))[:, None],
    )


class _Speakers(NamedTuple):
    clusters: Clusters
    active: np.ndarray


def _find_speakers(features: Features, count: int | None, fixed: np.ndarray) -> _Speakers | int:
    """Return the speakers and when each is active, or only their number if they have no clear turns."""
    named, segmentation = fixed.shape[1], features.segmentation
    crowded = _is_crowded(features) and count in (None, 2, 3) and not named
    if crowded:  # only a microphone for each speaker can still give turns
        features = replace(features, segmentation=replace(segmentation, overlap=0 * segmentation.overlap))
    if not (clusters := cluster_speakers(features, count, fixed)):
        return count or max(named, 2 if crowded else 1)
    active = speaker_activity(clusters.posteriors, features.is_speech, features.segmentation.overlap > 0.5)
    alone = active & (active.sum(axis=1, keepdims=True) == 1)
    if (by_channel := activity_by_channel(features.levels, alone)) is not None:
        main = speaker_activity(clusters.posteriors, features.is_speech, np.zeros_like(features.is_speech))
        return _Speakers(clusters, main | smoothed(by_channel & features.is_speech[:, None]))
    if crowded:
        return count or 2
    return active.shape[1] if not named and _is_too_brief(alone, features) else _Speakers(clusters, active)


def _is_crowded(features: Features) -> bool:
    return features.segmentation.crowding > tuning.MOSTLY_OVERLAP


def _is_too_brief(alone: np.ndarray, features: Features) -> bool:
    """Whether someone in a short clip hardly speaks alone. The network then does better unaided."""
    is_short = features.seconds < tuning.SHORT_CLIP_SECONDS
    least_seconds = alone.sum(axis=0).min() * features.step_seconds
    return alone.shape[1] in (2, 3) and is_short and least_seconds < tuning.LEAST_ALONE_SECONDS


def _names(named: Sequence[str], order: np.ndarray) -> tuple[str, ...]:
    """Name the speakers in this order. Anonymous names that came back in a file of turns are given anew."""
    kept = ["" if is_anonymous(name) else name for name in named] + [""] * len(order)
    return tuple(kept[speaker] or f"person{number}" for number, speaker in enumerate(order, 1))


def _why_no_turns(count: int, features: Features) -> list[str]:
    if not features.is_speech.any():
        return ["No speech was found, so the stems are not people's voices."]
    cause = (
        "The people talk over each other most of the time"
        if _is_crowded(features)
        else "Someone speaks alone too briefly"
    )
    return [f"{cause}, so their turns could not be found, and a voice may change stems."] if count > 1 else []


def _doubts(speakers: Sequence[str], alike: np.ndarray, active: np.ndarray) -> list[str]:
    has_turns = active.any(axis=0)
    silent = [
        f"No turn was found for {speakers[speaker]}." for speaker in np.flatnonzero(~has_turns).tolist()
    ]
    return silent + [
        f"{speakers[first]} and {speakers[second]} sound too alike to tell apart with confidence, and may be "
        "one person. Mark a few turns of each to settle it."
        for first, second in np.argwhere(np.triu(alike & np.outer(has_turns, has_turns), 1))
    ]
