"""`sepcore study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import sepcore
from sepcore.cli.flags import PluginOption
from sepcore.cli.output import printable
from sepcore.errors import SepcoreError

app = Typer(help="Rerun a paper's experiments. An interrupted study resumes.", rich_markup_mode=None)

Corpus = Annotated[
    Path | None, Argument(metavar="[CORPUS]", exists=True, file_okay=False, show_default=False)
]
Out = Annotated[Path, Option(metavar="DIR", help="For figures, tables and checkpoints.")]
Quick = Annotated[bool, Option("--quick", help="A small form; without CORPUS it runs on the bundled audio.")]
Jobs = Annotated[int, Option(metavar="N", help="Workers; -1 for one on each core.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N")]


def _check(corpus: Path | None, quick: bool, jobs: int) -> None:
    if corpus is None and not quick:
        raise SepcoreError("Name a corpus folder, or add --quick to use the bundled audio.")
    if jobs == 0:
        raise SepcoreError("--jobs cannot be 0.")


@app.command()
def vq(
    out: Out,
    corpus: Corpus = None,
    quick: Quick = False,
    jobs: Jobs = -1,
    seed: Seed = 0,
    speakers: Annotated[
        list[str] | None,
        Option(
            "--speaker", metavar="FOLDER_NAME", help="Use only these. On GRID, by default the paper's four."
        ),
    ] = None,
    sizes: Annotated[
        list[int] | None,
        Option(
            "--size",
            min=2,
            max=1000,
            metavar="K",
            help="A codebook size; may be repeated. By default the paper's.",
        ),
    ] = None,
    mixtures: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most mixtures for each pair of speakers. By default all."),
    ] = None,
    plugins: PluginOption = None,
) -> None:
    """Run Peharz & Pernkopf's experiments, on a folder with a folder for each speaker."""
    _check(corpus, quick, jobs)
    sepcore.load_plugins(*plugins or ())
    from sepcore.studies import vq

    vq.run(
        corpus,
        out,
        quick=quick,
        jobs=jobs,
        seed=seed,
        speakers=speakers or (),
        sizes=sizes or (),
        mixtures=mixtures,
    )
    print(printable(out))


@app.command()
def phase(
    out: Out,
    corpus: Corpus = None,
    quick: Quick = False,
    jobs: Jobs = -1,
    seed: Seed = 0,
    peass: Annotated[
        bool, Option("--peass", help="Add OPS, TPS, IPS and APS; slow, and needs that extra.")
    ] = False,
    plugins: PluginOption = None,
) -> None:
    """Run Magron & Virtanen's experiments, on a folder with a folder of stems for each song."""
    _check(corpus, quick, jobs)
    sepcore.load_plugins(*plugins or ())
    from sepcore.studies import phase

    phase.run(corpus, out, quick=quick, jobs=jobs, seed=seed, peass=peass)
    print(printable(out))
