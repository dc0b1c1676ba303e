"""Diarising a recording from its features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepcore.diarisation import doubts, tuning
from sepcore.diarisation.activity import (
    across_pauses,
    alone,
    as_turns,
    fill_pauses,
    smoothed,
    speaker_activity,
)
from sepcore.diarisation.channels import activity_by_channel, dominant_channels
from sepcore.diarisation.clustering import Clusters, cluster_speakers
from sepcore.diarisation.features import Features
from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation, is_anonymous
from sepcore.errors import SepcoreError
from sepcore.networks.speech import SLOTS


class _Speakers(NamedTuple):
    """`in_turn` and `active` are bool (steps, speakers). The second also allows for unlikely overlaps."""

    clusters: Clusters
    in_turn: np.ndarray
    active: np.ndarray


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
    fixed, silent = request.marked(features.times)
    all_fixed = is_speech[fixed.any(axis=1) | silent].sum() >= tuning.FULL_COVERAGE * is_speech.sum()
    if named and all_fixed:
        count = count or len(named)

    notes = []
    found = _find_speakers(features, count, fixed)
    if isinstance(found, int) and not named:
        found = _one_in_each_channel(features, found) or found
    if isinstance(found, int):
        notes, found = doubts.without_turns(found, features), _all_at_once(found, is_speech)
    fixed = np.pad(fixed, ((0, 0), (0, found.active.shape[1] - len(named))))
    is_marked = (fixed.any(axis=1) | silent)[:, None]
    in_turn, active = (np.where(is_marked, fixed, each) for each in found[1:])
    order = np.argsort(np.where(in_turn.any(axis=0), in_turn.argmax(axis=0), len(in_turn)), kind="stable")
    speakers, clusters = _names(named, order), found.clusters.reordered(order)
    in_turn, active, fixed = (each[:, order] for each in (in_turn, active, fixed))
    if len(speakers) > SLOTS and not alone(active).any():  # the network has no output for the others
        raise SepcoreError(
            f"There is too little speech to tell {len(speakers)} people apart. Each must speak alone."
        )
    if not count and not notes:
        notes = doubts.about_the_count(speakers, clusters, fixed, features)
    elif not (notes or all_fixed):
        notes = doubts.about_the_speakers(speakers, clusters, in_turn)
    return Diarisation(
        speakers=speakers,
        turns=as_turns(speakers, in_turn, features),
        notes=tuple(notes),
        stands_in=features.segmentation.stands_in,
        has_clear_turns=bool(alone(active).any()),
        times=features.times,
        speech=features.segmentation.speech,
        posteriors=across_pauses(clusters.posteriors, active),
        in_turn=in_turn,
        active=active,
        fixed=fixed,
        clarity=alone(active) * clusters.posteriors * features.segmentation.speech[:, None],
    )


def _find_speakers(features: Features, count: int | None, fixed: np.ndarray) -> _Speakers | int:
    """Return the speakers and when each is active, or only their number if they have no clear turns."""
    named, is_speech, overlap = fixed.shape[1], features.is_speech, features.segmentation.overlap
    if features.segmentation.is_crowded and count in (None, 2, 3) and not named:
        return count or 2
    if not (clusters := cluster_speakers(features, count, fixed)):
        return count or max(named, 1)
    main, in_turn, active = (
        speaker_activity(clusters.posteriors, is_speech, overlap > probability)
        for probability in (1, 0.5, tuning.POSSIBLE_OVERLAP)
    )
    if (by_channel := activity_by_channel(features.levels, alone(active))) is not None:
        in_turn = main | smoothed(by_channel & is_speech[:, None])
        return _Speakers(clusters, in_turn, in_turn)
    if not named and _is_too_brief(active, features):
        return active.shape[1]
    return _Speakers(clusters, in_turn, active)


def _one_in_each_channel(features: Features, count: int) -> _Speakers | None:
    """People who talk at once, or only briefly, still have turns if each has a microphone."""
    if count != features.levels.shape[1]:
        return None
    is_speech = features.is_speech[:, None]
    active = activity_by_channel(features.levels, dominant_channels(features.levels) & is_speech)
    if active is None:
        return None
    posteriors = (active + np.float32(1e-3)) / (active + np.float32(1e-3)).sum(axis=1, keepdims=True)
    return _Speakers(
        Clusters(posteriors, np.full((count, count), np.inf)), smoothed(active & is_speech), active
    )


def _all_at_once(count: int, is_speech: np.ndarray) -> _Speakers:
    active = np.tile(fill_pauses(is_speech)[:, None], count)
    return _Speakers(
        Clusters(np.full(active.shape, 1 / count, np.float32), np.zeros((count, count))), active, active
    )


def _is_too_brief(active: np.ndarray, features: Features) -> bool:
    """Whether someone in a short clip hardly speaks alone. The network then does better unaided."""
    is_short = features.seconds < tuning.SHORT_CLIP_SECONDS
    least_seconds = alone(active).sum(axis=0).min() * features.step_seconds
    return active.shape[1] in (2, 3) and is_short and least_seconds < tuning.LEAST_ALONE_SECONDS


def _names(named: Sequence[str], order: np.ndarray) -> tuple[str, ...]:
    """Name the speakers in this order. Anonymous names that came back in a file of turns are given anew."""
    kept = ["" if is_anonymous(name) else name for name in named] + [""] * len(order)
    return tuple(kept[speaker] or f"person{number}" for number, speaker in enumerate(order, 1))
