"""An export is a zip with a result, its inputs, and the commands that reproduce it."""

import json
import shlex
import shutil
import subprocess
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.audio import safe_name, write_audio
from sepcore.diarisation.turn_files import as_labels
from sepcore.pipeline import Job
from sepcore.sources.file import save_source
from sepcore.ui.features import figures, prepared_file, remix
from sepcore.ui.features.downloads import file_title
from sepcore.ui.lab import captions, results, scoring
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.state import inputs, links

FORMAT = "sepcore-export"
VERSION = 3
_MARKS = "marks.txt"

_README = """\
{subject}: {title}
{notes}
mixture.wav    what was separated{span}
stems/         the result: 32-bit float, adding up to the mixture
{stems}{remix}
figures/       spectrograms and masks
scores.json    the score table, if there are true sources
settings.json  every setting, and the other inputs in this folder

With sepcore installed, this command, run in this folder, writes the same stems to reproduced/mixture/,
under the same numbers:

{command}
{plugins}{whole}{scoring}"""

_WHOLE = """
The voices were told apart over the whole recording, which is not in this zip. conversation.npz holds what
the excerpt needs of that, with the spectra of up to 21 s of each voice. To get the stems of all of it,
without any painting, put your file's name in place of RECORDING:

{}
"""

_SCORING = """
This command scores the stems as the page did:

{}
"""


def export_zip(run: Run, report: Report) -> dict[str, Any]:
    result, mixture = results.show(run).result, run.mixture
    with run.scratch() as scratch:
        folder = scratch / "export"
        write_audio(folder / "mixture.wav", mixture.audio, mixture.rate)
        for path, stem in zip(_stem_paths(run), run.rendering.stems, strict=True):
            write_audio(folder / path, stem, mixture.rate)
        record = _write_inputs(run, folder)
        if record["remix_db"]:
            write_audio(folder / "remix.wav", remix.remixed(run, run.rendering.stems), mixture.rate)
        report(progress=0.2)
        for view in ("estimate", "mask"):
            figures.save_figure(run, view, folder / "figures" / f"{view}s.png")
            report(progress=0.5 if view == "estimate" else 0.9)
        texts = {"settings.json": record} | ({"scores.json": result["scores"]} if result["scores"] else {})
        for name, content in texts.items():
            (folder / name).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")
        (folder / "README.txt").write_text(_readme(run, result, record), "utf-8")
        archive = Path(shutil.make_archive(str(scratch / "archive"), "zip", folder))
        return run.add_downloads({f"sepcore-{file_title(run)}.zip": archive})[0]


def _shell_safe(name: str) -> str:
    """Reduce a name to letters, digits, `-` and `_`, which no shell treats specially.

    `list2cmdline` quotes only spaces, so `&`, `%` or `$` in a user's name would act in cmd or PowerShell.
    """
    kept = (
        char if char == "-" or unicodedata.category(char)[0] in "LMN" else " " for char in safe_name(name)
    )
    return safe_name("_".join("".join(kept).split()))


def _stem_paths(run: Run) -> list[str]:
    return [
        f"stems/{number}-{_shell_safe(name)}.wav" for number, name in enumerate(captions.stem_titles(run), 1)
    ]


def _for_each_system(command: str) -> str:
    windows = subprocess.list2cmdline(shlex.split(command))
    return command if windows == command else f"macOS and Linux:\n{command}\n\nWindows:\n{windows}"


def _readme(run: Run, result: dict[str, Any], record: dict[str, Any]) -> str:
    ceiling = "This is a ceiling, not a method: it reads the true sources." if result["ceiling"] else ""
    mixture = run.mixture
    whole, score = record.get("conversation"), record["score_command"]
    return _README.format(
        subject=result["subject"],
        title=result["title"],
        notes="".join(
            f"{note}\n" for note in (ceiling, *run.request.notes, inputs.credit(run.setup)) if note
        ),
        span=f", from {mixture.start:g} s of {mixture.total:.1f} s" * (mixture.total > mixture.seconds),
        stems="\n".join(
            f"  {Path(path).name}: {name}"
            for path, name in zip(_stem_paths(run), result["names"], strict=True)
        ),
        remix="\nremix.wav      the stems at the levels of your remix" * bool(record["remix_db"]),
        command=_for_each_system(record["command"]),
        plugins="".join(
            f"\nIt needs the plug-in {name}, which is not in this zip. Copy it here as {copy}.\n"
            for copy, name in _plugin_files(run.job).items()
        ),
        whole=_WHOLE.format(_for_each_system(whole["whole_command"])) if whole else "",
        scoring=_SCORING.format(_for_each_system(score)) if score else "",
    )


