"""`sepcore.separate`: the pipeline on arrays in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sepcore.audio import check_audio
from sepcore.audio.signals import align_stems
from sepcore.diarisation.request import PeopleLike, TurnsLike
from sepcore.errors import check_callback, each_of
from sepcore.pipeline.job import Progress, prepare
from sepcore.pipeline.request import SourceLike, plan
from sepcore.pipeline.result import Separation
from sepcore.pipeline.stages import render
from sepcore.settings import Settings


def separate(
    mixture: ArrayLike,
    rate: int,
    sources: Sequence[SourceLike] = (),
    *,
    people: PeopleLike | None = None,
    turns: TurnsLike | None = None,
    references: Sequence[ArrayLike] | np.ndarray | None = None,
    estimates: Sequence[ArrayLike] | np.ndarray | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Separation:
    """Split a mixture, (samples,) or (channels, samples) at `rate` Hz, into stems that add up to it.

    Args:
        sources: One for each stem: a bundled name, a trained file, or a `Source`.
        people: For a conversation, how many speak, from 1 to 6, or "auto". `sources` may then hold "noise" or
            "music".
        turns: Who speaks when, for all or part of a conversation: an RTTM or Audacity file, or
            (start, end, name) triples in seconds.
        references: The true sources, which only the "oracle" model reads.
        estimates: Another separator's stems, to take the powers from.
        progress: Called with the share of the work that is done.
        settings: Any fields of `Settings`, such as `model`, `filter`, `kappa` and `tau`,
            and any parameters of plug-ins.

    Examples:
        >>> result = sepcore.separate(mixed.mixture, rate, ["allison", "nsh"], model="linear-vq")
        >>> result.names, result.stems.shape[:2]
        (('allison', 'nsh'), (2, 1))
        >>> np.allclose(result.stems.sum(axis=0), mixed.mixture, atol=1e-6)
        True
    """
    audio = check_audio(mixture, rate, "The mixture")
    check_callback("progress", progress)
    given = {
        "references": _checked(references, rate, "reference"),
        "estimates": _checked(estimates, rate, "estimate"),
    }
    names = {kind: list(each) for kind, each in given.items()}
    request = plan(Settings.from_keys(settings), sources, people=people, turns=turns, download=True, **names)
    read = given.get(request.model.needs, {})
    aligned = align_stems(list(read.values()), list(read), audio, rate, kind=request.model.needs)
    passes = _TwoPasses(progress or (lambda share: None))
    job = prepare(request, audio, rate, progress=passes.preparing)

    stages = None
    if len(job.spans(audio.shape)) == 1:
        analysis = job.analyse(audio, stems=np.stack([stem[:, :] for stem in aligned]) if aligned else None)
        stages = analysis, render(analysis, job.settings)
        stems = stages[1].stems
        passes.separating(1)
    else:
        stems = np.empty((len(job.names), *audio.shape), np.float32)
        done = 0
        for block in job.blocks(audio, stems=aligned, progress=passes.separating):
            stems[..., done : done + block.shape[-1]] = block
            done += block.shape[-1]
    shaped = stems[:, 0] if np.ndim(mixture) == 1 else stems
    return Separation(shaped, rate, job.names, job.settings, job.transform, job, stages)


def _checked(stems: Sequence[ArrayLike] | np.ndarray | None, rate: int, kind: str) -> dict[str, np.ndarray]:
    numbered = enumerate(() if stems is None else each_of(f"{kind}s", stems), 1)
    return {f"{kind} {n}": check_audio(stem, rate, f"{kind.title()} {n}") for n, stem in numbered}


class _TwoPasses:
    """Reports from 0 to 1. Preparing takes the first half, if it has anything to report."""

    def __init__(self, report: Progress) -> None:
        self._report, self._prepared = report, 0.0

    def preparing(self, share: float) -> None:
        self._prepared = share / 2
        self._report(self._prepared)

    def separating(self, share: float) -> None:
        self._report(self._prepared + (1 - self._prepared) * share)
