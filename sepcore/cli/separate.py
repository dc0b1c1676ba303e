"""The options of `sepcore separate`. `batch.py` runs it."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sepcore.cli.console import gc_paused, limit_threads
from sepcore.cli.flags import with_settings
from sepcore.cli.inputs import TrackOption
from sepcore.cli.output import REFUSED, JsonOption
from sepcore.settings import Settings


@with_settings
def separate(
    mixtures: Annotated[
        list[Path], Argument(metavar="MIXTURE_OR_FOLDER...", help="Audio or video files, or folders of them.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Stems go to DIR/<mixture>/<n>-<source>.wav.")],
    sources: Annotated[
        list[str] | None,
        Option(
            "--source", metavar="NAME_OR_FILE", help="One for each stem: a bundled name or a trained file."
        ),
    ] = None,
    people: Annotated[
        str | None,
        Option(metavar="N|auto", help="A conversation of 1 to 6; --source may add noise or music."),
    ] = None,
    turns: Annotated[
        Path | None,
        Option(metavar="FILE", help="Who speaks when, for all or part of it: RTTM, or Audacity's labels."),
    ] = None,
    references: Annotated[
        list[Path] | None,
        Option(
            "--reference", metavar="FILE", help="One for each stem: the true source, for scores and `oracle`."
        ),
    ] = None,
    estimates: Annotated[
        list[Path] | None,
        Option("--estimate", metavar="FILE", help="One for each stem: another tool's stem, to be refined."),
    ] = None,
    format: Annotated[
        str, Option(metavar="wav|wav16|flac|mp3", help="Of the stems; wav is 32-bit float.")
    ] = "wav",
    track: TrackOption = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the stems of another recording with the same name.")
    ] = False,
    *,
    settings: Settings,
    as_json: JsonOption = False,
) -> None:
    """Split recordings into stems that add up to them."""
    with gc_paused():
        from sepcore.cli.batch import Files, separate_all
    limit_threads()

    files = Files(
        out, references or [], estimates or [], turns, format=format, track=track, overwrite=overwrite
    )
    if not separate_all(mixtures, files, settings, sources or [], people=people, as_json=as_json):
        raise typer.Exit(REFUSED)
