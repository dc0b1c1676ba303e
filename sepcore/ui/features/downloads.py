"""A visitor can download the stems of a whole recording."""

from pathlib import PurePath
from typing import Any

from sepcore.audio import Recording, safe_name
from sepcore.errors import SepcoreError
from sepcore.pipeline import Job
from sepcore.pipeline.delivery import deliver, format_notes
from sepcore.ui.lab import captions
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.state import inputs


def check_room_for_stems(recording: Recording, job: Job, quotas: Quotas) -> None:
    size = 4 * len(job.names) * recording.shape[0] * recording.shape[1]
    if size > quotas.disk / 3:
        raise SepcoreError(
            f"These stems would take {size / 1e9:.1f} GB; this server's limit is {quotas.disk / 3e9:.1f} GB. "
            "Use `sepcore separate` on your own computer."
        )


def stems(run: Run, report: Report, *, format: str) -> dict[str, Any]:
    job = run.painted_job
    with run.whole_recording() as (recording, given), run.scratch() as folder:
        check_room_for_stems(recording, job, run.lab.quotas)
        made = deliver(
            recording,
            folder,
            job,
            stems=given.get(job.model.needs, []),
            format=format,
            progress=lambda share: report(progress=share),
        )
        named = zip(captions.download_names(run), made.paths, strict=True)
        files = run.add_downloads({f"{file_title(run)}-{name}{path.suffix}": path for name, path in named})
        return {"files": files, "note": " ".join(format_notes(format, recording.rate, made.gain_db))}


def file_title(run: Run) -> str:
    name = PurePath(run.setup.file.name).stem if run.setup.file else inputs.subject(run.setup)
    return safe_name(name[:40])
