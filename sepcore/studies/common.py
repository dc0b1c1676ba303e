"""What both studies share: a resumable parallel runner, and how they save their reports."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import track

from sepcore.audio import atomic_write
from sepcore.metrics.tables import Row

# Okabe & Ito's colour-blind-safe palette.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

# Part of every checkpoint's name: raise it when results change, so that old ones are not resumed.
_CHECKPOINT_VERSION = 2


def select(rows: Sequence[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def write_lines(path: Path, lines: Sequence[str]) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text("\n".join(lines) + "\n", encoding="utf-8")


@contextmanager
def saved_figure(path: Path) -> Iterator[Any]:
    """Give a figure to draw on, and then save it."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    yield figure
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=110)


def fingerprint(files: Sequence[Path]) -> str:
    """Return a hash that changes when any of the files does, for the `context` of `run_tasks`."""
    stats = [(file, file.stat()) for file in files]
    return str(joblib.hash([(file.name, stat.st_size, stat.st_mtime_ns) for file, stat in stats]))


def checkpoint_path(out: Path, key: object, suffix: str) -> Path:
    folder = out / "checkpoints"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{joblib.hash(repr((_CHECKPOINT_VERSION, key)))}{suffix}"


def in_workers(
    work: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], *, jobs: int, title: str
) -> Iterator[Any]:
    """Yield `work(*task)` for each task in order, with a progress bar, on joblib's current back end."""
    # Some cluster back ends cannot stream results; they get the tasks in batches.
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    batch = max(1, len(tasks)) if streams else 4 * joblib.effective_n_jobs(jobs)

    def results() -> Iterator[Any]:
        with joblib.Parallel(n_jobs=jobs, return_as="generator" if streams else "list") as parallel:
            for start in range(0, len(tasks), batch):
                yield from parallel(joblib.delayed(work)(*task) for task in tasks[start : start + batch])

    yield from track(results(), title, total=len(tasks), console=Console(stderr=True), disable=not tasks)


def run_tasks(
    work: Callable[..., list[Row]],
    tasks: Mapping[str, tuple[Any, ...]],
    out: Path,
    *,
    context: object,
    jobs: int,
    title: str,
) -> list[Row]:
    """Return the rows of `work(*arguments)` for each named task, in order.

    Finished tasks are kept under `out` and not run again while their name and `repr(context)` are the
    same. Only this process touches the disk, so workers may be on other machines.
    """
    paths = {name: checkpoint_path(out, (title, name, context), ".json") for name in tasks}
    waiting = [name for name in tasks if not paths[name].exists()]
    results = in_workers(work, [tasks[name] for name in waiting], jobs=jobs, title=title)
    for name, rows in zip(waiting, results, strict=True):
        write_lines(paths[name], [json.dumps(rows, default=float)])
    return [row for path in paths.values() for row in json.loads(path.read_text(encoding="utf-8"))]
