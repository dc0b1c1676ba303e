"""What a visitor can take away: one stem, a zip that reproduces a result, or the stems of a whole file."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from sepcore.audio import Recording, safe_name, write_audio
from sepcore.audio.writing import write_together
from sepcore.diarisation.turns import as_labels
from sepcore.errors import SepcoreError
from sepcore.pipeline import Job
from sepcore.pipeline.delivery import deliver, format_notes, stem_paths
from sepcore.shells import command_lines, quote_command
from sepcore.sources.file import save_source
from sepcore.ui.features import figures, prepared_file
from sepcore.ui.lab import captions, mixtures, results, scoring
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.state import inputs

FORMAT = "sepcore-export"
VERSION = 3
_MARKS = "marks.txt"

_README = """\
{subject}: {title}
{ceiling}{credit}
mixture.wav    what was separated
stems/         the result: 32-bit float, adding up to the mixture
{stems}
figures/       spectrograms and masks
scores.json    the score table, if there are true sources
settings.json  every setting, and the other inputs in this folder

With sepcore installed, this command, run in this folder, writes the same stems to reproduced/mixture/:

{command}
{plug_ins}{whole}{scoring}"""

_WHOLE = """
The voices were told apart over the whole recording, which is not in this zip. conversation.npz holds what
the excerpt needs of that, with the spectra of 1.5 s of each voice. To get the stems that "Separate the
whole file" gives, put your file's name in place of RECORDING:

{}
"""

_SCORING = """
And this one scores the stems as the page did:

{}
"""


def one_stem(run: Run, source: int, format: str) -> dict[str, Any]:
    """All are written, since a format that would clip lowers them by one gain."""
    if source >= len(run.job.names):
        raise SepcoreError("There is no such stem.")
    mixture, store = run.mixture, run.lab.store
    with store.scratch() as folder:
        paths = stem_paths(folder, run.job, format)
        gain_db = write_together(
            paths,
            [run.rendering.stems],
            mixture.rate,
            mixture.audio.shape,
            format=format,
            details=mixture.details,
        )
        name = captions.download_names(run)[source] + paths[source].suffix
        note = " ".join(format_notes(format, mixture.rate, gain_db))
        return run.add_downloads({name: paths[source]})[0] | {"note": note}


def check_room_for_stems(recording: Recording, job: Job, quotas: Quotas) -> None:
    size = 4 * len(job.names) * recording.shape[0] * recording.shape[1]
    if size > quotas.disk / 3:
        raise SepcoreError(
            f"These stems would take {size / 1e9:.1f} GB; this server's limit is {quotas.disk / 3e9:.1f} GB. "
            "Use `sepcore separate` on your own computer."
        )


def whole_file(run: Run, report: Report, *, format: str) -> dict[str, Any]:
    if not (run.setup.file or run.setup.counts_people):
        raise SepcoreError("There is no uploaded or recorded file to separate.")
    store, job = run.lab.store, run.job
    with (
        mixtures.whole_recording(run.setup, run.files.__getitem__) as (recording, stems),
        store.scratch() as folder,
    ):
        check_room_for_stems(recording, job, run.lab.quotas)
        given = stems.get(job.model.needs, [])
        made = deliver(
            recording, folder, job, stems=given, format=format, progress=lambda share: report(progress=share)
        )
        named = zip(captions.download_names(run), made.paths, strict=True)
        files = run.add_downloads({f"{file_title(run)}-{name}{path.suffix}": path for name, path in named})
        return {"files": files, "note": " ".join(made.notes)}


def file_title(run: Run) -> str:
    name = PurePath(run.setup.file.name).stem if run.setup.file else inputs.subject(run.setup)
    return safe_name(name[:40])


def export_zip(run: Run, report: Report) -> dict[str, Any]:
    result, mixture = results.show(run).result, run.mixture
    with run.lab.store.scratch() as scratch:
        folder = scratch / "export"
        write_audio(folder / "mixture.wav", mixture.audio, mixture.rate)
        for name, stem in zip(run.job.file_names(), run.rendering.stems, strict=True):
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
        credit = inputs.credit(run.setup)
        score = _score_command(run, record["inputs"]["reference"])
        words = result | {
            "ceiling": ceiling,
            "credit": credit and credit + "\n",
            "command": command_lines(_command(run, record["inputs"])),
            "plug_ins": "".join(
                f"\nIt needs the plug-in {name}, which is not in this zip.\n"
                for name in _plug_in_files(run.job)
            ),
            "whole": _WHOLE.format(command_lines(_whole_command(run))) if "conversation" in record else "",
            "scoring": _SCORING.format(command_lines(score)) if score else "",
            "stems": "\n".join(
                f"  {file}: {name}" for file, name in zip(run.job.file_names(), result["names"], strict=True)
            ),
        }
        (folder / "README.txt").write_text(_README.format(**words), "utf-8")
        archive = Path(shutil.make_archive(str(scratch / "archive"), "zip", folder))
        return run.add_downloads({f"sepcore-{file_title(run)}.zip": archive})[0]


def _write_inputs(run: Run, folder: Path) -> dict[str, Any]:
    """Write what the model read. Each file has a folder of its own, because its name names its stem."""
    setup, job, mixture = run.setup, run.job, run.mixture

    def written(kind: str, names: list[str], stems: np.ndarray) -> list[str]:
        paths = [f"{kind}-{number}/{safe_name(name)}.wav" for number, name in enumerate(names, 1)]
        for path, stem in zip(paths, stems, strict=True):
            write_audio(folder / path, stem, mixture.rate)
        return paths

    listed: dict[str, list[str]] = {"source": [], "reference": [], "estimate": []}
    conversation = _write_conversation(run, folder, listed["source"])
    for number, name in enumerate(inputs.source_names(setup) if job.sources and not conversation else [], 1):
        if voice := setup.voice(name):
            (folder / f"source-{number}").mkdir()
            name = f"source-{number}/{safe_name(voice.name)}.npz"
            with run.files[voice.id].open() as trained:
                (folder / name).write_bytes(trained.read())
        listed["source"].append(name)
    if not scoring.why_no_scores(run):
        listed["reference"] = written("reference", scoring.truth_names(run), scoring.truths(run))
    if mixture.noise is not None:
        write_audio(folder / "noise.wav", mixture.noise, mixture.rate)
    if mixture.estimates is not None and job.model.needs == "estimates":
        listed["estimate"] = written("estimate", list(job.names), mixture.estimates)
    return {
        "format": FORMAT,
        "version": VERSION,
        "start_seconds": mixture.start,
        "settings": asdict(job.settings),
        "inputs": listed,
        "strokes": [stroke.model_dump(exclude={"model"}) for stroke in run.strokes],
        "command": quote_command(_command(run, listed), "sh"),
        "score_command": quote_command(_score_command(run, listed["reference"]), "sh") or None,
    } | conversation


def _write_conversation(run: Run, folder: Path, sources: list[str]) -> dict[str, Any]:
    """Its part of settings.json, if there is one. The people's sources are added to `sources`."""
    if not prepared_file.is_needed(run.job.prepared):
        return {}
    prepared_file.save(run.job.prepared, run.mixture.start, run.mixture.seconds, folder / prepared_file.NAME)
    if run.request.speakers and (marks := run.request.speakers.turns):
        (folder / _MARKS).write_text(as_labels(marks), "utf-8")
    for number, source in enumerate(run.job.sources, 1):
        sources.append(source.name if source.bundled else f"source-{number}/{safe_name(source.name)}.npz")
        if not source.bundled:
            save_source(source, folder / sources[-1])
    command = quote_command(_whole_command(run), "sh")
    return {"conversation": {"stems": run.job.names, "whole_command": command}}


