"""A call to /separate is validated here, and run through the pipeline."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sepcore.audio import open_recording, safe_name
from sepcore.audio.writing import get_format
from sepcore.diarisation.request import parse_people
from sepcore.diarisation.turn_files import read_turns
from sepcore.models.base import MAX_STEMS
from sepcore.pipeline import plan, prepare
from sepcore.pipeline.delivery import deliver
from sepcore.pipeline.job import Progress
from sepcore.settings import Settings
from sepcore.sources.bundled import load_source
from sepcore.ui.features.downloads import check_room_for_stems
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.state.checking import Checked, Name, check


class _Call(Checked):
    sources: Annotated[list[Name], Field(max_length=MAX_STEMS)] = Field(default_factory=list)
    model: Name | None = None
    filter: Name | None = None
    kappa: float | None = None
    tau: float | None = None
    format: Name = "wav"
    track: Annotated[int, Field(ge=1)] | None = None
    people: Annotated[Name, Field(coerce_numbers_to_str=True)] | None = None


def separate_upload(
    quotas: Quotas,
    values: dict[str, Any],
    folder: Path,
    audio: Path,
    turns: Path | None = None,
    *,
    progress: Progress | None = None,
) -> tuple[list[Path], list[str]]:
    """Return the files that were written in `folder`, and notes on the recording and the stems."""
    call = check(_Call, {name: value for name, value in values.items() if value is not None})
    form = get_format(call.format)
    request = plan(
        Settings(model=call.model, filter=call.filter, kappa=call.kappa, tau=call.tau),
        [load_source(name) for name in call.sources],  # `plan` would take any other text for a path
        people=parse_people(call.people),
        turns=read_turns(turns) if turns else None,
    )
    with open_recording(audio, track=call.track, limits=quotas.limits) as recording:
        form.check_channels(recording.shape[0])
        job = prepare(request, recording, recording.rate, progress=progress)
        check_room_for_stems(recording, job, quotas)  # only now is the number of stems known
        made = deliver(recording, folder / safe_name(audio.stem), job, format=call.format, progress=progress)
        # A caller who names only sources counts on one file for each.
        turn_paths = made.turn_paths if call.people or turns else ()
        return [*made.paths, *turn_paths], [*recording.details.notes, *request.notes, *made.notes]
