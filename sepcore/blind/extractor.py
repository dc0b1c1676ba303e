"""Extracting the features of any stems of one mixture."""

from collections.abc import Sequence

import numpy as np

from sepcore.blind.features import TRANSFORM, Spectrogram, Split, agreement_features, stem_features
from sepcore.blind.kinds import Content
from sepcore.lazy import cached_property
from sepcore.metrics.matching import match_stems
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.pipeline import separate
from sepcore.sources.source import BACKGROUNDS
from sepcore.stft import power

# Speed perturbation: at this rate the audio is 9 % higher and faster, so the default model makes other errors
# than it made in its own stems, with which it would otherwise agree exactly.
_PERTURBED_RATE = 17_500


class FeatureExtractor:
    """An extractor serves one mixture, which is float32 (samples,) at 16 kHz and not silent."""

    def __init__(self, mixture: np.ndarray, content: Content) -> None:
        self._mixture, self._content = mixture, content
        spectrum = TRANSFORM.forward(mixture)
        self._scale = np.float32(1 / np.sqrt(power(spectrum).mean(dtype=float)))
        self._spectrogram = Spectrogram(spectrum * self._scale)

    @cached_property
    def _pseudo_references(self) -> np.ndarray:
        return separate(self._mixture, _PERTURBED_RATE, self._content.sources).stems

    def extract(self, stems: np.ndarray, names: Sequence[str], *, agreement: bool) -> list[dict[str, float]]:
        """Return the features of each of these stems, (stems, samples), given their plain names.

        With `agreement` they are also compared with pseudo-references, which the first such call separates.
        """
        kind, splits = self._content.kind, list(map(self._split, stems))
        features = [
            stem_features(split)
            | {"stems": float(np.log(len(stems))), "is a background": float(name in BACKGROUNDS)}
            | {f"is {each}": float(each == kind) for each in ("background", "trained")}
            | {f"is {each}": float(each == name) for each in FOUR_STEMS}
            for split, name in zip(splits, names, strict=True)
        ]
        if agreement:
            # A song's stems pair by name, and voices come in any order.
            known = (FOUR_STEMS, names) if kind == "song" else ((), ())
            references = self._pseudo_references
            match = match_stems(references, stems, reference_names=known[0], stem_names=known[1], align=False)
            for own, split, reference in zip(features, splits, match.truths(references), strict=True):
                own |= agreement_features(split, self._split(reference))
        return features

    def _split(self, part: np.ndarray) -> Split:
        return Split(self._spectrogram, Spectrogram(TRANSFORM.forward(part) * self._scale))
