"""The command line. Commands import the package as they run, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import sepcore
from sepcore.cli import evaluate, listing, separate, serve, study, train
from sepcore.cli.console import prepare_process
from sepcore.cli.output import REFUSED, report
from sepcore.errors import SepcoreError

app = typer.Typer(
    help="Pull the sources out of a recording.",
    add_completion=False,
    rich_markup_mode=None,
    no_args_is_help=True,
)
app.command("app")(serve.app)
app.command("list")(listing.list_all)
app.command("separate")(separate.separate)
app.command("train")(train.train)
app.command("evaluate")(evaluate.evaluate)
app.add_typer(study.app, name="study")
app.command("space")(serve.space)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sepcore {sepcore.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. A refusal is one line on stderr."""
    try:
        status = typer.main.get_command(app).main(list(arguments), "sepcore", standalone_mode=False)
    except SepcoreError as error:
        report(str(error))
    except typer.TyperException as error:
        report(error.format_message())
    except OSError as error:
        report(f"{error.strerror}: {error.filename!r}." if error.filename else str(error))
    except MemoryError:
        report("There is not enough free memory for this job.")
    else:
        return status or 0
    return REFUSED


def main() -> None:
    prepare_process()
    sys.exit(run(sys.argv[1:] or ["--help"]))
