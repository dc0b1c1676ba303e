"""A second separation of a recording's excerpts, which any result for that recording is compared with."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sepcore.evaluation.blind.cues import TRANSFORM, Sound, Split, cues
from sepcore.evaluation.blind.kinds import BACKGROUNDS, Subject
from sepcore.evaluation.matching import match_stems
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.pipeline import separate
from sepcore.stft import power

# Told this rate, the default model hears everything 9 % higher and faster. So it errs in other places than it
# did in its own result, which it could otherwise only agree with.
_TOLD_RATE = 17_500
_IN_TURNS_DB = 8  # how unlike the voices' envelopes are; talking at once rarely reaches it


class SecondOpinion:
    """Of a mixture that is float32 (samples,) at 16 kHz, and not silent."""

    def __init__(self, mixture: np.ndarray, subject: Subject) -> None:
        self.mixture = mixture
        self.subject = subject
        spectrum = TRANSFORM.forward(mixture)
        self._scale = np.float32(1 / np.sqrt(power(spectrum).mean(dtype=float)))
        self._heard = Sound(spectrum * self._scale)
        self.stems = separate(mixture, _TOLD_RATE, subject.sources).stems

    @cached_property
    def kind(self) -> str:
        """One of `KINDS`."""
        if self.subject.kind != "voices":
            return self.subject.kind
        apart = np.mean([self._split(stem).description["apart in time"] for stem in self.stems])
        return "conversation" if apart > _IN_TURNS_DB else "voices"

    def cues(self, stems: np.ndarray, names: Sequence[str]) -> list[dict[str, float]]:
        """For each of the stems (stems, samples), which have these plain names."""
        # A song's parts are what their names say. People come in any order.
        known = (FOUR_STEMS, names) if self.kind == "song" else ((), ())
        match = match_stems(self.stems, stems, reference_names=known[0], stem_names=known[1], align=False)
        shared = {"stems": float(np.log(len(stems)))} | {
            f"is {kind}": float(kind == self.kind)
            for kind in ("conversation", "background", "trained", "song")
        }
        return [
            cues(self._split(stem), self._split(other))
            | shared
            | {"is behind speech": float(name in BACKGROUNDS)}
            | {f"is {part}": float(name == part) for part in ("vocals", "drums", "bass")}
            for stem, other, name in zip(stems, match.truths(self.stems), names, strict=True)
        ]

    def _split(self, part: np.ndarray) -> Split:
        return Split(self._heard, Sound(TRANSFORM.forward(part) * self._scale))
