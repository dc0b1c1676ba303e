"""Running `sepcore evaluate`, and printing its results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sepcore.cli.output import print_json, print_table, printable, progress_bar, report
from sepcore.cli.scores import delay_notes, print_scores, scores_json
from sepcore.errors import SepcoreError
from sepcore.metrics import MEASURES
from sepcore.metrics.datasets import Scored, Summary, score_files, score_mixtures, summarise
from sepcore.metrics.folders import MixtureFiles, find_mixtures
from sepcore.metrics.matching import PAIRINGS
from sepcore.metrics.perceptual import require_peass
from sepcore.metrics.tables import Row, write_csv


@dataclass(frozen=True)
class Output:
    as_json: bool
    csv: Path | None

    def write(self, results: Sequence[Scored], refusals: Sequence[Row] = ()) -> None:
        rows = [row for scored in results for row in _rows(scored)]
        if self.as_json:
            print_json([*rows, *refusals])
        if self.csv and rows:
            write_csv(self.csv, list(map(_flattened, rows)))


def evaluate_files(files: MixtureFiles, output: Output, **options: Any) -> None:
    scored = score_files(files, **options)
    references, estimates = _names(scored)
    report(*_notes(scored))
    if not output.as_json:
        print_scores(estimates, scored.scores)
        if scored.match.how != "given":
            print(f"  {printable(scored.match.describe(references, estimates))}")
    output.write([scored])


def evaluate_folders(references: Path, estimates: Path, *, output: Output, **options: Any) -> bool:
    """Score every mixture that has true sources, and return whether none was refused."""
    if options["peass"]:
        require_peass()
    found = find_mixtures(references, estimates)
    mixtures = [files for files in found if files.references]
    if not any(files.estimates for files in mixtures):
        raise SepcoreError(
            f"No folder of audio under {str(estimates)!r} has the name of one under {str(references)!r}."
        )
    if unknown := [files.name for files in found if files.estimates and not files.references]:
        report(
            f"Folders of estimates with no true sources are left out: {len(unknown)}, such as {unknown[0]!r}."
        )

    results, refusals = [], []
    with progress_bar("Scoring") as progress:
        for done, (files, scored) in enumerate(
            zip(mixtures, score_mixtures(mixtures, **options), strict=True), 1
        ):
            if isinstance(scored, str):
                report(f"{files.name!r} is not scored. {scored}")
                refusals.append({"mixture": files.name, "error": scored})
            else:
                report(*_notes(scored))
                results.append(scored)
            progress(done / len(mixtures))
    if results and not output.as_json:
        _print_stems(results)
        _print_summary(results, len(mixtures))
    output.write(results, refusals)
    return not refusals


def _names(scored: Scored) -> tuple[list[str], list[str]]:
    return [file.name for file in scored.files.references], [file.name for file in scored.files.estimates]


def _notes(scored: Scored) -> list[str]:
    files, doubts = scored.files, scored.match.notes(*_names(scored))
    if not (scored.match.adds_up or files.mixture):
        doubts[0] += " The sum of the estimates stands for the mixture here."
    if scored.match.better:
        doubts[-1] += " If the order means nothing, add --match best."
    place = f"In {files.name!r}: " if files.name else ""
    delays = delay_notes(list(map(str, files.estimates)), scored.scores)
    return [*delays, *scored.notes, *(place + doubt for doubt in doubts)]


def _rows(scored: Scored) -> list[Row]:
    files = scored.files
    truths = scored.match.titles(list(map(str, files.references)))
    return [
        ({} if files.name is None else {"mixture": files.name})
        | {"reference": truth, "estimate": str(estimate), "match": scored.match.how, **scores_json(scores)}
        | {"notes": _notes(scored)}
        for truth, estimate, scores in zip(truths, files.estimates, scored.scores, strict=True)
    ]


def _flattened(row: Row) -> Row:
    undefined = " ".join(f"{measure}: {why}" for measure, why in row["undefined"].items())
    return row | {"undefined": undefined, "notes": " ".join(row["notes"])}


def _print_stems(results: Sequence[Scored]) -> None:
    names = [
        f"{each.files.name}/{stem} with {truth}"
        for each in results
        for stem, truth in zip(_names(each)[1], each.match.titles(_names(each)[0]), strict=True)
    ]
    print_scores(names, [scores for each in results for scores in each.scores])
    for how, count in Counter(each.match.how for each in results).items():
        print(f"  Paired {PAIRINGS[how]}: {count} of {len(results)} mixtures.")


def _print_summary(results: Sequence[Scored], wanted: int) -> None:
    def mean(found: Summary) -> str:
        return f"{found.mean:.2f}" + (" [{:.2f}, {:.2f}]".format(*found.interval) if found.interval else "")

    print(f"\nOver {len(results)} of {wanted} mixtures. Brackets hold the mean's 95 % interval.")
    rows = [
        [
            f"{source or 'All'}: {MEASURES[measure].title}",
            str(found.stems),
            mean(found),
            f"{found.median:.2f}",
        ]
        for source, measures in summarise(results).items()
        for measure, found in measures.items()
    ]
    print_table([["", "Stems", "Mean", "Median"], *rows], numeric=True)
