"""The options of `sepcore evaluate`. `evaluation.py` runs it."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from sepcore.cli.output import REFUSED, JsonOption
from sepcore.errors import SepcoreError


def evaluate(
    references: Annotated[
        list[Path],
        Option(
            "--reference",
            metavar="FILE_OR_DIR",
            help="One for each stem: its true source. Or one folder that holds a folder for each mixture.",
        ),
    ],
    estimates: Annotated[
        list[Path],
        Option(
            "--estimate", metavar="FILE_OR_DIR", help="Its estimate, in the same order; or such a folder."
        ),
    ],
    match: Annotated[
        Literal["given", "best"] | None,
        Option(
            help="Pair in the order given, or as scores best. By default files pair as given, and those in "
            "folders by name, or else as scores best."
        ),
    ] = None,
    noise: Annotated[Path | None, Option(metavar="FILE", help="Noise that was added, for SNR.")] = None,
    stoi: Annotated[
        bool, Option(help="Predict intelligibility, which means something for speech only.")
    ] = True,
    peass: Annotated[
        bool, Option("--peass", help="Add OPS, TPS, IPS and APS; slow, and needs that extra.")
    ] = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a row for each stem to this file.")
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Mixtures scored at once; -1 for one on each core.")] = -1,
    as_json: JsonOption = False,
) -> None:
    """Score estimates against the true sources."""
    folders = [path for path in (*references, *estimates) if path.is_dir()]
    if folders:
        if missing := [path for path in (*references, *estimates) if not path.exists()]:
            raise SepcoreError(f"There is no folder {str(missing[0])!r}.")
        if (len(references), len(estimates), len(folders)) != (1, 1, 2):
            raise SepcoreError("Give --reference and --estimate one folder each, or only files.")
        if noise:
            raise SepcoreError(
                "--noise belongs to one mixture; put a file called noise in each one's folder."
            )
    elif match != "best" and len(references) > len(estimates):
        raise SepcoreError(
            f"Scoring needs one estimate for each reference, not {len(estimates)} for {len(references)}. "
            "--match best adds up the references that belong together."
        )
    if jobs == 0:
        raise SepcoreError("--jobs cannot be 0.")
    if csv and (csv.is_dir() or (csv.is_file() and csv.suffix.lower() != ".csv")):
        raise SepcoreError(f"--csv would replace {str(csv)!r}, which is not a .csv file.")
    from sepcore.cli import evaluation
    from sepcore.metrics.folders import MixtureFiles

    output = evaluation.Output(as_json, csv)
    if not folders:
        files = MixtureFiles(None, references, estimates, noise=noise)
        evaluation.evaluate_files(files, output, order=match or "given", stoi=stoi, peass=peass)
    elif not evaluation.evaluate_folders(
        *folders, output=output, order=match, stoi=stoi, peass=peass, jobs=jobs
    ):
        raise typer.Exit(REFUSED)
