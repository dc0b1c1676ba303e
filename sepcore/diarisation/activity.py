"""From the probability of each speaker to whether each is active, and on to turns."""

from collections.abc import Sequence

import numpy as np

from sepcore.diarisation import tuning
from sepcore.diarisation.features import Features
from sepcore.diarisation.turns import Turn, runs


def speaker_activity(posteriors: np.ndarray, is_speech: np.ndarray, is_overlap: np.ndarray) -> np.ndarray:
    """Return bool (steps, speakers): the main speaker, and in an overlap the two who speak nearest to it."""
    speakers, context = np.arange(posteriors.shape[1]), tuning.OVERLAP_CONTEXT
    active = (posteriors.argmax(axis=1)[:, None] == speakers) & is_speech[:, None]
    for start, stop in runs(is_speech & is_overlap):
        near = np.arange(max(0, start - context), min(len(posteriors), stop + context))
        closeness = np.exp(-4 * np.maximum(start - near, near - stop).clip(0) / context)
        active[start:stop, np.argsort(-(closeness * is_speech[near]) @ posteriors[near])[:2]] = True
    return smoothed(active)


def across_pauses(posteriors: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Let the posteriors fade over each pause, from those active before it to those active after it.

    Nothing tells who made a knock or a rustle, but a breath belongs to the nearest turn.
    """
    if not len(spoken := np.flatnonzero(active.any(axis=1))):
        return posteriors
    shares = active[spoken] / active[spoken].sum(axis=1, keepdims=True)
    faded = np.stack([np.interp(np.arange(len(active)), spoken, own) for own in shares.T], axis=1)
    return np.where(active.any(axis=1, keepdims=True), posteriors, faded.astype(np.float32))


def alone(active: np.ndarray) -> np.ndarray:
    """Keep only the steps of bool (steps, speakers) in which one speaker is active."""
    return active & (active.sum(axis=1, keepdims=True) == 1)


def smoothed(active: np.ndarray) -> np.ndarray:
    """Apply `fill_pauses` to each column of bool (steps, speakers)."""
    return np.stack([fill_pauses(own, active.any(axis=1) & ~own) for own in active.T], axis=1)


def fill_pauses(active: np.ndarray, others_active: np.ndarray | None = None) -> np.ndarray:
    """Fill in one speaker's short pauses, unless someone else speaks in them, and drop the briefest turns."""
    active = active.copy()
    for start, stop in runs(~active):
        interrupted = others_active is not None and others_active[start:stop].sum() > tuning.SHORTEST_TURN
        if start and stop < len(active) and stop - start <= tuning.LONGEST_PAUSE and not interrupted:
            active[start:stop] = True
    for start, stop in runs(active):
        active[start:stop] = stop - start >= tuning.SHORTEST_TURN
    return active


def as_turns(speakers: Sequence[str], active: np.ndarray, features: Features) -> tuple[Turn, ...]:
    edges = np.append(features.times, features.times[-1] + features.step_seconds) - features.step_seconds / 2
    turns = (
        Turn(start, end, speaker)
        for speaker, own in zip(speakers, active.T, strict=True)
        for start, end in edges[runs(own)].clip(0, features.seconds).round(3).tolist()
    )
    return tuple(sorted(turn for turn in turns if turn.end > turn.start))
