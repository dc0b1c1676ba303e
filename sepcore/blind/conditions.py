"""The conditions under which an estimate holds. Each function says which one fails, or returns None.

The regressions have seen only mono, undistorted mixtures that hold every source that is named. The limits
were chosen on validation speakers and training songs.
"""

import numpy as np

from sepcore.blind.excerpts import Excerpts
from sepcore.blind.kinds import Content
from sepcore.networks.speech import BINS, predict_embeddings
from sepcore.stft import MODEL_RATE, model_transform, power

IN_TURNS = "It is too far from the true scores for people who talk in turns."

# The song model separates by position too, so even a narrow stereo image changes its stems.
_MAX_LOST_SHARE_OF_SONG = 1e-3
_MAX_LOST_SHARE = 0.1
_MIN_STEM_SHARE = 0.02  # of the mixture's energy; a fainter stem may be nothing but leakage
_MIN_SPEECH_PROBABILITY = 0.75
_SPEECH_SECONDS = 3  # of each voice, which is enough to tell speech from other sound
_IN_TURNS_DB = 8  # how disjoint the voices' envelopes are; talking at once rarely reaches it
_ENVELOPE_STEP = 1024  # samples


def check_mixture(excerpts: Excerpts, content: Content) -> str | None:
    if excerpts.clipped:
        return "The recording is clipped, and the estimate cannot see what that cost."
    if excerpts.lost_share > (_MAX_LOST_SHARE_OF_SONG if content.kind == "song" else _MAX_LOST_SHARE):
        return "It holds only for mono sound, and this recording's channels differ."
    return None


def check_stems(stems: np.ndarray, content: Content) -> str | None:
    """Check stems, (stems, samples) at 16 kHz, that add up to the mixture."""
    voices = stems[content.is_voice]
    if len(voices) > 1 and _take_turns(voices):
        return IN_TURNS
    if stems.var(axis=1).min() < _MIN_STEM_SHARE * stems.sum(axis=0).var():
        return "One stem is nearly empty, and the estimate cannot tell an absent source from a missed one."
    if any(_speech_probability(voice) < _MIN_SPEECH_PROBABILITY for voice in voices):
        return "A stem that should be a voice does not sound like speech."
    return None


def _energies(signals: np.ndarray, step: int) -> np.ndarray:
    whole_steps = signals[..., : signals.shape[-1] // step * step]
    return np.square(whole_steps.reshape(*signals.shape[:-1], -1, step), dtype=float).sum(axis=-1)


def _take_turns(voices: np.ndarray) -> bool:
    own = _energies(voices, _ENVELOPE_STEP)
    rest = (own.sum(axis=0) - own).clip(0)
    shared = np.sqrt(own * rest).sum(axis=1) ** 2 / (own.sum(axis=1) * rest.sum(axis=1) + 1e-300)
    return bool(np.mean(10 * np.log10((1.001 - shared) / (shared + 0.001))) > _IN_TURNS_DB)


def _speech_probability(voice: np.ndarray) -> float:
    """Average the voice activity detector over the loudest few seconds, weighting frames by loudness."""
    length = min(len(voice), _SPEECH_SECONDS * MODEL_RATE)
    start = length * _energies(voice, length).argmax()
    powers = power(model_transform(MODEL_RATE, window="hann").forward(voice[start : start + length]))
    _, speech = predict_embeddings(powers[:, :BINS])
    return float(np.average(speech, weights=np.sqrt(powers[::4].sum(axis=1)) + 1e-30))
