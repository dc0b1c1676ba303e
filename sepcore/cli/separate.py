"""`sepcore separate`: its options."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sepcore.cli.flags import with_settings
from sepcore.cli.output import REFUSED, JsonOption
from sepcore.settings import Settings


@with_settings
def separate(
    mixtures: Annotated[list[Path], Argument(metavar="MIXTURE...", help="Audio or video files.")],
    out: Annotated[Path, Option(metavar="DIR", help="Stems go to DIR/<mixture>/<n>-<source>.wav.")],
    sources: Annotated[
        list[str] | None,
        Option("--source", metavar="NAME_OR_FILE", help="Once a source: a bundled name or a trained file."),
    ] = None,
    references: Annotated[
        list[Path] | None,
        Option(
            "--reference", metavar="FILE", help="Once a source: the true source, for scores and `oracle`."
        ),
    ] = None,
    estimates: Annotated[
        list[Path] | None,
        Option("--estimate", metavar="FILE", help="Once a source: another tool's stem, used as the powers."),
    ] = None,
    *,
    settings: Settings,
    as_json: JsonOption = False,
) -> None:
    """Split recordings into stems that add up to them."""
    from sepcore.cli.batch import separate_all

    if not separate_all(
        mixtures, out, settings, sources or [], references or [], estimates or [], as_json=as_json
    ):
        raise typer.Exit(REFUSED)