def _whole_command(run: Run) -> list[str]:
    job, speakers, file = run.job, run.request.speakers, run.setup.file
    given = [
        *_flagged("plugin", _plug_in_files(job)),
        *_flagged("people", [str(speakers.count or "auto")] if speakers else []),
        *_flagged("turns", [_MARKS] if speakers and speakers.turns else []),
        *_flagged("source", [source.name for source in run.request.sources]),
        *_flagged("track", [str(file.track)] if file and len(file.tracks) > 1 else []),
    ]
    return ["sepcore", "separate", "RECORDING", "--out", "whole", *given, *job.settings.flags()]


def _flagged(flag: str, paths: Iterable[str]) -> list[str]:
    return [word for path in paths for word in (f"--{flag}", path)]


def _plug_in_files(job: Job) -> list[str]:
    """Those that `--plugin` loaded, by name alone. An installed package's need no flag."""
    plug_ins = filter(None, (job.model.plugin, job.filter.plugin))
    loaded = (each for each in plug_ins if each.function.__module__.startswith("sepcore_plugin_"))
    return list(dict.fromkeys(each.file.name for each in loaded if each.file))


def _command(run: Run, listed: dict[str, list[str]]) -> list[str]:
    if run.strokes or prepared_file.is_needed(run.job.prepared):
        return ["python", "-m", "sepcore.ui.replay", ".", *_plug_in_files(run.job)]
    given = _flagged("plugin", _plug_in_files(run.job))
    given += [word for kind, paths in listed.items() for word in _flagged(kind, paths)]
    return ["sepcore", "separate", "mixture.wav", "--out", "reproduced", *given, *run.job.settings.flags()]


def _score_command(run: Run, references: list[str]) -> list[str]:
    if not references:
        return []
    stems = [f"stems/{name}" for name in run.job.file_names()]
    noise = [] if run.mixture.noise is None else ["--noise", "noise.wav"]
    return ["sepcore", "evaluate", *_flagged("reference", references), *_flagged("estimate", stems), *noise]