def _write_inputs(run: Run, folder: Path) -> dict[str, Any]:
    """Write what the model read, and return the content of settings.json."""
    job, mixture, levels = run.job, run.mixture, remix.levels_of(run)

    def write(kind: str, names: Iterable[str], stems: np.ndarray) -> list[str]:
        # A file's name names its stem, and two may be the same, so each has a folder of its own.
        paths = [f"{kind}-{number}/{_shell_safe(name)}.wav" for number, name in enumerate(names, 1)]
        for path, stem in zip(paths, stems, strict=True):
            write_audio(folder / path, stem, mixture.rate)
        return paths

    files = {"source": _write_sources(job, folder), "reference": [], "estimate": []}
    if not scoring.why_no_scores(run):
        files["reference"] = write("reference", scoring.truth_names(run), scoring.truths(run))
    if mixture.estimates is not None and job.model.needs == "estimates":
        files["estimate"] = write("estimate", job.names, mixture.estimates)
    if mixture.noise is not None:
        write_audio(folder / "noise.wav", mixture.noise, mixture.rate)
    return {
        "format": FORMAT,
        "version": VERSION,
        "start_seconds": mixture.start,
        "settings": asdict(job.settings),
        "inputs": files,
        "strokes": [region.model_dump() for region in run.regions],
        "link": links.write(run.setup),
        "snr_db": run.setup.snr_db or None,
        "remix_db": levels if any(level != 0 for level in levels) else None,
        "command": shlex.join(_command(run, files)),
        "score_command": shlex.join(_score_command(run, files["reference"])) if files["reference"] else None,
    } | (_write_conversation(run, folder) if prepared_file.is_needed(job.prepared) else {})


def _write_sources(job: Job, folder: Path) -> list[str]:
    """Write the trained sources, and return each one's path or bundled name."""
    names = []
    for number, source in enumerate(job.sources, 1):
        names.append(source.name if source.bundled else f"source-{number}/{_shell_safe(source.name)}.npz")
        if not source.bundled:
            save_source(source, folder / names[-1])
    return names


def _write_conversation(run: Run, folder: Path) -> dict[str, Any]:
    """Write what was learnt from the whole recording, and return its part of settings.json."""
    job, speakers, file = run.job, run.request.speakers, run.setup.file
    prepared_file.save(job.prepared, run.mixture.start, run.mixture.seconds, folder / prepared_file.NAME)
    command = ["sepcore", "separate", "RECORDING", "--out", "whole", *_flagged("plugin", _plugin_files(job))]
    if speakers:
        command += ["--people", str(speakers.count or "auto")]
    if speakers and speakers.turns:
        (folder / _MARKS).write_text(as_labels(speakers.turns), "utf-8")
        command += ["--turns", _MARKS]
    command += _flagged("source", (source.name for source in run.request.sources))
    if file and len(file.tracks) > 1:
        command += ["--track", str(file.track)]
    stems = list(map(_shell_safe, captions.stem_titles(run)))
    return {"conversation": {"stems": stems, "whole_command": shlex.join([*command, *job.settings.flags()])}}


def _flagged(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (f"--{flag}", value)]


def _plugin_files(job: Job) -> dict[str, str]:
    """Return the names of the files that `--plugin` loaded, by the names that the commands give them."""
    plugins = filter(None, (job.model.plugin, job.filter.plugin))
    loaded = (each.file for each in plugins if each.function.__module__.startswith("sepcore_plugin_"))
    return {f"{_shell_safe(file.stem)}.py": file.name for file in loaded if file}


def _command(run: Run, files: dict[str, list[str]]) -> list[str]:
    if run.regions or prepared_file.is_needed(run.job.prepared):
        return ["python", "-m", "sepcore.ui.replay", ".", *_plugin_files(run.job)]
    given = _flagged("plugin", _plugin_files(run.job))
    given += [word for kind, paths in files.items() for word in _flagged(kind, paths)]
    return ["sepcore", "separate", "mixture.wav", "--out", "reproduced", *given, *run.job.settings.flags()]


def _score_command(run: Run, references: list[str]) -> list[str]:
    given = [*_flagged("reference", references), *_flagged("estimate", _stem_paths(run))]
    return ["sepcore", "evaluate", *given, *([] if run.mixture.noise is None else ["--noise", "noise.wav"])]
