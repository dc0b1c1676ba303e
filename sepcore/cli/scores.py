"""How commands print scores."""

from collections.abc import Iterator, Sequence
from typing import Any

from sepcore.cli.output import print_table
from sepcore.metrics import MEASURES, Scores


def scores_json(scores: Scores) -> dict[str, Any]:
    return {**scores.as_dict(), "delay": scores.delay, "undefined": scores.undefined}


def print_scores(names: Sequence[str], results: Sequence[Scores]) -> None:
    def cell(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.2f}"

    measures = list(results[0].as_dict())
    rows = [[name, *map(cell, each.as_dict().values())] for name, each in zip(names, results, strict=True)]
    print_table([["", *(MEASURES[measure].title for measure in measures)], *rows], numeric=True)
    reasons = {(MEASURES[key].title, why): None for each in results for key, why in each.undefined.items()}
    for title, why in reasons:
        print(f"  {title}: {why}")


def delay_notes(names: Sequence[str], results: Sequence[Scores]) -> Iterator[str]:
    for name, scores in zip(names, results, strict=True):
        if scores.delay:
            shift = f"{abs(scores.delay):,} samples {'late' if scores.delay > 0 else 'early'}"
            yield f"{name!r} is {shift}, and was lined up before it was scored."
