"""A recording's excerpts, and a second separation of them that any of its results can be compared with."""

from collections.abc import Sequence

import numpy as np

from sepcore.blind.cues import TRANSFORM, Sound, Split, compared_cues, own_cues
from sepcore.blind.kinds import BACKGROUNDS, Subject
from sepcore.lazy import cached_property
from sepcore.metrics.matching import match_stems
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.pipeline import separate
from sepcore.stft import power

# Told this rate, the default model hears everything 9 % higher and faster. So it errs in other places than it
# did in its own result, which it could otherwise only agree with.
_TOLD_RATE = 17_500


class Comparer:
    """For a mixture that is float32 (samples,) at 16 kHz, and not silent.

    Its methods take stems (stems, samples) and their plain names, and give cues for each.
    """

    def __init__(self, mixture: np.ndarray, subject: Subject) -> None:
        self._mixture, self._subject = mixture, subject
        spectrum = TRANSFORM.forward(mixture)
        self._scale = np.float32(1 / np.sqrt(power(spectrum).mean(dtype=float)))
        self._heard = Sound(spectrum * self._scale)

    @cached_property
    def _opinion(self) -> np.ndarray:
        return separate(self._mixture, _TOLD_RATE, self._subject.sources).stems

    def alone(self, stems: np.ndarray, names: Sequence[str]) -> list[dict[str, float]]:
        """Without separating anything."""
        return self._own(list(map(self._split, stems)), names)

    def with_opinion(self, stems: np.ndarray, names: Sequence[str]) -> list[dict[str, float]]:
        """Those cues and more. The first call separates the mixture."""
        # A song's parts are what their names say. People come in any order.
        known = (FOUR_STEMS, names) if self._subject.kind == "song" else ((), ())
        match = match_stems(self._opinion, stems, reference_names=known[0], stem_names=known[1], align=False)
        splits, others = list(map(self._split, stems)), map(self._split, match.truths(self._opinion))
        return [
            own | compared_cues(split, other)
            for own, split, other in zip(self._own(splits, names), splits, others, strict=True)
        ]

    def _own(self, splits: Sequence[Split], names: Sequence[str]) -> list[dict[str, float]]:
        shared = {"stems": float(np.log(len(splits)))} | {
            f"is {kind}": float(kind == self._subject.kind) for kind in ("background", "trained")
        }
        return [
            own_cues(split)
            | shared
            | {"is behind speech": float(name in BACKGROUNDS)}
            | {f"is {part}": float(name == part) for part in FOUR_STEMS}
            for split, name in zip(splits, names, strict=True)
        ]

    def _split(self, part: np.ndarray) -> Split:
        return Split(self._heard, Sound(TRANSFORM.forward(part) * self._scale))
