"""Running trials: each stem's cues, beside its true SDR."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sepcore
from scripts.blind.trials import Result, Trial
from sepcore.audio import atomic_write
from sepcore.blind.excerpts import choose_excerpts
from sepcore.blind.kinds import subject_of
from sepcore.blind.opinion import Comparer
from sepcore.blind.turn_cues import turn_cues
from sepcore.metrics.tracks import as_track, as_tracks


@dataclass(frozen=True, eq=False)
class Stem:
    """`alone` names the `cues` that need no second opinion. One that can get no estimate has no cues."""

    trial: str
    origin: str
    kind: str
    method: str
    sdr: float
    cues: dict[str, float]
    alone: tuple[str, ...] = ()


def gather(name: str, trial: Trial, results: Iterable[Result]) -> Iterator[Stem]:
    subject, mixture = subject_of(trial.sources), as_track(trial.mixture, "The mixture")
    assert subject is not None
    excerpts = choose_excerpts(mixture, trial.rate)
    comparer = Comparer(excerpts.of(mixture), subject)
    for result in results:
        named, tracks = subject_of(result.sources), as_tracks(result.stems, "stems")
        assert named is not None
        known = (subject.names, named.names) if named.kind == "song" else ((), ())
        match = sepcore.match_stems(
            trial.references, result.stems, reference_names=known[0], stem_names=known[1], align=False
        )
        scores = sepcore.evaluate(trial.references, result.stems, match=match, align=False)

        heard = np.stack([excerpts.of(track) for track in tracks])
        if (kind := named.kind_of(heard)) == "conversation":
            found = [cues or {} for cues in turn_cues(excerpts.steps_of(tracks, named.people), named.people)]
            alone: tuple[str, ...] = ()
        else:
            found = comparer.with_opinion(heard, named.names)
            alone = tuple(comparer.alone(heard[:1], named.names[:1])[0])
        for cues, score in zip(found, scores, strict=True):
            if score.sdr is not None:
                yield Stem(name, trial.origin, kind, result.method, score.sdr, cues, alone)


def stored(path: Path, make: Callable[[], Iterable[Stem]]) -> list[Stem]:
    """A trial is run only if its file, which this script wrote, is missing."""
    if not path.exists():
        data = pickle.dumps(list(make()))
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
    return pickle.loads(path.read_bytes())
