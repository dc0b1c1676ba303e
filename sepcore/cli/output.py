"""How commands print."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

REFUSED = 2

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")]


def printable(text: object) -> str:
    """Escape whatever a terminal would act on in a user's text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def report(*messages: str) -> None:
    """Print each message as one line on stderr."""
    for message in messages:
        print(f"sepcore: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], *, numeric: bool = False) -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = str.rjust if numeric else str.ljust
    for first, *rest in rows:
        cells = [first.ljust(widths[0]), *map(align, rest, widths[1:])]
        print("  " + "  ".join(cells).rstrip())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the share done. The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(printable(title)), total=1)
        yield lambda share: bar.update(task, completed=share)
