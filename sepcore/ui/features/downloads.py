"""A visitor can download one stem of the excerpt, or all stems of the whole file."""

from pathlib import PurePath
from typing import Any

from sepcore.audio import Recording, safe_name
from sepcore.audio.writing import write_stems
from sepcore.errors import SepcoreError
from sepcore.pipeline import Job
from sepcore.pipeline.delivery import deliver, format_notes, stem_paths
from sepcore.ui.lab import captions, mixtures
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.state import inputs


def one_stem(run: Run, source: int, format: str) -> dict[str, Any]:
    """Offer one stem. All are written, since a format that would clip lowers them by one gain."""
    if source >= len(run.job.names):
        raise SepcoreError("There is no such stem.")
    mixture, store = run.mixture, run.lab.store
    with store.scratch() as folder:
        paths = stem_paths(folder, run.job, format)
        gain_db = write_stems(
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
