"""The scores that `sepcore separate` prints, or estimates of them where there are no true sources."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sepcore.audio import Recording, open_recording
from sepcore.audio.signals import AlignedSignal
from sepcore.blind.estimator import EstimatedSdr
from sepcore.cli.output import print_table, printable
from sepcore.cli.scores import delay_notes, print_scores, scores_json
from sepcore.metrics import Scores, evaluate
from sepcore.metrics.matching import Match, Order, match_stems
from sepcore.pipeline import Job


@dataclass(frozen=True)
class TrueScores:
    names: Sequence[str]
    reference_names: Sequence[str]
    match: Match
    scores: list[Scores]

    @property
    def notes(self) -> list[str]:
        return [*delay_notes(self.names, self.scores), *self.match.notes(self.reference_names, self.names)]

    def as_json(self) -> list[dict[str, Any]]:
        """Return the fields to add to each stem's object."""
        pairs = zip(self.match.titles(self.reference_names), self.scores, strict=True)
        return [{"reference": truth, "match": self.match.how, **scores_json(each)} for truth, each in pairs]

    def print(self) -> None:
        print_scores(self.names, self.scores)
        print(f"  {printable(self.match.describe(self.reference_names, self.names))}")


@dataclass(frozen=True)
class EstimatedScores:
    names: Sequence[str]
    estimates: list[EstimatedSdr]
    is_conversation: bool
    notes: Sequence[str] = ()

    def as_json(self) -> list[dict[str, Any]]:
        return [{"estimated_sdr": asdict(each)} for each in self.estimates]

    def print(self) -> None:
        if len(reasons := {each.reason for each in self.estimates}) == 1 and (reason := reasons.pop()):
            if not self.is_conversation:  # turns never have an estimate, so that is no news
                print(f"  There is no estimate of SDR. {reason}")
        else:
            print_table(
                [
                    [f"SDR of {name}:", str(each)]
                    for name, each in zip(self.names, self.estimates, strict=True)
                ]
            )


def true_scores(
    job: Job,
    mixture: Recording,
    paths: Sequence[Path],
    references: Sequence[AlignedSignal],
    titles: Sequence[str],
) -> TrueScores:
    """Score the stems as they were written."""
    names = job.names
    order: Order | None = "given" if job.model.needs == "references" else None
    with ExitStack() as stack:
        stems = [stack.enter_context(open_recording(path)) for path in paths]
        match = match_stems(references, stems, reference_names=titles, stem_names=names, order=order)
        scores = evaluate(references, stems, match=match, mixture=mixture)
    return TrueScores(names, titles, match, scores)
