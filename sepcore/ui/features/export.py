"""What a visitor can take away: one stem, a zip that reproduces a result, or the stems of a whole file."""

import json
import shlex
import shutil
from dataclasses import asdict, fields
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from sepcore.audio import Recording, safe_name, write_audio
from sepcore.delivery import write_stems
from sepcore.errors import SepcoreError
from sepcore.pipeline import Plan
from sepcore.ui.features import figures
from sepcore.ui.lab import mixtures, results, scoring
from sepcore.ui.lab.lab import Run
from sepcore.ui.server.queues import Report
from sepcore.ui.server.quotas import Quotas

FORMAT = "sepcore-export"
VERSION = 1

_README = """\
{subject}: {title}
{ceiling}{credit}
mixture.wav    what was separated
stems/         the result: 32-bit float, adding up to the mixture
figures/       spectrograms and masks
scores.json    the score table, if there are true sources
settings.json  every setting, and the other inputs in this folder

With sepcore installed, this command, run in this folder, writes the same stems to reproduced/mixture/:

{command}
"""


def stem_wav(run: Run, source: int) -> bytes:
    if source >= len(run.plan.names):
        raise SepcoreError("There is no such stem.")
    with run.lab.store.scratch() as folder:
        write_audio(folder / "stem.wav", run.rendering.stems[source], run.mixture.rate)
        return (folder / "stem.wav").read_bytes()


def check_room_for_stems(recording: Recording, request: Plan, quotas: Quotas) -> None:
    size = 4 * len(request.names) * recording.shape[0] * recording.shape[1]
    if size > quotas.disk / 3:
        raise SepcoreError(
            f"These stems would take {size / 1e9:.1f} GB; this server's limit is {quotas.disk / 3e9:.1f} GB. "
            "Use `sepcore separate` on your own computer."
        )


def whole_file(run: Run, report: Report) -> dict[str, Any]:
    if not run.setup.file:
        raise SepcoreError("There is no uploaded or recorded file to separate.")
    store, plan = run.lab.store, run.plan
    with (
        mixtures.whole_recording(run.setup, run.files.__getitem__) as (recording, stems),
        store.scratch() as folder,
    ):
        check_room_for_stems(recording, plan, run.lab.quotas)
        given = stems.get(plan.model.needs, [])
        paths = write_stems(
            recording, folder, plan, stems=given, progress=lambda share: report(progress=share)
        )
        return {
            "files": [
                store.offer(run.visitor, path, f"{_title(run)}-{path.name}", run.files) for path in paths
            ]
        }


def _title(run: Run) -> str:
    name = PurePath(run.setup.file.name).stem if run.setup.file else mixtures.subject(run.setup)
    return safe_name(name[:40])


def export_zip(run: Run, report: Report) -> dict[str, Any]:
    result, mixture = results.show(run).result, run.mixture
    with run.lab.store.scratch() as scratch:
        folder = scratch / "export"
        write_audio(folder / "mixture.wav", mixture.audio, mixture.rate)
        for name, stem in zip(run.plan.file_names(), run.rendering.stems, strict=True):
            write_audio(folder / "stems" / name, stem, mixture.rate)
        record = _write_inputs(run, folder)
        report(progress=0.2)
        for view in ("estimate", "mask"):
            figures.save_figure(run, view, folder / "figures" / f"{view}s.png")
            report(progress=0.5 if view == "estimate" else 0.9)
        texts = {"settings.json": record} | ({"scores.json": result["scores"]} if result["scores"] else {})
        for name, content in texts.items():
            (folder / name).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")
        ceiling = "This is a ceiling, not a method: it reads the true sources.\n" if result["ceiling"] else ""
        credit = mixtures.credit(run.setup)
        words = result | {
            "ceiling": ceiling,
            "credit": credit and credit + "\n",
            "command": record["command"],
        }
        (folder / "README.txt").write_text(_README.format(**words), "utf-8")
        archive = Path(shutil.make_archive(str(scratch / "archive"), "zip", folder))
        return run.lab.store.offer(run.visitor, archive, f"sepcore-{_title(run)}.zip", run.files)


def _write_inputs(run: Run, folder: Path) -> dict[str, Any]:
    """Write what the model read. Each file has a folder of its own, because its name names its stem."""
    setup, plan, mixture = run.setup, run.plan, run.mixture

    def written(kind: str, names: list[str], stems: np.ndarray) -> list[str]:
        paths = [f"{kind}-{number}/{safe_name(name)}.wav" for number, name in enumerate(names, 1)]
        for path, stem in zip(paths, stems, strict=True):
            write_audio(folder / path, stem, mixture.rate)
        return paths

    inputs: dict[str, list[str]] = {"source": [], "reference": [], "estimate": []}
    for number, name in enumerate(mixtures.source_names(setup) if plan.sources else [], 1):
        if voice := setup.voice(name):
            (folder / f"source-{number}").mkdir()
            name = f"source-{number}/{safe_name(voice.name)}.npz"
            shutil.copyfile(run.files[voice.id].path, folder / name)
        inputs["source"].append(name)
    if mixture.references is not None and not scoring.why_no_scores(run):
        order, names = scoring.truth_order(run), mixtures.reference_names(setup)
        inputs["reference"] = written(
            "reference", [names[place] for place in order], mixture.references[order]
        )
    if mixture.estimates is not None and plan.model.needs == "estimates":
        inputs["estimate"] = written("estimate", list(plan.names), mixture.estimates)
    return {
        "format": FORMAT,
        "version": VERSION,
        "start_seconds": mixture.start,
        "settings": asdict(plan.settings),
        "inputs": inputs,
        "strokes": [stroke.model_dump() for stroke in setup.strokes],
        "command": "python -m sepcore.ui.replay ." if setup.strokes else _command(plan, inputs),
    }


def _command(plan: Plan, inputs: dict[str, list[str]]) -> str:
    words = ["sepcore", "separate", "mixture.wav", "--out", "reproduced"]
    for kind, paths in inputs.items():
        words += [word for path in paths for word in (f"--{kind}", path)]
    for field in fields(plan.settings):
        if (value := getattr(plan.settings, field.name)) != field.default:
            words += ["--" + field.name.replace("_", "-"), *([] if value is True else [str(value)])]
    return shlex.join(words)
