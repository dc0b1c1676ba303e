"""The separations of Peharz & Pernkopf's §5, for some mixtures of one pair of speakers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sepcore.metrics import evaluate
from sepcore.metrics.tables import Row
from sepcore.models import get_model
from sepcore.models.base import Prepared
from sepcore.pipeline.stages import analyse, render
from sepcore.settings import Settings
from sepcore.sources.mixing import mix
from sepcore.sources.source import Source
from sepcore.stft import MODEL_RATE

MODELS = ("linear-vq", "max-vq")
MASKS = ("continuous", "binary")
NOISE_DB = (20, 10, 5)


@dataclass(frozen=True, eq=False)
class Voice:
    name: str
    register: str
    source: Source
    utterances: list[np.ndarray]


def separate_mixtures(
    voices: tuple[Voice, Voice], mixtures: Sequence[tuple[int, int]], sizes: Sequence[int], seed: int
) -> list[Row]:
    """Return a row for each separated signal. A mixture is the numbers of its two utterances."""
    rows = []
    prepared = Prepared(tuple(voice.source for voice in voices))
    for numbers, noise_db in product(mixtures, (None, *NOISE_DB)):
        signals = [voice.utterances[number] for voice, number in zip(voices, numbers, strict=True)]
        noise_seed = int(np.random.SeedSequence([seed, *numbers]).generate_state(1)[0])
        mixed = mix(signals, snr_db=noise_db, seed=noise_seed)
        runs = [
            Settings(model=model, size=size, published=True)
            for model, size in product(MODELS, sizes if noise_db is None else sizes[-1:])
        ]
        for settings in (*runs, Settings(model="linear-vq", size=sizes[-1])):
            analysis = analyse(mixed.mixture, MODEL_RATE, get_model(str(settings.model)), settings, prepared)
            for mask in MASKS:
                stems = render(analysis, replace(settings, filter=mask)).stems
                for target, scores in enumerate(
                    evaluate(mixed.references, stems, noise=mixed.noise, align=False)
                ):
                    rows.append(
                        {
                            "target": voices[target].name,
                            "interferer": voices[1 - target].name,
                            "registers": f"{voices[target].register}-{voices[1 - target].register}",
                            "target_utterance": numbers[target],
                            "interferer_utterance": numbers[1 - target],
                            "method": "published" if settings.published else "sepcore",
                            "model": settings.model,
                            "size": settings.size,
                            "mask": mask,
                            "noise_db": noise_db,
                            **{measure: getattr(scores, measure) for measure in ("sdr", "sir", "sar", "snr")},
                        }
                    )
    return rows
