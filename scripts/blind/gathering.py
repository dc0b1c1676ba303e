"""Running trials: each stem's cues, beside its true SDR."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import sepcore
from scripts.blind.trials import STAND_IN, Random, Trial, results
from sepcore.evaluation.blind.excerpts import choose_excerpts
from sepcore.evaluation.blind.kinds import subject_of
from sepcore.evaluation.blind.opinion import SecondOpinion
from sepcore.evaluation.tracks import as_track, as_tracks
from sepcore.models.song.stems import FOUR_STEMS


@dataclass(frozen=True)
class Stem:
    """`cost` is the CPU time of the first estimate for its trial, over that of the default separation."""

    trial: int
    origin: str
    kind: str
    method: str
    cues: dict[str, float]
    sdr: float
    cost: float


def gather(number: int, trial: Trial, random: Random, *, testing: bool) -> Iterator[Stem]:
    subject, mixture = subject_of(trial.sources), as_track(trial.mixture, "The mixture")
    assert subject is not None
    opinion, cost, began = None, None, time.process_time()
    for result in results(trial, random, testing=testing):
        separated = time.process_time()
        if opinion is None:
            excerpts = choose_excerpts(mixture, trial.rate)
            opinion = SecondOpinion(excerpts.of(mixture), subject)
        named = subject_of(result.sources)
        assert named is not None
        cues = opinion.cues(
            np.stack([excerpts.of(stem) for stem in as_tracks(result.stems, "stems")]), named.names
        )
        cost = cost or (time.process_time() - separated) / (separated - began)

        names = {"reference_names": FOUR_STEMS, "stem_names": named.names} if subject.kind == "song" else {}
        match = sepcore.match_stems(trial.references, result.stems, align=False, **names)
        scores = sepcore.evaluate(trial.references, result.stems, match=match, align=False)
        kind = "outside" if result.method == STAND_IN else opinion.kind
        for own, score in zip(cues, scores, strict=True):
            if score.sdr is not None:
                yield Stem(number, trial.origin, kind, result.method, own, score.sdr, cost)
