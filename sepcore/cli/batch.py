"""`sepcore separate`: running its files."""

import unicodedata
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

from sepcore.audio import open_recording, safe_name
from sepcore.audio.names import quoted
from sepcore.audio.signals import Aligned, align_stems
from sepcore.cli import notes
from sepcore.cli.output import print_json, print_scores, printable, progress_bar, report, scores_json
from sepcore.delivery import write_stems
from sepcore.errors import SepcoreError
from sepcore.metrics import Scores, evaluate
from sepcore.pipeline import Plan, plan
from sepcore.settings import Settings


def separate_all(
    mixtures: Sequence[Path],
    out: Path,
    settings: Settings,
    sources: Sequence[str],
    references: Sequence[Path],
    estimates: Sequence[Path],
    *,
    as_json: bool,
) -> bool:
    """Separate every file, going on past those that are refused. True if none was."""
    if len(mixtures) > 1 and (references or estimates):
        raise SepcoreError("--reference and --estimate belong to one mixture, but several were given.")
    request = plan(
        settings,
        sources,
        references=[path.stem for path in references],
        estimates=[path.stem for path in estimates],
    )
    folders = output_folders(mixtures, out)
    inputs = {path.resolve() for path in (*mixtures, *references, *estimates)}
    for stem in (folder / name for folder in folders for name in request.file_names()):
        if stem.resolve() in inputs:
            raise SepcoreError(f"The stem {str(stem)!r} would replace an input. Choose another --out.")

    results: list[dict[str, Any]] = []
    for mixture, folder in zip(mixtures, folders, strict=True):
        try:
            paths, scores = _separate_one(mixture, folder, request, references, estimates)
        except SepcoreError as error:
            report(str(error))
            results.append({"mixture": str(mixture), "error": str(error)})
            continue
        results.append(_result(mixture, request, paths, scores))
        if not as_json:
            label = " (reads the true sources)" if request.model.needs == "references" else ""
            print(f"{printable(mixture)}: {request.model.name}{label}, {request.filter.name}")
            print(*(f"  {printable(path)}" for path in paths), sep="\n")
            if scores:
                print_scores(request.names, scores)
    if as_json:
        print_json(results)
    done = ["error" not in result for result in results]
    if any(done):
        notes.unused_settings(request)
    return all(done)


def output_folders(mixtures: Sequence[Path], out: Path) -> list[Path]:
    """A folder for each mixture. A repeated name gets a number; some disks ignore case and accents' form."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFD", name).casefold()

    names = [safe_name(path.stem) for path in mixtures]
    reserved = set(map(key, names))
    taken: set[str] = set()
    folders = []
    for name in names:
        if key(name) in taken:
            name = next(f"{name}-{n}" for n in count(2) if key(f"{name}-{n}") not in reserved | taken)
        taken.add(key(name))
        folders.append(out / name)
    return folders


def _separate_one(
    path: Path, folder: Path, request: Plan, references: Sequence[Path], estimates: Sequence[Path]
) -> tuple[list[Path], list[Scores]]:
    with ExitStack() as stack:
        mixture = stack.enter_context(open_recording(path))

        def aligned(files: Sequence[Path], kind: str) -> list[Aligned]:
            opened = [stack.enter_context(open_recording(file)) for file in files]
            return align_stems(opened, list(map(quoted, files)), mixture, mixture.rate, kind=kind)

        truth = aligned(references, "references")
        read = truth if request.model.needs == "references" else aligned(estimates, "estimates")
        with progress_bar(path.name) as progress:
            paths = write_stems(mixture, folder, request, stems=read, progress=progress)
        notes.published_level(path, mixture, request)
        notes.older_stems(paths)
        if not truth:
            return paths, []
        stems = [stack.enter_context(open_recording(stem)) for stem in paths]
        orders = [truth, truth[::-1]] if request.interchangeable else [truth]
        scored = [evaluate(order, stems, mixture=mixture) for order in orders]
        best = max(scored, key=lambda each: sum(scores.sdr or 0 for scores in each))
        notes.swapped_order(best)
        return paths, best


def _result(mixture: Path, request: Plan, paths: Sequence[Path], scores: Sequence[Scores]) -> dict[str, Any]:
    stems: list[dict[str, Any]] = [
        {"source": name, "path": str(path)} for name, path in zip(request.names, paths, strict=True)
    ]
    for stem, each in zip(stems, scores, strict=False):
        stem |= scores_json(each)
    return {
        "mixture": str(mixture),
        "model": request.model.name,
        "filter": request.settings.filter,
        "reads_true_sources": request.model.needs == "references",
        "stems": stems,
    }
