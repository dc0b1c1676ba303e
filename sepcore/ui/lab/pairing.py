"""True sources are paired with stems once for a whole recording, since an excerpt may lack some of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from sepcore.audio import Recording
from sepcore.audio.signals import AlignedSignal
from sepcore.metrics.matching import Match, match_stems
from sepcore.pipeline import Job

_SPAN_SECONDS = 3
_MOST_SPANS = 80


def pair_over_whole(
    job: Job, recording: Recording, given: Mapping[str, Sequence[AlignedSignal]], names: Sequence[str]
) -> Match:
    """Separate a span in which each true source is loudest, and pair by those. `names` are theirs."""
    references, length = given["references"], _SPAN_SECONDS * recording.rate
    room = max(0, recording.shape[1] - length)
    starts = np.linspace(0, room, min(_MOST_SPANS, 2 + room // length)).astype(int).tolist()
    loudest = {max(starts, key=lambda at: each[:, at : at + length].var()) for each in references}
    spans = {start: np.s_[:, start : start + length] for start in sorted(loudest)}

    def cut(signals: Sequence[AlignedSignal], span: tuple[slice, slice]) -> np.ndarray:
        return np.stack([each[span] for each in signals])

    read = given.get(job.model.needs)
    stems = [
        job.block(recording[span], start / recording.rate, stems=cut(read, span) if read else None)
        for start, span in spans.items()
    ]
    return match_stems(
        np.concatenate([cut(references, span) for span in spans.values()], axis=-1),
        np.concatenate(stems, axis=-1),
        reference_names=names,
        stem_names=job.names,
        rate=recording.rate,
    )
