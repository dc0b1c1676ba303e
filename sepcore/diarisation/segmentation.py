"""Segmentation: when anyone speaks, when two do, and which steps of a window share a voice."""

from dataclasses import dataclass

import numpy as np

from sepcore.diarisation import tuning
from sepcore.networks.segmentation import FOLDER_VARIABLE

STAND_IN_NOTE = (
    "The bundled speech detector stands in for pyannote's, which could not be downloaded, so noise may pass "
    f"for a person. Connect to the internet for one run, or set {FOLDER_VARIABLE}."
)

_SUREST = 0.002  # neither detector's probability counts as nearer than this to 0 or 1


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The answers of a detector that reads a recording in overlapping windows.

    Attributes:
        speech, overlap: (steps,), the probability that anyone speaks, and that two do.
        crowding: The share of the speech in which two speak.
        window_steps: (windows, length), the steps in each window.
        local: (windows, length, local speakers), the probability that each speaks. A *local* speaker is a
            voice that is told from the others within one window. The bundled detector finds none.
    """

    speech: np.ndarray
    overlap: np.ndarray
    crowding: float
    window_steps: np.ndarray
    local: np.ndarray

    @classmethod
    def join(cls, window_steps: np.ndarray, activities: np.ndarray) -> "Segmentation":
        """Join windows whose columns are speech, overlap, and then any local speakers."""
        speech, overlap = average_windows(window_steps, activities[..., :2]).T
        return cls(speech, overlap, _mean_where(overlap, speech > 0.5), window_steps, activities[..., 2:])

    @property
    def is_crowded(self) -> bool:
        return self.crowding > tuning.MOSTLY_OVERLAP

    @property
    def stands_in(self) -> bool:
        return not self.local.shape[-1]

    def shared_steps(self, memberships: np.ndarray) -> np.ndarray:
        """Return how many steps each local speaker has alone in each cluster, (windows, local, clusters)."""
        return self.local.mT @ memberships[self.window_steps]

    def exclusions(self, memberships: np.ndarray) -> np.ndarray:
        """Return log likelihoods (steps, clusters) against a cluster that another local speaker fills.

        This places a reply that is too short to be recognised: it is not the voice that spoke before it.
        """
        shared = self.shared_steps(memberships)
        claims = np.log1p(-shared / (shared.sum(axis=2, keepdims=True) + tuning.LOCAL_PRIOR))
        by_others = claims.sum(axis=1, keepdims=True) - claims
        return tuning.EXCLUSION * average_windows(self.window_steps, self.local @ by_others)

    def separateness(self, memberships: np.ndarray) -> np.ndarray:
        """Return, from −1 to 1, how far two clusters are different local speakers in shared windows."""
        shared = np.sqrt(self.shared_steps(memberships))
        totals = shared.sum(axis=1)
        together, pairs = np.einsum("wli,wlj->ij", shared, shared), totals.T @ totals
        return (pairs - 2 * together) / (pairs + tuning.LOCAL_PRIOR)


def average_windows(window_steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Turn (windows, length, columns) into (steps, columns). A window counts most in its middle."""
    steps, taper = window_steps.ravel(), np.tile(np.hanning(values.shape[1] + 2)[1:-1], len(values))
    sums = [np.bincount(steps, taper * column.ravel()) for column in np.moveaxis(values, 2, 0)]
    return (np.stack(sums, axis=1) / np.bincount(steps, taper)[:, None]).astype(np.float32)


def confirmed(activities: np.ndarray, bundled: np.ndarray) -> np.ndarray:
    """Check pyannote's `activities` against the bundled detectors'. Both are (windows, length, columns).

    pyannote's network can take an engine or music for a voice, and can miss or invent an overlap. The bundled
    ones seldom err in the same place. They waver from word to word, so they count by their means nearby.
    """
    from scipy.ndimage import uniform_filter1d
    from scipy.special import expit, logit

    speech, checked = activities[..., 0], activities.copy()
    overlaps = [activities[..., 1], uniform_filter1d(bundled[..., 1], tuning.OVERLAP_STEPS)]
    checked[..., 1] = expit(logit(np.clip(overlaps, _SUREST, 1 - _SUREST)).mean(axis=0))
    agreed, claimed = uniform_filter1d([speech * bundled[..., 0], speech], tuning.CONFIRMING_STEPS)
    return checked * (agreed >= tuning.LEAST_AGREEMENT * claimed)[..., None]


def corrected(bundled: Segmentation, level: np.ndarray) -> Segmentation:
    """Correct the bundled detector for what it has not been trained on. `level` is each step's power."""
    speech = bundled.speech.copy()
    # The networks normalise each window's level, so a long silence could pass for a whisper.
    speech *= level > tuning.FAINTEST_SPEECH * _mean_where(level, speech > 0.5)
    # A melody can pass for speech now and then, but never surely.
    speech *= (speech > tuning.SURE_SPEECH).sum() >= tuning.SURE_SPEECH_SHARE * (speech > 0.5).sum()
    # Echoes raise the odds of overlap, so these are scaled until their median is that of a dry room.
    dry, overlap = tuning.DRY_ROOM_OVERLAP, bundled.overlap
    median = max(dry, float(np.median(overlap[speech > 0.5])) if (speech > 0.5).any() else 0)
    scaled = overlap * (1 - median) / median * dry / (1 - dry) / tuning.OVERLAP_BIAS
    overlap = scaled / (scaled + 1 - overlap + np.float32(1e-9))
    return Segmentation(speech, overlap, bundled.crowding, bundled.window_steps, bundled.local)


def _mean_where(values: np.ndarray, flags: np.ndarray) -> float:
    return float(values @ flags / max(1, flags.sum()))
